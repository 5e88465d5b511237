from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import planted
import pytest

import gan_recsys
from common.data.loading import load_dataset
from common.model.records import Batch
from common.training.step import AXIS, params_of, step
from common.training.tables import make_tables, shape_of
from gan_recsys.configuration import model_config
from mbsgan_jax.model import Settings, build

GENERATORS = {"item_generator", "social_generator"}
NETWORKS = GENERATORS | {"item_discriminator", "social_discriminator"}
PAPER = model_config("mbsgan", "filmtrust_paper", {}).model


@pytest.fixture(scope="module")
def dataset():
    settings = model_config("mbsgan", "custom", {}).data
    return load_dataset(settings, social=True, ratings=planted.ratings(), trust=planted.trust())


@pytest.fixture(scope="module")
def recommender():
    """Beside the planted users: u1002, who has friends but no ratings, and u1003, who has every item."""
    everything = pd.DataFrame({"user": "u1003", "item": [f"i{item}" for item in range(planted.ITEMS)], "rating": 3.0})
    friends = pd.DataFrame({"user": "u1002", "friend": ["u2", "u6", "u10"]})
    ratings, trust = pd.concat([planted.ratings(), everything]), pd.concat([planted.trust(), friends])
    return gan_recsys.fit(ratings, "mbsgan", trust=trust, settings={"model.dtype": "bfloat16"})


def first_batch(model, tables):
    key = jax.random.key(0)
    states = model.init(key, tables)
    batch = Batch(jnp.arange(64), jax.random.split(key, 64), key, jnp.int32(0))
    return states, tables | model.begin_epoch(params_of(states), tables, key), batch


def one_step(model, states, tables, batch):
    weights = jnp.full((1, 64), 1 / 64)
    return jax.vmap(lambda weights: step(model, states, tables, batch, weights), axis_name=AXIS)(weights)


def test_friends_alone_earn_a_known_or_a_new_user_a_list(recommender):
    assert (planted.community(recommender.recommend(["u1002"], top_n=5)["item"]) == 2).all()
    friends = pd.DataFrame({"user": "new", "friend": ["u1", "u5", "u9"]})
    assert (planted.community(recommender.recommend(friends=friends, top_n=5)["item"]) == 1).all()


def test_a_user_with_every_item_gets_no_rows(recommender):
    assert recommender.recommend(["u1003"]).empty


def test_suggested_friends_are_strangers_from_the_same_community(recommender):
    lists = recommender.suggest_friends(top_n=3)
    assert np.mean(planted.community(lists["user"]) == planted.community(lists["friend"])) > 0.9  # chance is 0.23
    assert lists.merge(planted.trust()).empty and (lists["user"] != lists["friend"]).all()


@pytest.mark.parametrize(
    ("changes", "links", "networks"),
    [
        ({}, True, NETWORKS),
        ({"mapping": False, "item_paths": False, "sampling": "uniform", "k": 500, "vectors": 9}, True, NETWORKS),
        ({"social_game": False}, True, {"item_generator", "item_discriminator"}),
        ({}, False, {"item_generator", "item_discriminator"}),
        ({"adversarial_weight": 0.0}, True, GENERATORS),
    ],
)
def test_an_ablation_removes_its_parts(dataset, changes, links, networks):
    dataset = dataset if links else replace(dataset, trust=dataset.trust > 1)
    model = build(Settings(**changes), shape_of(dataset))
    tables = make_tables(model, dataset.train, dataset.trust.astype(np.float32), 0)
    states, _ = jax.eval_shape(lambda tables: one_step(model, *first_batch(model, tables)), tables)
    assert set(states) == networks
    assert ("mapping" in str(params_of(states))) == changes.get("mapping", True)
    assert ("pairs" in str(params_of(states))) == changes.get("item_paths", True)
    assert (model.score_friends is not None) == ("social_generator" in networks)


def test_both_of_the_papers_games_train_the_base_vectors(dataset):
    model = build(PAPER, shape_of(dataset))
    tables = make_tables(model, dataset.train, dataset.trust, 0)

    def base_gradients(tables):
        states, tables, batch = first_batch(model, tables)

        def loss(space, params):
            rounds = {space: model.generate(params, tables, batch)[space]}
            return model.updates[-1].loss(params, rounds, tables, batch).sum()

        gradients = (jax.grad(loss, 1)(space, params_of(states)) for space in ("item", "social"))
        return [own["item_generator"]["params"]["base"]["embedding"] for own in gradients]

    assert model.examples(tables) == len(dataset.train) and not model.serves_new_users
    for gradient in jax.jit(base_gradients)(tables):
        np.testing.assert_array_equal(np.flatnonzero(gradient.any(1)), np.unique(dataset.train.user[:64]))


def test_the_papers_recipe_needs_its_games(dataset):
    with pytest.raises(gan_recsys.InputError, match="adversarial_weight"):
        build(replace(PAPER, adversarial_weight=0.0), shape_of(dataset))
