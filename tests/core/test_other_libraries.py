"""A split written for another library, and its lists judged beside ours."""

import numpy as np
import pandas as pd
import planted
import pytest

import gan_recsys
from gan_recsys import InputError
from launch import compare, split

SPLIT = {"data.test_fraction": 0.2}


def ratings():
    """With items that only a test row may name."""
    lone = pd.DataFrame({"user": [f"u{n}" for n in range(20)], "item": [f"lone{n}" for n in range(20)], "rating": 3.0})
    return pd.concat([planted.ratings(), lone])


@pytest.fixture
def flags(tmp_path):
    ratings().to_csv(tmp_path / "ratings.csv", index=False)
    return [f"--config.data.ratings={tmp_path / 'ratings.csv'}", "--config.data.test_fraction=0.2"]


def judged(lists, path, models=("ease",), **options):
    lists.to_csv(path, index=False)
    table = gan_recsys.compare(ratings(), [*models, f"lists:{path}"], settings=SPLIT, seeds=[0], **options)
    return table.set_index("model").rename({f"lists:{path}": "lists"})


def test_the_split_holds_every_row_once_and_replaces_nothing(flags, tmp_path):
    planted.trust().to_csv(tmp_path / "trust.csv", index=False)
    flags = [*flags, f"--config.data.trust={tmp_path / 'trust.csv'}", f"--output={tmp_path / 'split'}"]
    split.main(flags)
    parts = [pd.read_csv(tmp_path / "split" / f"{name}.csv") for name in ("train", "validation", "test")]
    assert sorted(pd.concat(parts)[["user", "item"]].to_numpy().tolist()) == sorted(
        ratings()[["user", "item"]].to_numpy().tolist()
    )
    assert len(pd.read_csv(tmp_path / "split/trust.csv").merge(planted.trust())) == len(planted.trust())
    with pytest.raises(InputError, match="not empty"):
        split.main(flags)


def test_a_model_trained_on_the_files_gets_the_figures_of_its_own_run(flags, tmp_path):
    split.main([*flags, f"--output={tmp_path / 'split'}"])
    known = pd.concat(pd.read_csv(tmp_path / "split" / f"{name}.csv") for name in ("train", "validation"))
    lists = gan_recsys.fit(known[["user", "item"]], "ease").recommend(top_n=8).sample(frac=1, random_state=0)
    seen_first = known.assign(rank=0, score=9.0)[lists.columns]
    figures = ["ndcg@7", "hit_rate@2", "recall@5", "coverage@5"]
    for form in (lists, lists.drop(columns="rank"), pd.concat([lists, seen_first, lists])):
        table = judged(form, tmp_path / "lists.csv", cutoffs=[2, 7])
        np.testing.assert_allclose(*table.loc[["lists", "ease"], figures].to_numpy(float), atol=2e-3)


def test_perfect_lists_are_bold_and_marked_but_no_winner_on_validation_rows(flags, tmp_path, capsys):
    split.main([*flags, f"--output={tmp_path / 'split'}"])
    test = pd.read_csv(tmp_path / "split/test.csv")[["user", "item"]]
    test[test["user"] != test["user"][0]].to_csv(tmp_path / "best.csv", index=False)
    entry, folder = f"lists:{tmp_path / 'best.csv'}", tmp_path / "comparison"
    options = ["--seeds=0", "--metrics=hit_rate,ndcg", "--cutoffs=1,30", f"--workdir={folder}"]
    compare.main([*flags, f"--models=ease,itempop,{entry}", *options])
    assert "is ease, over" in (output := capsys.readouterr().out) and f"{entry} is ahead of ease" in output
    users = pd.read_csv(folder / "users.csv").set_index(["model", "user"])
    assert users.loc[entry, "ndcg@30"].round(6).to_dict() == {user: user != test["user"][0] for user in test["user"]}
    results = pd.read_csv(folder / "results.csv", index_col="model")
    assert users.loc["ease", "hit_rate@1"].mean() == pytest.approx(results.at["ease", "hit_rate@1"])
    header, ease, _, best = (line for line in (folder / "results.tex").read_text().splitlines() if " & " in line)
    assert r"hit\_rate@1 & hit\_rate@30 & ndcg@1 & ndcg@30" in header
    assert best.count("textbf") >= best.count("dagger") >= 3 and "dagger" not in ease


@pytest.mark.parametrize(
    ("lists", "options", "message"),
    [
        ({"user": [0, 1], "item": ["i1", "i2"]}, {}, "none of the test's users"),
        ({"user": ["u0", "u1", "u2", "u3"], "item": [7, 8, 9, 9]}, {}, "none of the test's items"),
        ({"user": ["u0"], "item": ["i1"], "weight": [0.5]}, {}, "rank or score"),
        ({"user": ["u0", "u0"], "item": ["i1", "i2"], "rank": [1, None]}, {}, "rank is missing"),
        ({"user": ["u0"], "item": ["i1"]}, {"metrics": ["hitrate"]}, "Did you mean 'hit_rate'"),
        ({"user": ["u0"], "item": ["i1"]}, {"cutoffs": [0]}, "at least 1"),
    ],
)
def test_bad_lists_are_refused_before_any_training(lists, options, message, tmp_path, monkeypatch):
    monkeypatch.delattr("gan_recsys.studies.comparing.fit_dataset")
    with pytest.raises(InputError, match=message):
        judged(pd.DataFrame(lists), tmp_path / "lists.csv", **options)
