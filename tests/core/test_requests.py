"""Requests that name users, items and further rows in any form."""

import io
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from manual import ROOT
from watching import compilations

import gan_recsys
from gan_recsys import InputError
from gan_recsys.output import write_table
from launch import recommend

pytestmark = pytest.mark.xdist_group("requests")

NUMBERED = planted.ratings().assign(
    user=lambda rows: rows["user"].str[1:].astype(int), item=lambda rows: rows["item"].str[1:].astype(int)
)


@pytest.fixture(scope="module")
def model():
    return gan_recsys.fit(NUMBERED, "ease")


def items_of(lists, user):
    return lists.loc[lists["user"].astype(str) == str(user), "item"].tolist()


@pytest.mark.parametrize("unknown", ["error", "popular"])
def test_known_and_new_users_are_served_together(model, unknown):
    lists = model.recommend(
        [3, "new"], 48, history=pd.DataFrame({"user": ["new", "other"], "item": 1}), unknown=unknown
    )
    assert items_of(lists, 3) == items_of(model.recommend(3, 48), 3) and len(items_of(lists, "new")) == 47
    assert lists["user"].unique().tolist() == ["3", "new"] and "popular" not in set(lists.get("source", []))


@pytest.mark.parametrize("trained_header", [False, ["b", "a", "c"]])
def test_a_later_files_own_header_comes_before_the_training_files_positions(trained_header, tmp_path):
    NUMBERED[["item", "user", "rating"]].to_csv(tmp_path / "r.csv", index=False, header=trained_header)
    model = gan_recsys.fit(tmp_path / "r.csv", "ease", settings={"data.item_column": 1, "data.user_column": 2})
    best = model.recommend("5", 1)["item"][0]
    for text in (
        f"user,item\n5,{best}\n",
        f"item;user\n{best};5\n",
        f"{best},5\n",
        *[f"a,b\n5,{best}\n"] * bool(trained_header),
    ):
        (tmp_path / "later.csv").write_text(text)
        lists = model.recommend(history=tmp_path / "later.csv")
        assert set(lists["user"]) == {"5"} and best not in set(lists["item"])
        assert model.evaluate(tmp_path / "later.csv")["mrr@3"] == 1


def test_a_later_file_takes_the_training_files_order_of_day_and_month():
    model = gan_recsys.fit(NUMBERED.assign(date="13/01/2024"), "itempop")
    assert model._read(pd.DataFrame({"user": [1], "item": [1], "date": "01/02/1970"}), "history").time == [31 * 86400]


@pytest.mark.parametrize(
    ("column", "stored", "further", "merged"),
    [("plays", 10, {"plays": 1}, 11), ("plays", 10, {}, 11), ("rating", -1, {}, -1), ("rating", 5, {"rating": -1}, -1)],
)
def test_a_history_adds_to_the_stored_rows(column, stored, further, merged):
    def rows(value):
        own = pd.DataFrame({"user": 999, "item": [1, 5, 2], column: [value, 3, 12]})
        return pd.concat([NUMBERED.rename(columns={"rating": column}), own])

    def shown(history):
        query = model._audience(None, history, None, strict=True)[1].query
        return query.history.columns[: query.history.length[0]].tolist(), query.history.values[:3].tolist()

    model = gan_recsys.fit(rows(stored), "itempop", settings={"data.validation_fraction": 0})
    added = shown(pd.DataFrame({"user": [999], "item": [1], **further}))
    assert added == shown(rows(merged).tail(3).assign(user=1000)) and len(added[0]) == 2 + (merged > 0)


def test_events_are_kept_whole_in_the_run_folder(tmp_path):
    rows = pd.DataFrame({"user": 1, "item": [1, 1, 2], "action": ["view", "buy", "view"], "time": [5, 6, 7], "qty": 2})
    gan_recsys.fit(rows, "itempop").save(tmp_path / "run")
    model = gan_recsys.load(tmp_path / "run")
    events = model.run.events
    assert (events.time.tolist(), list(events.kind), events.value.tolist()) == (
        [5, 6, 7],
        ["view", "buy", "view"],
        [2] * 3,
    )
    assert "counts from 2 to 4" in repr(model) and "users such as '1'" in repr(model)


@pytest.mark.parametrize("unknown", ["error", "popular"])
def test_a_deny_list_in_any_form_denies(model, unknown, tmp_path):
    frame = pd.DataFrame({"reason": "sold out", "item_id": [8.0]})
    frame.to_csv(path := tmp_path / "deny.csv", index=False)
    forms = [
        8,
        8.0,
        "8",
        "8.0",
        [8.0],
        {np.float32(8)},
        np.array([[8]]),
        frame["item_id"],
        iter([b"8"]),
        frame,
        path,
        str(path),
    ]
    for deny in forms:
        assert set(range(48)) - set(model.recommend(top_n=48, deny=deny, unknown=unknown)["item"]) == {8}, deny


