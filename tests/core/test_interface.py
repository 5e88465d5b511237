"""Using a trained model, from Python and from the command line."""

import json
import logging

import numpy as np
import pandas as pd
import planted
import pytest
from manual import python_blocks
from scipy import sparse

import gan_recsys
from gan_recsys import InputError
from gan_recsys.output import as_text, write_table
from launch import evaluate, friends, rate, recommend

pytestmark = pytest.mark.xdist_group("interface")

ODD_IDS = ["007", "7", "NA", "1e5", "12345678901234567890123", "電影", "=1+1", "-5", "@x", 'a,"b"']


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    titles = pd.DataFrame(
        {"item": [f"i{number}" for number in range(48)], "title": [f"Film {number}" for number in range(48)]}
    )
    settings = {"data.min_rating": 2}
    return gan_recsys.fit(
        planted.ratings(), "example", titles=titles, settings=settings, workdir=tmp_path_factory.mktemp("run")
    )


@pytest.fixture(scope="module")
def social(tmp_path_factory):
    trust = pd.concat([planted.trust(), pd.DataFrame({"user": "lurker", "friend": ["u2", "u6", "u10"]})])
    return gan_recsys.fit(planted.ratings(), "mbsgan", trust=trust, workdir=tmp_path_factory.mktemp("social"))


def test_lists_skip_every_seen_item_and_run_short(model):
    lists = model.recommend(top_n=1000)
    assert list(lists) == ["user", "rank", "item", "score", "title"]
    assert lists.merge(planted.ratings()).empty  # low ratings too
    assert (lists.groupby("user")["rank"].agg(list).map(lambda ranks: ranks == list(range(1, 41)))).all()
    assert (lists["title"] == "Film " + lists["item"].str[1:]).all()


def test_named_users_come_in_the_order_asked(model):
    everyone, named = model.recommend(top_n=3).set_index("user"), model.recommend(["u9", "u2"], 3)
    assert named["item"].tolist() == everyone.loc[["u9", "u2"], "item"].tolist()
    assert model.recommend("u9", 3)["item"].tolist() == named["item"].tolist()[:3]
    assert model.recommend([]).empty


def test_allow_and_deny_lists(model):
    assert set(model.recommend(allow=["i1", "i2", "i3"], deny=["i2"])["item"]) == {"i1", "i3"}
    assert model.recommend(allow=[]).empty


def test_the_penalty_lowers_popularity(model):
    counts = planted.ratings().query("rating >= 2")["item"].value_counts()
    plain, penalised = (
        counts[model.recommend(top_n=2, popularity_penalty=penalty)["item"]].mean() for penalty in (0, 5)
    )
    assert penalised < plain


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"users": ["u1", "nobody"]}, "Unknown users: 'nobody'"),
        ({"deny": ["nothing"]}, "deny list: 'nothing'"),
        ({"history": pd.DataFrame({"user": ["new"], "item": ["nothing"]})}, "history: 'nothing'"),
        ({"friends": planted.trust()}, "no trust graph"),
        ({"top_n": 0}, "at least 1"),
        ({"unknown": "ignore"}, "Choose from"),
        ({"popularity_penalty": float("nan")}, "finite"),
    ],
)
def test_bad_requests_are_errors(model, request_, message):
    with pytest.raises(InputError, match=message):
        model.recommend(**request_)


def test_the_fallback_is_labelled(model):
    lists = model.recommend(["nobody", "u1"], 2, unknown="popular")
    counts = planted.ratings().query("rating >= 2")["item"].value_counts()
    assert lists["source"].tolist() == ["popular", "popular", "model", "model"]
    assert counts[lists["item"][:2]].tolist() == counts.tolist()[:2]
    history = pd.DataFrame({"user": ["a", "b", "c"], "item": ["nothing", "i1", counts.index[0]], "rating": [5, 5, 1]})
    lists = model.recommend(history=history, top_n=1, unknown="popular")
    assert lists["source"].tolist() == ["popular", "model", "popular"] and lists.merge(history).empty


def test_a_history_gives_the_lists_of_a_known_user_with_the_same_rows(model):
    rows = planted.ratings().query("user in ['u3', 'u4']")
    new = model.recommend(history=rows.assign(user="copy of " + rows["user"]))
    assert new["item"].tolist() == model.recommend(["u3", "u4"])["item"].tolist()


def test_a_known_users_history_adds_to_their_stored_rows(model):
    bought = model.recommend("u3", 1)[["user", "item"]]
    lists = model.recommend(history=bought, top_n=100)
    assert len(lists) == 39 and lists.merge(bought).empty and lists.merge(planted.ratings()).empty


