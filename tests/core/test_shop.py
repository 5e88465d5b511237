"""What a shop's pages ask of a model: similar items, visits, reasons, a penalty and vectors."""

import logging

import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import gan_recsys
from common.data.similar import pages
from gan_recsys import InputError, explaining
from launch import explain, export, recommend, similar

pytestmark = pytest.mark.xdist_group("shop")

ITEMS = [f"i{item}" for item in range(planted.ITEMS)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    titles = pd.DataFrame({"item": ITEMS, "title": [name.upper() for name in ITEMS]})
    ratings = planted.ratings()[["user", "item"]].replace({"u0": "visitor"})
    return gan_recsys.fit(ratings, "ials", titles=titles, workdir=tmp_path_factory.mktemp("shop") / "run")


@pytest.fixture(scope="module")
def in_order():
    return gan_recsys.fit(planted.walks(), "linear_next", settings={"model.l2": 5})


def score_of(model, item, visit):
    return model.recommend(history={"new": visit}, allow=[item])["score"].item()


def test_similar_items_are_of_the_same_community(model, tmp_path):
    table = model.similar_items(top_n=3)
    assert len(table) == 3 * planted.ITEMS and (table["item"] != table["similar"]).all()
    assert (planted.community(table["item"]) == planted.community(table["similar"])).all()
    similar.main([f"--workdir={model.folder}", "--items=i7,i2", "--top_n=3", f"--output={tmp_path / 'pages.csv'}"])
    expected = table.set_index("item").loc[["i7", "i2"]].reset_index().drop(columns="title")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "pages.csv"), expected, check_dtype=False)
    others = model.similar_items("i7", 3, deny=expected["similar"][:2])["similar"]
    assert len(others) == 3 and not others.isin(expected["similar"][:2]).any()
    assert model.similar_items([]).empty and model.similar_items("i7", allow=["i2"]).empty
    with pytest.raises(InputError, match="Unknown items"):
        model.similar_items("i99")


@given(st.integers(0, 99), st.integers(1, 5))
def test_no_bestseller_is_on_more_than_a_tenth_of_the_pages(seed, length):
    held = np.random.default_rng(seed).random((150, 120)) < 0.9 / np.arange(1, 121) ** 0.6
    table = pages(sparse.csr_array(held.astype(np.float32)), length, np.ones(120, bool))
    assert table["similar"].value_counts().max() == 12 and len(table) > 0.9 * 120 * length
    assert (held.T @ held)[table["item"], table["similar"]].all()
    assert all(
        page["score"].is_monotonic_decreasing and page["rank"].max() == len(page) <= length
        for _, page in table.groupby("item")
    )


@given(st.lists(st.sampled_from(ITEMS), min_size=1, max_size=6))
def test_a_plain_list_is_a_history_oldest_first(in_order, visit):
    rows = pd.DataFrame({"user": "new", "item": visit, "time": 100 + np.arange(len(visit))})
    pd.testing.assert_frame_equal(in_order.recommend(history={"new": visit}), in_order.recommend(history=rows))


def test_plain_lists_of_any_shape(model):
    lists = model.recommend(history={"a": "i1", "b": np.array(["i1"]), "c": [], "u2": ["i1"]}, unknown="popular")
    by_user = lists.groupby("user").agg({"item": list, "source": "first"})
    assert by_user["item"]["a"] == by_user["item"]["b"] and by_user["source"].tolist() == [
        "model",
        "model",
        "popular",
        "model",
    ]
    assert model.recommend(history={}).empty
    for history, message in (
        ({"a": []}, "no positive item"),
        ({"a": ["i99"]}, "Unknown items"),
        ({"a": [["i1"]]}, "list"),
    ):
        with pytest.raises(InputError, match=message):
            model.recommend(history=history)


