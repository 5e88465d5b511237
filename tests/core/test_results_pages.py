"""The pages of results follow from the stored files."""

import json

import numpy as np
import pandas as pd
import planted
import pytest

from benchmarks.results import pages, storing, tables
from benchmarks.results.data_sets import SETS, DataSet
from benchmarks.results.measuring import measure, path_of
from benchmarks.results.plan import TABLES, Cell, Table
from gan_recsys.studies.comparing import _config_of


def test_the_pages_are_what_the_stored_results_give():
    for path, text in pages.written().items():
        assert path.read_text(encoding="utf-8") == text, "run python -m benchmarks.results"


@pytest.mark.parametrize("name", TABLES)
def test_a_table_has_valid_cells_and_one_budget(name):
    cells = [cell for cell in TABLES[name].cells if not cell.entry.startswith("lists:")]
    for cell in cells:
        _config_of(cell.entry, SETS[cell.set].preset, {**SETS[cell.set].overrides, **cell.data})
    planned, stored = {(cell.set, cell.row): cell.trials for cell in TABLES[name].cells}, storing.read(name)
    assert all(planned[key] == row["trials"] for key, row in stored[stored["carried_from"].isna()].iterrows())
    assert name == "defaults" or len({(cell.set, cell.trials) for cell in cells}) == len({cell.set for cell in cells})


def test_from_runs_to_a_table(tmp_path, monkeypatch):
    cells = [Cell("planted", entry) for entry in ("ease:model.max_size=40", "ease:model.l2=50", "itempop", "ials")]
    monkeypatch.setitem(SETS, "planted", DataSet("custom", {"data.test_fraction": 0.2}, planted.ratings))
    monkeypatch.setitem(TABLES, "trial", Table(cells))
    monkeypatch.setattr(storing, "STORED", tmp_path)
    for cell in cells[:3]:
        measure(cell, tmp_path)
    storing.store("trial", tmp_path)
    path_of(cells[2], tmp_path).unlink()
    storing.store("trial", tmp_path)  # a row that this folder lacks stays
    by_user = json.loads(path_of(cells[1], tmp_path).read_bytes())["by_user"]["ndcg@20"]
    stored, text = pd.read_csv(tmp_path / "trial.csv"), tables.by_model("trial", ["ndcg@20"])
    assert stored["ndcg@20"][1] == pytest.approx(np.mean(by_user), abs=1e-5) and stored["p"][2] < 0.001
    assert f"**{np.mean(by_user):.3f}**".replace("0.", ".") in text and "| `ials` | not run |" in text
    assert "(capped at 40 items)" in text and "behind `ease:model.l2=50`" in text
