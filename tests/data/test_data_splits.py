"""Merging, splitting and numbering."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.data.encoding import encode, encode_test
from common.data.ids import codes, extended
from common.data.loading import load_dataset
from common.data.reading import read_ratings
from common.data.settings import DataSettings


def frame(rows, names=("user", "item", "rating", "time")):
    return pd.DataFrame(rows, columns=list(names[: len(rows[0])]))


def load(ratings, test=None, **options):
    return load_dataset(DataSettings(name="custom", **options), social=False, ratings=ratings, test=test)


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
    assert set(data.train.user) == set(range(len(data.users)))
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
    first = load(GRID, frame([(0, 50, 5), (0, 50, 4), (77, 1, 5), (77, 51, 5)]), split="time")
    second = load(GRID, frame([(3, "x", 1), (4, "y", 1), (88, 2, 1)]))
    assert first.users.equals(second.users) and first.items.equals(second.items)
    assert arrays(first.train) == arrays(second.train) and arrays(first.validation) == arrays(second.validation)
    assert arrays(first.test) == ([0], [10], [5], [True], (20, 11))
    assert (first.protocol["split"], first.protocol["dropped_test_rows"]) == ("given", 2)


def test_a_test_file_with_no_ratings_is_all_positive():
    data = load(frame([(1, 1, 5), (2, 2, 5)]), frame([(1, 2)]), min_rating=4.0)
    assert data.test.positive.tolist() == [True]
    assert not data.protocol["test_has_ratings"]


@pytest.mark.parametrize(
    ("rows", "names", "rating"),
    [
        ([(1, 1, 5, 10), (1, 1, 2, 30), (1, 1, 4, 20)], ("user", "item", "rating", "time"), 2),
        ([(1, 1, 2), (1, 1, 5), (1, 1, 4)], ("user", "item", "rating"), 5),
        ([(1, 1, 2), (1, 1, 5), (1, 1, 4)], ("user", "item", "plays"), 11),
        ([(1, 1), (1, 1), (1, 1)], ("user", "item"), 1),
    ],
)
def test_repeated_pairs_merge(rows, names, rating):
    data = whole(frame(rows, names))
    assert data.known.rating.tolist() == [rating]
    assert data.protocol["merged_rows"] == 2


@pytest.mark.parametrize(
    ("options", "liked"), [({}, {0.7, 4}), ({"min_rating": 0.7}, {0.7, 4}), ({"min_rating": -1.0}, {-1, 0, 0.7, 4})]
)
def test_low_ratings_are_seen_but_not_positive(options, liked):
    known = whole(frame([(1, item, rating) for item, rating in enumerate([-1, 0, 0.7, 4])]), **options).known
    assert len(known) == 4
    assert set(known.positives().rating) == set(map(np.float32, liked))


def test_new_rows_join_a_vocabulary_of_either_type():
    rows = read_ratings(frame([("7", "b", 2), ("7", "b", 5), ("007", "a", 5), ("7", "new", 1)]), DataSettings())
    users, items = pd.Index([3, 7]), pd.Index(["a", "b"])
    assert arrays(encode(rows, users, items, 3)) == ([1], [1], [5], [True], (2, 2))
    assert arrays(encode_test(rows, users, items, 3)) == ([1, 1], [1, 2], [5, 1], [True, False], (2, 3))
    assert len(encode(rows, pd.Index([1]), items, 3)) == 0


def test_an_integer_is_the_same_id_as_its_text_and_no_other():
    numbers = pd.Index([7, 2**63 - 1])
    assert codes(pd.Index(["7", "07", "7.0", str(2**63 - 1), str(2**63)]), numbers).tolist() == [0, -1, -1, 1, -1]
    assert codes(pd.Index([7, 8]), pd.Index(["07", "7"])).tolist() == [1, -1]
    assert extended(pd.Index([7]), pd.Index(["10", "9", "7"])).tolist() == [7, 9, 10]
    assert extended(pd.Index([7]), pd.Index(["07"])).tolist() == ["7", "07"]