@given(st.lists(st.sampled_from(ITEMS[1:]), min_size=2, max_size=6, unique=True))
def test_removing_the_first_reason_lowers_a_score_most(model, visit):
    falls = {
        gone: score_of(model, "i0", visit) - score_of(model, "i0", [one for one in visit if one != gone])
        for gone in visit
    }
    reasons = model.explain("new", "i0", top_n=9, history={"new": visit})
    expected = sorted((fall for fall in falls.values() if fall > 1e-5), reverse=True)
    np.testing.assert_allclose(reasons["effect"][: len(expected)], expected, atol=1e-5)
    np.testing.assert_allclose(reasons["because"].map(falls).astype(float), reasons["effect"], atol=1e-5)


def test_a_known_users_reasons(model, in_order, monkeypatch):
    first = model.recommend("u5", 1)["item"].item()
    reasons = model.explain("u5", first)
    assert (planted.community(reasons["because"]) == 1).all() and reasons["title"][0] == reasons["because"][0].upper()
    monkeypatch.setattr(explaining, "_EVENTS_AT_ONCE", 20)
    pd.testing.assert_frame_equal(model.explain("u5", first), reasons, atol=1e-5)
    last = planted.walks().query("user == 'u5'")["item"].iloc[-1]
    assert in_order.explain("u5", *planted.after([last]))["because"][0] == last
    for user, item in (("nobody", "i1"), ("u5", "i99")):
        with pytest.raises(InputError, match="Unknown"):
            model.explain(user, item)


def test_a_penalty_means_the_same_for_every_model():
    def share_replaced(name):
        model = gan_recsys.fit(model=name, preset="demo")
        plain, penalised = (model.recommend(popularity_penalty=penalty) for penalty in (0, 0.5))
        return 1 - len(plain.merge(penalised, on=["user", "item"])) / len(plain)

    shares = [share_replaced(name) for name in ("ease", "ials", "gfcf")]  # whose scores are of three different scales
    assert 0.05 < min(shares) <= max(shares) < 2 * min(shares), shares


def test_exported_vectors_give_the_scores(model, tmp_path, capsys):
    export.main([f"--workdir={model.folder}", f"--folder={tmp_path / 'vectors'}"])
    users, items = (
        pd.read_parquet(tmp_path / "vectors" / f"{name}s.parquet").set_index(name)["vector"]
        for name in ("user", "item")
    )
    lists = model.recommend(top_n=2)
    products = np.sum(np.stack(users[lists["user"]]) * np.stack(items[lists["item"]]), 1)
    np.testing.assert_allclose(products, lists["score"], atol=1e-4)
    assert "find 100% of" in capsys.readouterr().out
    for folder, message in ((tmp_path, "not empty"), (model.folder / "model" / "more", "stored model")):
        with pytest.raises(InputError, match=message):
            model.export_vectors(folder)


def test_a_model_with_no_vectors_says_so(in_order):
    with pytest.raises(InputError, match="none to export"):
        in_order.export_vectors()


def test_a_visit_on_the_command_line_is_no_known_users(model, tmp_path):
    flags = [f"--workdir={model.folder}", "--visit=i1,i5"]
    recommend.main([*flags, f"--output={tmp_path / 'lists.csv'}"])
    explain.main([*flags, "--item=i9", f"--output={tmp_path / 'why.csv'}"])
    lists, why = (pd.read_csv(tmp_path / name) for name in ("lists.csv", "why.csv"))
    assert lists["item"].tolist() == model.recommend(history={"new": ["i1", "i5"]})["item"].tolist()
    assert why.columns.tolist() == ["because", "effect"] and set(why["because"]) == {"i1", "i5"}


def test_a_log_has_a_line_for_each_validation(caplog):
    with caplog.at_level(logging.INFO, "common.training.journal"):
        gan_recsys.fit(planted.ratings(), "example", settings={"train.epochs": 12, "train.validate_every": 4})
    assert [line.split(",")[0] for line in caplog.messages if ", epoch" in line] == ["Search"] * 3 + ["Finish"]