def test_evaluate(model, tmp_path, capsys):
    best = model.recommend(top_n=3)[["user", "item"]]
    assert model.evaluate(best)["ndcg@3"] == pytest.approx(1)
    with pytest.raises(InputError, match="has learnt from"):
        model.evaluate(planted.ratings())
    next_month = model.evaluate(pd.concat([best, planted.ratings()[:7]]))
    assert (next_month["ndcg@3"], next_month["repeated_rows"]) == (pytest.approx(1), 7)
    best.to_csv(tmp_path / "test.csv", index=False)
    evaluate.main([f"--workdir={model.folder}", f"--test={tmp_path / 'test.csv'}", "--cutoffs", "1"])
    assert json.loads(capsys.readouterr().out)["recall@1"] == pytest.approx(1 / 3)


def test_the_command_writes_what_python_returns(model, tmp_path, capsys):
    (tmp_path / "deny.csv").write_text("i1\ni2\n")
    flags = [f"--workdir={model.folder}", "--top_n=4", "--users=u1,u2", f"--deny={tmp_path / 'deny.csv'}"]
    expected = model.recommend(["u1", "u2"], 4, deny=["i1", "i2"]).drop(columns="title")
    for name, read in (("recs.csv", pd.read_csv), ("recs.parquet", pd.read_parquet)):
        recommend.main([*flags, f"--output={tmp_path / name}"])
        pd.testing.assert_frame_equal(read(tmp_path / name), expected, check_dtype=False)
    recommend.main(flags)
    assert "Film" in capsys.readouterr().out
    with pytest.raises(InputError, match="same file as --deny"):
        recommend.main([*flags, f"--output={tmp_path / 'deny.csv'}"])


def test_ids_survive_and_cannot_run_as_formulas(tmp_path):
    gan_recsys.fit(pd.DataFrame({"user": ODD_IDS, "item": ODD_IDS}), "itempop").save(tmp_path / "run")
    lists = gan_recsys.load(tmp_path / "run").recommend()
    assert set(lists["user"]) == set(lists["item"]) == set(ODD_IDS)
    write_table(lists, tmp_path / "recs.parquet")
    assert set(pd.read_parquet(tmp_path / "recs.parquet")["item"]) == set(ODD_IDS)
    write_table(lists, tmp_path / "recs.csv")
    written = pd.read_csv(tmp_path / "recs.csv", dtype=str, keep_default_na=False)
    assert set(written["user"]) == set(written["item"]) == set(ODD_IDS) - {"=1+1", "@x"} | {"'=1+1", "'@x"}
    assert "\x1b" not in as_text(pd.DataFrame({"title": ["\x1b[2J"]}))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "recs.parquet"
    path.write_text("old")
    with pytest.raises(ValueError):
        write_table(pd.DataFrame({"item": [object()]}), path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_a_matrix_with_twenty_users_one_of_whom_has_every_item():
    handlers = list(logging.root.handlers)
    matrix = np.random.default_rng(0).random((20, 9)) < 0.4
    matrix[:, 0], matrix[5] = True, True
    lists = gan_recsys.fit(sparse.csr_array(matrix)).recommend(top_n=9)
    assert set(zip(lists["user"], lists["item"], strict=True)) == set(zip(*np.nonzero(~matrix), strict=True))
    assert logging.root.handlers == handlers


def test_users_with_only_friends_get_their_friends_taste(social):
    assert (planted.community(social.recommend("lurker", 3)["item"]) == 2).all()
    new = social.recommend(friends=pd.DataFrame({"user": "new", "friend": ["u3", "u7", "u11"]}), top_n=3)
    assert new["user"].tolist() == ["new"] * 3 and (planted.community(new["item"]) == 3).all()
    with pytest.raises(InputError, match="Unknown friends: 'stranger'"):
        social.recommend(friends=pd.DataFrame({"user": "new", "friend": ["u3", "stranger"]}))


def test_suggested_friends_are_new_and_alike(social, tmp_path):
    friends.main([f"--workdir={social.folder}", "--top_n=3", f"--output={tmp_path / 'friends.csv'}"])
    suggested = pd.read_csv(tmp_path / "friends.csv").query("user != 'lurker' and friend != 'lurker'")
    assert suggested.merge(planted.trust()).empty and (suggested["user"] != suggested["friend"]).all()
    assert np.mean(planted.community(suggested["user"]) == planted.community(suggested["friend"])) > 0.6


def test_predicted_ratings_keep_the_order_and_the_scale(social, model, tmp_path):
    pairs = pd.DataFrame({"user": ["u5", "u1", "u5"], "item": ["i7", "i2", "i7"]})
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    rate.main([f"--workdir={social.folder}", f"--pairs={tmp_path / 'pairs.csv'}", f"--output={tmp_path / 'out.csv'}"])
    rated = pd.read_csv(tmp_path / "out.csv")
    assert rated[["user", "item"]].equals(pairs) and rated["rating"].between(1, 5).all()
    assert {"mae", "rmse", "bias_only"} <= social.metrics["validation"].keys()
    with pytest.raises(InputError, match="cannot predict ratings"):
        model.predict_ratings(pairs)


def test_the_readme_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    planted.ratings().to_csv("ratings.csv", index=False)
    exec(python_blocks("README.md")[0], {})
    assert "score" in capsys.readouterr().out
