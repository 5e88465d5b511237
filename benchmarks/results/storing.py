"""The stored result files: for each table, a CSV file with a row for each cell that has been measured."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.results.measuring import path_of
from benchmarks.results.plan import TABLES, Table
from common.evaluation.statistics import SIGNIFICANT, paired_p_values

STORED = Path(__file__).parent / "stored"
# A row with `carried_from` was copied from the docs of that commit. Measuring it again replaces it.
_SPARSE = ["against", "lead", "is_clear", "carried_from"]


@cache
def read(name: str) -> pd.DataFrame:
    """Indexed by data set and row."""
    path = STORED / f"{name}.csv"
    rows = pd.read_csv(path) if path.exists() else pd.DataFrame(columns=["set", "row", "variant"])
    return (
        rows.reindex(columns=rows.columns.union(_SPARSE, sort=False)).fillna({"variant": ""}).set_index(["set", "row"])
    )


def store(name: str, folder: Path) -> None:
    """Puts the cells that `folder` has in place of the stored ones."""
    table, rows = TABLES[name], read(name).to_dict("index")
    found: dict[str, dict[str, Any]] = {}
    for cell in (cell for cell in table.cells if path_of(cell, folder).exists()):
        found.setdefault(cell.set, {})[cell.row] = json.loads(path_of(cell, folder).read_bytes())
    for data_set, cells in found.items():
        by_user = {row: np.array(cell["by_user"][table.figure]) for row, cell in cells.items()}
        rows |= {(data_set, row): cell["figures"] | _test(table, row, by_user) for row, cell in cells.items()}
    planned = dict.fromkeys((cell.set, cell.row) for cell in table.cells)
    if kept := [{"set": key[0], "row": key[1], **rows[key]} for key in planned if key in rows]:
        pd.DataFrame(kept).dropna(axis=1, how="all").to_csv(STORED / f"{name}.csv", index=False, float_format="%.6g")
    read.cache_clear()


def _test(table: Table, row: str, by_user: dict[str, np.ndarray]) -> dict[str, Any]:
    """The row that this one is set against, its lead over that, and the p of a paired test over users."""
    if table.is_ablation:
        against = next(other for other in by_user if other.partition(":")[0] == row.partition(":")[0])
    else:
        rivals = [other for other in by_user if not other.startswith(("fmgan", "mbsgan"))]
        against = max(rivals, key=lambda other: by_user[other].mean(), default=row)
    if against == row:
        return {}
    p_value = paired_p_values({name: by_user[name] for name in (row, against)}, against)[row]
    return {
        "against": against,
        "lead": by_user[row].mean() / by_user[against].mean() - 1,
        "p": p_value,
        "is_clear": p_value < SIGNIFICANT,
    }
