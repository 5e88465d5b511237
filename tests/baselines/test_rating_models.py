"""The baselines that predict ratings."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gan_recsys
from common.baselines import gnndsr
from common.data.loading import load_dataset
from common.model.records import Batch
from common.model.rows import Rows
from common.model.tables import make_tables
from common.training.step import params_of
from gan_recsys import models
from gan_recsys.configuration import model_config

SMALL = {
    "gnndsr": {"model.factors": 16, "model.window": 6, "model.depth": 1, "model.dropout": 0}
    | {"model.learning_rate": 0.003, "train.epochs": 15, "train.batch_size": 64},
    "light_social": {"model.factors": 4, "model.depth": 1, "model.l2": 0.1, "model.learning_rate": 0.05},
}
sample_events = jax.jit(gnndsr.sample_events)


def tastes():
    """Half of the communities like half of the items, and the others the rest. No bias can show that."""
    rng = np.random.default_rng(0)
    user, item = np.repeat(np.arange(planted.USERS), 12), rng.integers(planted.ITEMS, size=12 * planted.USERS)
    rating = np.where(user % 2 == item % 2, 5.0, 1.0)
    return pd.DataFrame({"user": [f"u{n}" for n in user], "item": [f"i{n}" for n in item], "rating": rating})


def qualities():
    """An item's rating is the same from everybody, so its other raters show it."""
    ratings = tastes()
    return ratings.assign(rating=1.0 + ratings["item"].str[1:].astype(int) % 5)


@pytest.mark.parametrize(("name", "planted_ratings"), [("gnndsr", qualities), ("light_social", tastes)])
def test_it_learns_its_pattern_and_stops_on_its_error(name, planted_ratings):
    ratings = planted_ratings()
    model = gan_recsys.fit(ratings, name, trust=planted.trust(), settings=SMALL[name] | {"data.test_fraction": 0.1})
    lists = model.recommend(top_n=1)
    assert model.metrics["test"]["rmse"] < 0.5 * ratings["rating"].std()
    assert model.curves["validation/rmse"].idxmin() == model.metrics["protocol"]["best_epoch"]
    np.testing.assert_allclose(
        model.predict_ratings(lists[["user", "item"]])["rating"], lists["score"].clip(1, 5), atol=0.02
    )


@pytest.mark.parametrize("name", SMALL)
def test_data_with_no_ratings_is_refused(name):
    with pytest.raises(gan_recsys.InputError, match="predicts ratings"):
        gan_recsys.fit(tastes()[["user", "item"]], name, trust=planted.trust())


@given(st.integers(1, 12), st.integers(0, 11), st.integers(0, 99))
def test_a_sample_is_in_order_and_lacks_the_target(length, target, seed):
    events = Rows(np.array([3]), np.array([length]), np.arange(-3, 29, dtype=np.int32), np.zeros(32, np.float32))
    uniform = np.random.default_rng(seed).random((1, 5))
    sample = sample_events(events, uniform, np.array([target % length]))
    places = np.asarray(sample.others[0, : sample.length[0]])
    assert len(places) == min(length - 1, 5) and (np.diff(places) > 0).all()
    assert set(places) <= set(range(length)) - {target % length}


def test_gnndsrs_prediction_does_not_depend_on_the_rating_that_it_predicts():
    config = model_config("gnndsr", "custom", SMALL["gnndsr"] | {"model.window": 60, "data.validation_fraction": 0})

    def tables_of(ratings):
        dataset = load_dataset(config.data, social=True, ratings=ratings, trust=planted.trust())
        model = models.resolve(config, dataset)[1]
        return model.learning, make_tables(model, dataset.final_data())

    ratings = tastes().drop_duplicates(["user", "item"])
    (learning, tables), key = tables_of(ratings), jax.random.key(0)
    changed = tables_of(ratings.assign(rating=ratings["rating"].where(ratings.index != 0, 3.0)))[1]
    example = np.abs(tables["pairs"]["rating"] - changed["pairs"]["rating"]).argmax()

    @jax.jit
    def squared_predictions(tables):
        params = jax.tree.map(lambda param: 2 * param, params_of(learning.init(key, tables)))
        tables = tables | learning.begin_epoch(params, tables, key)
        tables["pairs"] = tables["pairs"] | {"rating": jnp.zeros_like(tables["pairs"]["rating"])}
        batch = Batch(example + jnp.arange(2), jax.random.split(key, 2), key, jnp.int32(0))
        return learning.updates[0].loss(params, None, tables, batch)

    before, after = squared_predictions(tables), squared_predictions(changed)
    assert before[0] == after[0] and before[1] != after[1]  # the next example is of the same user, and does read it
