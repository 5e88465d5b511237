"""A table as it was read, before its columns have a meaning."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from common.data.settings import MAX_COLUMNS, MAX_ROWS
from common.errors import InputError

LISTS = "a user and their items on each line"


@dataclass(frozen=True)
class Hints:
    """What the caller knows of a file before it is read."""

    known: set[str]  # the keys of the header names to expect
    encoding: str = "utf-8"
    separators: tuple[str, ...] = ("::", "\t", ";", ",", "|", " ")  # those that it may have, by priority
    header: bool | None = None  # None finds it
    doubt_means_row: bool = False  # for files of ids that are known already, where a header taken for a row will show
    one_column: bool = False  # whether a line may be a single id, spaces and all
    lists: bool | None = False  # whether a line is a user and all their items; None finds it


@dataclass(frozen=True)
class Table:
    source: str  # how messages name it
    form: str  # how it was read, for the log
    names: list[str] | None  # the header, if there is one
    columns: list[pd.Series]  # indexed by line or row number from 1; the index's name says which
    in_memory: bool = False  # from Python, so integer ids stay integers
    from_text: bool = False  # spaces around a value are layout
    totals: int = 0  # summary lines that were left out

    def label(self, column: int) -> str:
        """How messages name a column."""
        return repr(self.names[column]) if self.names and self.names[column] else f"column {column + 1}"

    def log(self, found: dict[str, int], counts: str = "") -> None:
        roles = [f"{role} = {self.label(column)}" for role, column in found.items()]
        unused = [self.label(column) for column in range(len(self.columns)) if column not in found.values()]
        about = f"{len(self.columns[0]):,} rows{counts}; {', '.join(roles)}; not used: {', '.join(unused[:12]) or '-'}"
        logging.getLogger(__name__).info(f"Read {self.source} ({self.form}): {about}.")

    def refuse(self, bad: Any, column: int, problem: str, codes: np.ndarray | None = None) -> None:
        """Raises at the first row that `bad` marks, or whose code it marks. A {} in `problem` stands for the cell."""
        if np.any(bad):
            cells, row = self.columns[column], int(np.argmax(bad if codes is None else np.append(bad, False)[codes]))
            problem = problem.replace("{}", repr(str(cells.iloc[row])[:40]))
            raise InputError(f"{self.source}, {cells.index.name} {cells.index[row]}, {self.label(column)}: {problem}")

    def without(self, rows: np.ndarray) -> "Table":
        if rows.all():
            raise InputError(f"{self.source} has no rows that can be used.")
        return replace(self, columns=[cells[~rows] for cells in self.columns]) if rows.any() else self


def is_blank(cells: pd.Series) -> np.ndarray:
    """Which cells are null or empty: bool [rows]."""
    blank = cells.isna().to_numpy()
    return blank if cells.dtype.kind in "biufmM" else blank | cells.isin([""]).to_numpy()


def check_shape(source: str, rows: int, columns: int) -> None:
    for count, limit, unit in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(f"{source} has {count:,} {unit}, and the limit is {limit:,}.")
