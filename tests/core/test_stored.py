"""Run folders that a release wrote, on generated data. They must keep giving their lists: never write them again."""

import pandas as pd
import pytest
from manual import ROOT

import gan_recsys


@pytest.mark.parametrize("name", ["format-1/fmgan", "format-1/mbsgan"])
def test_a_released_format_still_opens(name):
    stored = ROOT / "tests" / "stored"
    lists = gan_recsys.load(stored / name).recommend(top_n=2)
    pd.testing.assert_frame_equal(lists, pd.read_csv(stored / f"{name}.csv"), check_dtype=False, atol=1e-4)
