"""Merging, splitting and numbering."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.data.ids import Vocabulary
from common.data.interactions import merge
from common.data.loading import load_dataset
from common.data.reading.events import read_events
from common.data.settings import DataSettings


def frame(rows, names=("user", "item", "rating", "time")):
    return pd.DataFrame(rows, columns=list(names[: len(rows[0])]))


def load(ratings, test=None, **options):
    return load_dataset(DataSettings(**({"split": "random"} | options)), social=False, ratings=ratings, test=test)


def whole(ratings, **options):
    return load(ratings, test_fraction=0.0, validation_fraction=0.0, **options)


def pairs(data, part):
    return list(zip(data.users[part.user], data.items[part.item], strict=True))


def arrays(part):
    return part.user.tolist(), part.item.tolist(), part.rating.tolist(), part.positive.tolist(), part.shape


_rows = st.tuples(st.integers(-2, 12), st.integers(0, 12), st.integers(1, 5), st.integers(0, 9))


@given(st.lists(_rows, max_size=60), st.sampled_from(["random", "leave_one_out", "time"]), st.sampled_from([0.2, 0.9]))
def test_invariants_of_every_split(rows, split, fraction):
    rows = [*rows, (20, 1, 5, 0), (20, 2, 5, 9)]
    data = load(frame(rows), split=split, test_fraction=fraction)
    distinct = {row[:2] for row in rows}
    assert sorted(pairs(data, data.train) + pairs(data, data.validation)) == sorted(pairs(data, data.known))
    assert len(data.known) + len(data.test) + data.protocol["dropped_test_rows"] == len(distinct)
    assert set(data.known.user) == set(range(len(data.users)))
    assert split == "time" or set(data.train.user) == set(data.known.user)
    assert set(data.known.item) == set(range(len(data.items)))
    assert split == "time" or set(data.users) == {user for user, _ in distinct}
    assert (np.diff(np.bincount(data.train.item, minlength=len(data.items))) <= 0).all()
    for part in (data.known, data.train, data.validation, data.test):
        assert (np.diff(part.user.astype(int) * 100 + part.item) > 0).all()
        assert part.user.dtype == part.item.dtype == np.int32
    json.dumps(data.protocol, allow_nan=False)

    other = load(frame(rows[::-1]).astype(str), split=split, test_fraction=fraction)
    assert other.users.tolist() == [str(user) for user in data.users]
    assert other.items.tolist() == [str(item) for item in data.items]
    assert all(arrays(getattr(data, name)) == arrays(getattr(other, name)) for name in ("train", "validation", "test"))


GRID = frame([(user, item, 3, item) for user in range(20) for item in range(10)])
TURNED = GRID.assign(item=(GRID["item"] + GRID["user"]) % 10)  # each user starts at another item


def test_random_split_has_the_sizes_asked_for_and_follows_its_seed():
    data = load(GRID)
    assert (len(data.train), len(data.validation), len(data.test)) == (144, 16, 40)
    other = load(GRID, split_seed=1)
    assert pairs(data, data.test) != pairs(other, other.test)
    assert (len(whole(GRID).train), len(whole(GRID).test)) == (200, 0)


def test_leave_one_out_takes_each_users_latest_rows():
    data = load(GRID.assign(time=(GRID["item"] + GRID["user"]) % 10), split="leave_one_out")
    assert pairs(data, data.test) == [(user, (9 - user) % 10) for user in range(20)]
    assert pairs(data, data.validation) == [(user, (8 - user) % 10) for user in range(20)]
    assert load(GRID.drop(columns="time"), split="leave_one_out").test.user.tolist() == list(range(20))


def test_time_split_never_trains_on_the_future():
    data = load(pd.concat([GRID, frame([(99, 0, 3, 9)])]), split="time", test_fraction=0.21, validation_fraction=0.13)
    assert sorted(data.items) == list(range(8))
    assert set(data.items[data.validation.item]) == {7}
    assert (len(data.test), data.test.shape, data.protocol["dropped_test_rows"]) == (40, (20, 10), 1)


def test_nothing_but_the_test_set_depends_on_a_test_file():
    first = load(GRID, frame([(0, 50, 5), (0, 50, 4), (77, 1, 5), (77, 51, 5)]))
    second = load(GRID, frame([(3, "x", 1), (4, "y", 1), (88, 2, 1)]))
    assert first.users.equals(second.users) and first.items.equals(second.items)
    assert arrays(first.train) == arrays(second.train) and arrays(first.validation) == arrays(second.validation)
    assert arrays(first.test) == ([0], [10], [5], [True], (20, 11))
    assert (first.protocol["split"], first.protocol["dropped_test_rows"]) == ("given", 2)


def test_a_test_file_with_no_ratings_is_all_positive():
    data = load(frame([(1, 1, 5), (2, 2, 5)]), frame([(1, 2)]), min_rating=4.0)
    assert data.test.positive.tolist() == [True]
    assert not len(data.test.rated())


@pytest.mark.parametrize(
    ("rows", "names", "rating"),
    [
        ([(1, 1, 5, 10), (1, 1, 2, 30), (1, 1, 4, 20)], ("user", "item", "rating", "time"), 2),
        ([(1, 1, 2), (1, 1, 5), (1, 1, 4)], ("user", "item", "rating"), 5),
        ([(1, 1, 2), (1, 1, 5), (1, 1, 4)], ("user", "item", "plays"), 11),
        ([(1, 1), (1, 1), (1, 1)], ("user", "item"), np.nan),
        ([(1, 1, 2, 10), (1, 1, 1, 20), (1, 1, None, 30)], ("user", "item", "rating", "time"), 1),
        ([(1, 1, 2), (1, 1, None), (1, 1, -1)], ("user", "item", "quantity"), 2),
    ],
)
def test_repeated_pairs_merge(rows, names, rating):
    data = whole(frame(rows, names))
    np.testing.assert_array_equal(data.known.rating, [rating])
    assert len(data.events) == 3
    assert data.protocol["merged_rows"] == 2


@pytest.mark.parametrize(
    ("options", "liked"), [({}, {0.7, 4}), ({"min_rating": 0.7}, {0.7, 4}), ({"min_rating": -1.0}, {-1, 0, 0.7, 4})]
)
def test_low_ratings_are_seen_but_not_positive(options, liked):
    known = whole(frame([(1, item, rating) for item, rating in enumerate([-1, 0, 0.7, 4])]), **options).known
    assert len(known) == 4
    assert set(known.positives().rating) == set(map(np.float32, liked))


@pytest.mark.parametrize(
    ("kinds", "weights", "positive"),
    [
        (["view"], "", True),
        (["Dislike", "read"], "", False),
        (["view", "purchase", "refund"], "", False),
        (["purchase", "refund", "Purchase"], "", True),
        (["add_to_cart", "Remove from cart", "view"], "", False),
        (["view"], "view=-1", False),
        (["poke"], "poke=2", True),
    ],
)
def test_the_strongest_and_then_the_latest_kind_of_event_decides(kinds, weights, positive):
    rows = [(0, 0, "like", 0), (0, 1, "impression", 0), *((1, 0, kind, time) for time, kind in enumerate(kinds))]
    data = whole(frame(rows, ("user", "item", "event_type", "time")), event_weights=weights)
    assert data.known.positive.tolist() == [True, positive] and not data.rated


@given(st.lists(_rows, max_size=60), st.booleans())
def test_a_split_by_time_is_that_of_cutting_the_file_first(rows, repeats):
    rows = [*rows, (20, 1, 5, 0), (20, 2, 5, 9)]
    data = load(frame(rows, ("user", "item", "plays", "time")), split="time", test_fraction=0.3, repeats=repeats)
    cut = data.events.time.max()
    before = frame([row for row in rows if row[3] <= cut]).groupby(["user", "item"])["rating"].sum()
    assert dict(zip(pairs(data, data.known), data.known.rating, strict=True)) == before.to_dict()
    after = {row[:2] for row in rows if row[3] > cut and row[0] in data.users}
    assert len(data.test) == len(after if repeats else after - set(before.index))
    assert data.events.time[~data.validates].max() < data.events.time[data.validates].min(initial=np.inf)


def test_leave_one_out_never_takes_an_earlier_purchase_out_of_training():
    rows = [(0, 0, 1, 1), (0, 1, 1, 2), (0, 0, 1, 3), (1, 0, 1, 1), (1, 1, 1, 2)]
    data = load(frame(rows), split="leave_one_out", validation_fraction=0.0)
    assert sorted(pairs(data, data.known)) == [(0, 0), (0, 1), (1, 0)] and pairs(data, data.test) == [(1, 1)]


def test_leave_one_out_has_a_test_set_under_custom_unless_that_is_turned_off():
    assert len(load(GRID, name="custom", split="leave_one_out").test) == 20
    assert not len(load(GRID, name="custom", split="leave_one_out", test_fraction=0.0).test)
    assert not len(load(GRID, name="custom").test)


def test_a_test_file_may_repeat_old_pairs():
    data = load(GRID[GRID["item"] < 9], GRID[GRID["item"] > 7])
    assert (len(data.test), data.protocol["repeated_test_rows"]) == (20, 20)


@pytest.mark.parametrize(
    ("ratings", "test", "manner"),
    [
        (GRID, None, "time"),
        (GRID.drop(columns="time"), None, "random"),
        (GRID.assign(time=7), None, "random"),
        (GRID.assign(time=10 * GRID["user"] + GRID["item"]), None, "latest"),  # users come one after another
        (
            TURNED[TURNED["time"] < 9].assign(time=GRID["item"] + GRID["user"] / 100),
            TURNED[TURNED["time"] == 9],
            "time",
        ),
        (TURNED[TURNED["time"] != 4], TURNED[TURNED["time"] == 4], "random"),
    ],
)
def test_by_default_validation_is_on_the_latest_events_of_enough_users(ratings, test, manner):
    data = load(ratings, test, name="custom", split=None)
    assert data.protocol["validation_split"] == manner
    assert manner == "random" or len(set(data.validation.user)) >= 18
    assert data.final_data().is_ordered == (manner != "random")


def test_min_events_keeps_the_core():
    rows = [(0, 0), (0, 1), (1, 0), (1, 1), (2, 1), (2, 2), (3, 2), (3, 3)]  # 3 falls with its item, and then 2
    data = whole(frame(rows), min_events=2)
    assert sorted(pairs(data, data.known)) == rows[:4]


def test_the_seed_orders_ties_in_time_and_the_file_does_not():
    rows = GRID.assign(time=GRID["item"] // 5 + GRID["user"])

    def order(rows, seed):
        data = whole(rows)
        return data.items[data.final_data(seed).in_order.item].to_numpy().reshape(20, 2, 5)

    assert (order(rows, 0) == order(rows[::-1], 0)).all() and (order(rows, 0) != order(rows, 1)).any()
    assert (order(rows, 0)[:, 0] < 5).all() and len(np.unique(order(rows, 0)[:, 0, 0])) > 2


def test_the_order_of_the_rows_can_stand_for_time():
    data = load(GRID[::-1].drop(columns="time"), split="leave_one_out", time_column="order")
    assert pairs(data, data.validation) == [(user, 1) for user in range(20)]


def test_new_rows_join_a_vocabulary_of_either_type():
    settings = DataSettings(min_rating=3.0)
    rows = read_events(frame([("7", "b", 2), ("7", "b", 5), ("007", "a", 5), ("7", "new", 1)]), settings)
    users, items = Vocabulary(pd.Index([3, 7])), Vocabulary(pd.Index(["a", "b"]))
    assert arrays(merge(rows.encode(users, items), settings)) == ([1], [1], [5], [True], (2, 2))
    assert arrays(merge(rows.encode_test(users, items), settings)) == ([1, 1], [1, 2], [5, 1], [True, False], (2, 3))
    assert len(rows.encode(Vocabulary(pd.Index([1])), items)) == 0


def test_an_integer_is_the_same_id_as_its_text_and_its_float():
    numbers, seven = Vocabulary(pd.Index([7, 2**63 - 1])), Vocabulary(pd.Index([7]))
    assert numbers.codes(pd.Index(["7", "07", "7.0", str(2**63 - 1), str(2**63)])).tolist() == [0, -1, 0, 1, -1]
    assert Vocabulary(pd.Index(["07", "7", "8.0"])).codes(pd.Index([7, 8, 9])).tolist() == [1, 2, -1]
    assert seven.extended(pd.Index(["10", "9", "7"])).ids.tolist() == [7, 9, 10]
    assert seven.extended(pd.Index(["07"])).ids.tolist() == ["7", "07"]
