"""The generated data has the size asked for and the structure it claims."""

import numpy as np
import pytest

from common.data import synthetic
from common.data.loading import load_dataset, load_titles
from common.data.settings import DataSettings
from common.errors import InputError


@pytest.mark.parametrize(("users", "items", "count"), [(2, 4, 2), (20, 10, 100), (50, 400, 10_000), (3000, 5000, 9000)])
def test_any_size_gives_distinct_pairs_for_every_user(users, items, count):
    rows = synthetic.ratings(users, items, count)
    assert len(rows.drop_duplicates(["user", "item"])) == len(rows) == count
    assert rows["user"].nunique() == users
    assert set(rows["rating"]) <= {1, 2, 3, 4, 5}


def test_more_ratings_than_fit_are_refused():
    with pytest.raises(InputError, match="data.demo_ratings"):
        synthetic.ratings(10, 10, 51)


def test_the_split_seed_does_not_change_the_data():
    first, second = (load_dataset(DataSettings(test_fraction=0.0, split_seed=seed), social=True) for seed in (0, 1))
    rows = [set(zip(d.known.user, d.items[d.known.item], d.known.rating, strict=True)) for d in (first, second)]
    assert rows[0] == rows[1]
    assert (first.trust != second.trust).nnz == 0
    assert load_titles(DataSettings()).reindex(first.items).notna().all()


def test_tastes_and_friendships_follow_the_genres():
    rows, links = synthetic.ratings(600, 400).astype(int), synthetic.trust(600).astype(int)
    own = synthetic.genre(rows["user"]) == synthetic.genre(rows["item"])
    assert rows["rating"][own].mean() > rows["rating"][~own].mean() + 0.4
    assert (synthetic.genre(links["user"]) == synthetic.genre(links["friend"])).mean() > 0.7
    assert rows["item"].value_counts().iloc[:80].sum() > 0.4 * len(rows)


def test_neighbours_beat_popularity_on_the_demo():
    data = load_dataset(DataSettings(split="random"), social=False)
    known, test = data.known.matrix().toarray(), data.test.matrix().toarray()

    def precision(scores):
        top = np.argsort(np.where(known > 0, np.inf, -scores))[:, :10]
        return np.take_along_axis(test, top, 1).mean()

    assert precision(known @ (known.T @ known / np.sqrt(known.sum(0)))) > 1.5 * precision(known.sum(0))
