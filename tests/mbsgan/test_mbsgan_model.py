from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import planted
import pytest

import gan_recsys
from common.data.loading import load_dataset
from common.evaluation.summary import summary
from common.model.records import Batch
from common.model.tables import everyone, make_tables
from common.training.step import AXIS, params_of, step
from gan_recsys.configuration import model_config
from gan_recsys.fitting import fit_dataset
from mbsgan_jax.model import Settings, build, sized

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


def built(settings, dataset):
    model = build(sized(settings, dataset.final_data()), dataset.shape)
    return model, make_tables(model, dataset.search_data())


def first_batch(model, tables):
    key = jax.random.key(0)
    states = model.learning.init(key, tables)
    batch = Batch(jnp.arange(64), jax.random.split(key, 64), key, jnp.int32(0))
    return states, tables | model.learning.begin_epoch(params_of(states), tables, key), batch


def one_step(model, states, tables, batch):
    weights = jnp.full((1, 64), 1 / 64)
    return jax.vmap(lambda weights: step(model.learning, states, tables, batch, weights), axis_name=AXIS)(weights)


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
    dataset = dataset if links else replace(dataset, trust=(dataset.trust > 1).astype(np.float32))
    model, tables = built(Settings(**changes), dataset)
    states, _ = jax.eval_shape(lambda tables: one_step(model, *first_batch(model, tables)), tables)
    assert set(states) == networks
    assert ("mapping" in str(params_of(states))) == changes.get("mapping", True)
    assert ("pairs" in str(params_of(states))) == changes.get("item_paths", True)
    assert (model.scoring.score_friends is not None) == ("social_generator" in networks)


def test_both_of_the_papers_games_train_the_base_vectors(dataset):
    model, tables = built(PAPER, dataset)

    def base_gradients(tables):
        states, tables, batch = first_batch(model, tables)

        def loss(space, params):
            rounds = model.learning.generate.run(params, tables, batch)
            rounds = {name: one._replace(plays=one.plays & (name == space)) for name, one in rounds.items()}
            return model.learning.updates[-1].loss(params, rounds, tables, batch).sum()

        gradients = (jax.grad(loss, 1)(space, params_of(states)) for space in ("item", "social"))
        return [own["base"]["params"]["embedding"] for own in gradients]

    assert model.learning.examples(tables) == len(dataset.train) and not model.scoring.serves_new_users
    for gradient in jax.jit(base_gradients)(tables):
        np.testing.assert_array_equal(np.flatnonzero(gradient.any(1)), np.unique(dataset.train.user[:64]))


def test_with_shared_tables_both_players_move_the_generators_vectors(dataset):
    model, tables = built(replace(PAPER, shared_tables=True), dataset)

    def losses(tables):
        states, tables, batch = first_batch(model, tables)
        params = params_of(states)
        rounds = model.learning.generate.run(params, tables, batch)
        scores = model.scoring.score((params, tables), everyone(tables).take(tables["history"].row_of(batch.index)))
        judged = jnp.take_along_axis(scores, rounds["item"].targets, 1)
        return states, judged, [update.loss(params, rounds, tables, batch) for update in model.learning.updates[-2:]]

    states, judged, (of_discriminator, of_generator) = jax.jit(losses)(tables)
    positive, candidate, negative = np.hsplit(np.asarray(judged), 3)
    assert set(states) == GENERATORS | {"base"}
    np.testing.assert_allclose(of_generator, -np.logaddexp(0, candidate - positive).mean(1), atol=1e-3)
    np.testing.assert_allclose(
        of_discriminator + of_generator, np.logaddexp(0, negative - candidate).mean(1), atol=1e-3
    )


def test_suggested_friends_are_judged_on_links_that_training_never_saw():
    trust = planted.trust()
    trust = pd.concat([trust, trust.set_axis(["friend", "user"], axis=1)[::2]]).drop_duplicates()
    config = model_config("mbsgan", "custom", {"data.test_links": 0.2, "model.adversarial_weight": 0})
    dataset = load_dataset(config.data, social=True, ratings=planted.ratings(), trust=trust)
    assert dataset.test_links.nnz == len(trust) // 5 == len(trust) - dataset.trust.nnz
    assert not (dataset.test_links * dataset.trust).nnz
    model = fit_dataset(config, dataset)
    report, shown, held = model.metrics["friends"], dataset.trust.toarray(), dataset.test_links.toarray()
    assert report["ndcg@20"] > 1.2 * report["common_neighbours"]["ndcg@20"] > report["most_trusted"]["ndcg@20"]
    assert "common neighbours" in summary(model.metrics)

    linked = np.maximum(shown, shown.T)
    scores = np.where(shown + np.eye(len(shown)), -1, linked @ linked + shown.sum(0) / 1000)
    hits = np.take_along_axis(held, np.argsort(-scores, kind="stable")[:, :10], 1).sum(1)
    recall = np.mean(hits[held.any(1)] / held.sum(1)[held.any(1)])
    assert report["common_neighbours"]["recall@10"] == pytest.approx(recall, abs=0.01)


def test_the_papers_recipe_needs_its_games(dataset):
    with pytest.raises(gan_recsys.InputError, match="adversarial_weight"):
        built(replace(PAPER, adversarial_weight=0.0), dataset)


def test_the_papers_recipe_learns():
    """It is too weak for communities. But all of these users draw on the same 12 items, and the rest are rare."""
    ratings = planted.ratings()
    liked = ratings.assign(item="i" + (ratings["item"].str[1:].astype(int) // 4 * 4).astype(str))
    settings = {"model.learning_rate": 3e-3, "model.sampling": "uniform", "train.batch_size": 128, "train.epochs": 10}
    settings |= {"data.test_fraction": 0, "data.validation_fraction": 0}
    model = gan_recsys.fit(
        pd.concat([liked, ratings[::8]]), "mbsgan_paper", trust=planted.trust(), preset="filmtrust", settings=settings
    )
    assert np.mean(planted.community(model.recommend(top_n=1)["item"]) == 0) > 0.8  # chance is 0.1


def test_friends_add_to_a_known_users_own(recommender):
    def scores(friends):
        lists = recommender.recommend(friends=pd.DataFrame({"user": "u1002", "friend": friends}), top_n=48)
        return lists.set_index("item")["score"].sort_index()

    stored = recommender.recommend("u1002", top_n=48).set_index("item")["score"].sort_index()
    np.testing.assert_allclose(scores(["u2", "u6"]), stored, atol=1e-4)  # those count once
    gain = scores([f"u{user}" for user in range(1, 40, 4)]) - stored
    assert gain[planted.community(gain.index) == 1].min() > gain[planted.community(gain.index) != 1].mean()


def test_recency_follows_a_user_whose_taste_has_moved():
    walks = planted.walks(10)
    moved = walks["item"].where(walks["time"] < 5, "i" + ((walks["item"].str[1:].astype(int) + 1) % 48).astype(str))
    settings = {"data.trust": "", "train.epochs": 8, "model.adversarial_weight": 0}
    run = gan_recsys.fit(walks.assign(item=moved), "mbsgan", settings=settings).run
    assert run.config.model.recency and run.progress.choice > 0
