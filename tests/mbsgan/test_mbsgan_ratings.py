from dataclasses import replace

import numpy as np
import pytest

from common.data.interactions import Interactions
from common.evaluation.ratings import errors, fit_biases
from mbsgan_jax import ratings

USERS, ITEMS = 300, 200


@pytest.fixture(scope="module")
def data():
    """Ratings that depend on the vectors: rows to fit, rows to test, and the vectors, which the last items lack."""
    rng = np.random.default_rng(0)
    users, items = rng.normal(size=(USERS, 3)), rng.normal(size=(ITEMS, 3))
    user, item = np.nonzero(rng.random((USERS, ITEMS)) < 0.5)
    rating = 3 + users[user, 0] + items[item, 1] + 0.5 * (users[user] * items[item]).sum(1) + rng.normal(size=len(user))
    rows = Interactions(user, item, rating.astype(np.float32), np.ones(len(user), bool), (USERS, ITEMS))
    test = rng.random(len(rows)) < 0.2
    return rows.select(~test), rows.select(test), (users.astype(np.float32), items[:-20].astype(np.float32))


def rmse_ratio(train, test, vectors):
    ours = ratings.predict(ratings.fit(train, *vectors), test.user, test.item)
    theirs = fit_biases(train).predict(test.user, test.item)
    return errors(ours, test.rating)["rmse"] / errors(theirs, test.rating)["rmse"]


def test_telling_vectors_beat_the_biases_and_useless_ones_do_no_harm(data):
    train, test, vectors = data
    assert rmse_ratio(train, test, vectors) < 0.9
    assert rmse_ratio(train, test, [np.zeros_like(part) for part in vectors]) < 1.005


def test_predictions_follow_the_scale_of_the_data(data):
    train, test, vectors = data
    heads = (ratings.fit(rows, *vectors) for rows in (train, replace(train, rating=20 * train.rating + 7)))
    plain, scaled = (ratings.predict(head, test.user, test.item) for head in heads)
    np.testing.assert_allclose(scaled, 20 * plain + 7, atol=0.01)


@pytest.mark.parametrize("count", [1, 50])
def test_equal_ratings_are_predicted_for_known_and_unknown_codes(data, count):
    train, _, vectors = data
    rows = replace(train.select(np.arange(count)), rating=np.full(count, 4, np.float32))
    predicted = ratings.predict(ratings.fit(rows, *vectors), np.array([0, USERS, 0]), np.array([0, 0, ITEMS + 5]))
    np.testing.assert_allclose(predicted, 4)
