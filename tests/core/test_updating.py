"""Starting from an earlier run, on data that has grown."""

import logging

import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gan_recsys
from common.data.ids import Vocabulary
from common.data.loading import load_dataset
from common.data.recoding import with_earlier_codes
from common.data.settings import DataSettings
from gan_recsys import InputError
from launch import main

pytestmark = pytest.mark.xdist_group("updating")

OLD = planted.ratings()
NEW_USERS = [f"u{user}" for user in range(planted.USERS, planted.USERS + 8)]
NEW_ITEM = "i49"  # of the second community, half of which takes it up
GROWN = pd.concat(
    [
        OLD,
        planted.ratings(1)[:64].assign(user=np.repeat(NEW_USERS, 8)),
        pd.DataFrame({"user": [f"u{user}" for user in range(1, planted.USERS, 8)], "item": NEW_ITEM, "rating": 5.0}),
    ]
)
SETTINGS = {"model.factors": 8}


@pytest.fixture(scope="module")
def monday(tmp_path_factory):
    return gan_recsys.fit(OLD, "bpr", settings=SETTINGS, workdir=tmp_path_factory.mktemp("runs") / "monday")


def test_an_update_is_brief_and_learns_new_users_and_items(monday, tmp_path, capsys):
    GROWN.to_csv(tmp_path / "grown.csv", index=False)
    before, flags = monday.recommend(), ["--config=configs/baselines.py:custom", "--config.model.name=bpr"]
    flags += [
        "--config.model.factors=8",
        f"--config.data.ratings={tmp_path / 'grown.csv'}",
        f"--init_from={monday.folder}",
    ]
    for _ in range(2):  # the same command finds its run
        main.main([*flags, f"--workdir={tmp_path / 'tuesday'}"])
    tuesday = gan_recsys.load(tmp_path / "tuesday")
    assert tuesday.metrics["protocol"]["is_update"] and "An update has no search" in capsys.readouterr().out
    assert 0 < len(tuesday.curves) <= len(monday.curves) / 4
    lists = tuesday.recommend(top_n=2).assign(
        fits=lambda rows: planted.community(rows["user"]) == planted.community(rows["item"])
    )
    assert lists["fits"].mean() > 0.95 and lists["fits"][lists["user"].isin(NEW_USERS)].mean() > 0.8
    assert NEW_ITEM in set(tuesday.recommend("u5", 6)["item"]) and lists.merge(GROWN).empty
    pd.testing.assert_frame_equal(gan_recsys.load(monday.folder).recommend(), before)
    with pytest.raises(InputError, match="new folder"):
        main.main([*flags, f"--workdir={monday.folder}"])


@pytest.mark.parametrize(
    ("ratings", "changes", "reason"),
    [
        (OLD[OLD["item"] != "i3"], {}, "items are gone"),
        (pd.concat([OLD, planted.ratings(1)]), {}, "number of events"),
        (GROWN, {"model.factors": 4}, "model.factors is now 4"),
    ],
)
def test_it_trains_afresh_where_an_update_would_fall_short(monday, ratings, changes, reason, caplog):
    with caplog.at_level(logging.WARNING, "gan_recsys.updating"):
        model = gan_recsys.fit(ratings, "bpr", settings=SETTINGS | changes | {"train.epochs": 1}, init_from=monday)
    assert reason in caplog.text and not model.metrics["protocol"]["is_update"] and "validation" in model.metrics


def test_rows_that_were_learnt_from_never_test_an_update(monday):
    with pytest.raises(InputError, match="test rows here"):
        gan_recsys.fit(GROWN, "bpr", settings=SETTINGS | {"data.test_fraction": 0.1}, init_from=monday)
    with pytest.raises(InputError, match="is of bpr"):
        gan_recsys.fit(GROWN, "ease", init_from=monday)


@given(st.integers(0, 99), st.integers(1, 200))
def test_recoding_keeps_every_row_and_the_earlier_codes(seed, known):
    settings = DataSettings(name="custom", test_fraction=0.2, test_links=0.2)
    dataset, rng = (
        load_dataset(settings, social=True, ratings=OLD[::7], trust=planted.trust()),
        np.random.default_rng(seed),
    )
    users, items = (pd.Index(rng.permutation(ids)[:known]) for ids in (dataset.users, dataset.items))
    recoded = with_earlier_codes(dataset, Vocabulary(users), Vocabulary(items))

    def in_ids(data):
        names = data.items.append(data.unseen_items)
        parts = data.known, data.train, data.validation, data.test, data.events.select(data.validates)
        assert all((np.diff(part.user) >= 0).all() for part in parts)
        rows = [set(zip(data.users[part.user], names[part.item], strict=True)) for part in parts]
        return rows + [
            set(zip(*(data.users[ends] for ends in links.nonzero()), strict=True))
            for links in (data.trust, data.test_links)
        ]

    assert in_ids(recoded) == in_ids(dataset)
    assert recoded.users[: len(users)].equals(users) and recoded.items[: len(items)].equals(items)