@pytest.mark.parametrize(
    ("deny", "message"),
    [
        ("gone.csv", "does not exist"),
        (["008"], "Did you mean '8'"),
        ([[8]], "must hold ids"),
        (pd.DataFrame({"why": ["old"], "what": [8]}), "No known item"),
    ],
)
def test_a_deny_list_that_would_deny_nothing_is_refused(model, deny, message):
    with pytest.raises(InputError, match=message):
        model.recommend(deny=deny, unknown="popular")


_ID = st.one_of(
    st.floats(-9, 9), st.integers(), st.text("a0.\r\n, é", min_size=1).filter(str.strip), st.uuids(), st.dates()
)


@given(_ID)
def test_any_id_that_fit_accepts_works_in_every_call(name):
    model = gan_recsys.fit(
        pd.DataFrame({"user": [name, name, "other"], "item": ["x", "y", name]}),
        "itempop",
        settings={"data.validation_fraction": 0},
    )
    assert len(model.recommend([name], allow=[name])) == 1 and model.recommend(name, deny=name).empty
    assert model.recommend(history=pd.DataFrame({"user": [name], "item": [name]})).empty


def test_a_users_id_is_never_read_as_a_file(model, tmp_path):
    (path := tmp_path / "users.csv").write_text("1\n")
    assert model.recommend(str(path), 1, unknown="popular")["user"].tolist() == [str(path)]
    assert model.recommend(path, 1)["user"].tolist() == [1]


def test_float_ids_can_be_asked_for():
    model = gan_recsys.fit(NUMBERED.assign(user=NUMBERED["user"] / 2), "itempop")
    assert len(model.recommend([1.5, 2.0, 3], 1)) == 3


def test_a_carriage_return_in_an_id_stays_in_its_cell(tmp_path):
    write_table(pd.DataFrame({"user": ["a\rb"], "rank": [1]}), tmp_path / "recs.csv")
    assert pd.read_csv(io.BytesIO((tmp_path / "recs.csv").read_bytes())).to_numpy().tolist() == [["a\rb", 1]]


def test_an_output_never_replaces_data_or_a_model(tmp_path):
    NUMBERED.to_csv(tmp_path / "r.csv", index=False)
    NUMBERED[["item", "rating"]].to_csv(tmp_path / "titles.csv", index=False)
    gan_recsys.fit(tmp_path / "r.csv", "itempop", titles=tmp_path / "titles.csv", workdir=tmp_path / "run")
    shutil.copy(tmp_path / "r.csv", tmp_path / "moved.csv")
    shutil.copytree(tmp_path / "run", tmp_path / "other")
    (tmp_path / "link.parquet").symlink_to(tmp_path / "run/model/items.parquet")
    for name in (
        "r.csv",
        "titles.csv",
        "moved.csv",
        "run/model/users.parquet",
        "other/model/users.parquet",
        "link.parquet",
    ):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InputError, match="trained on|stored model"):
            recommend.main([f"--workdir={tmp_path / 'run'}", f"--output={tmp_path / name}"])
        assert (tmp_path / name).read_bytes() == before
    for name in ("run/recs.csv", "recs.parquet") * 2:
        recommend.main([f"--workdir={tmp_path / 'run'}", f"--output={tmp_path / name}"])


def test_loading_again_and_other_lengths_compile_nothing(model, tmp_path):
    model.save(tmp_path / "run")
    gan_recsys.load(tmp_path / "run").recommend(1, 3)
    before = len(compilations)
    for top_n in (1, 7, 20):
        assert len(gan_recsys.load(tmp_path / "run").recommend(1, top_n)) == top_n
    assert len(compilations) == before > 0


def test_other_scripts_under_an_ascii_locale(tmp_path):
    gan_recsys.fit(pd.DataFrame({"user": ["Жанна", "b"], "item": ["x", "電影"]}), "itempop").save(tmp_path / "run")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONPATH": str(ROOT)}
    words = [sys.executable, "-m", "launch.recommend", "--workdir=run", "--users=Жанна".encode()]
    ran = subprocess.run(words, cwd=tmp_path, env=os.environ | locale, capture_output=True)
    assert ran.returncode == 0 and rb"\u96fb\u5f71" in ran.stdout, ran.stderr
