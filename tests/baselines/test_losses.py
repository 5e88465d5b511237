"""What the trained baselines sample and minimise, against plain formulas."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import planted
import pytest
from scipy import sparse, special

import gan_recsys
from common.baselines import daso, diffnetpp, fism, layers, lightgcn, multvae, pairs, policy_game, row_game
from common.baselines.factors import Factors
from common.data.dataset import Shape
from common.model.pools import even_pool
from common.model.records import Batch
from common.model.rows import Rows

rng = np.random.default_rng(0)
X = (rng.random((6, 9)) < 0.4).astype(np.float32)
X[0], X[1] = 0, np.eye(9)[2]
HISTORY = Rows.of(sparse.csr_array(X))
DATA = SimpleNamespace(positives=sparse.csr_array(X))


def batch_of(index):
    return Batch(jnp.asarray(index), jax.random.split(jax.random.key(0), len(index)), jax.random.key(1), jnp.int32(0))


def test_an_epoch_of_pairs_holds_each_positive_once_with_a_negative_of_that_user():
    count = int(X.sum())
    model = pairs.learning(pairs.Settings(), Shape(*X.shape, count + 5, 0))  # five more are held out
    tables = model.prepare(DATA) | {"history": HISTORY}
    users, items, valid = jax.device_get(jax.jit(pairs.draw)(tables, batch_of(np.arange(model.examples(tables)))))
    np.testing.assert_array_equal((users[:count], items[:count, 0]), X.nonzero())
    np.testing.assert_array_equal(valid, np.append(X[users[:count], items[:count, 1]] == 0, [False] * 5))


@pytest.mark.parametrize("power", [0.0, 0.5, 1.0])
def test_negatives_follow_the_power_of_popularity_that_ranking_adds_back(power):
    model = pairs.learning(pairs.Settings(popularity_power=power), Shape(*X.shape, 10_000, 0))
    tables, chance = model.prepare(DATA), np.maximum(X.sum(0), 1) ** power
    np.testing.assert_allclose(
        np.bincount(tables["negatives"]) / len(tables["negatives"]), chance / chance.sum(), atol=1e-3
    )
    np.testing.assert_allclose(
        np.exp(pairs.scoring(lambda *given: Factors(0, 0, 0)).freeze({}, tables).bias), chance, rtol=1e-5
    )


def test_a_pool_keeps_the_popular_items_and_samples_the_others_evenly():
    pools = jax.jit(jax.vmap(lambda key: even_pool(key, 23, 8)))(jax.random.split(jax.random.key(0), 4000))
    columns, place, log_band = jax.device_get(pools)
    assert (np.take_along_axis(place, columns, 1) == np.arange(8)).all() and ((place < 8).sum(1) == 8).all()
    np.testing.assert_allclose((place < 8).mean(0), [1] * 4 + [4 / 19] * 19, atol=0.06)
    np.testing.assert_allclose(np.bincount(columns.ravel(), np.exp(log_band).ravel()) / 4000, 1, atol=0.1)


def test_fism_leaves_the_target_out_of_its_own_history():
    own = {"users": rng.normal(size=(9, 3)), "items": rng.normal(size=(9, 3)), "bias": rng.normal(size=9)}
    pool = even_pool(jax.random.key(0), 9, 6)
    marks, scores = jax.jit(fism.held_out_scores)(Factors(**own), HISTORY, pool, 0.7)
    np.testing.assert_array_equal(marks, X[:, pool.columns])
    for user, row in enumerate(X):
        for place, item in enumerate(pool.columns.tolist()):
            others = [j for j in np.flatnonzero(row) if j != item]
            expected = own["bias"][item] + own["users"][others].sum(0) @ own["items"][item] / max(len(others), 1) ** 0.7
            assert np.asarray(scores)[user, place] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("zr_share", "pm_share"), [(0.7, 0.0), (0.0, 0.4), (0.5, 0.5)], ids=["zr", "pm", "zp"])
def test_cfgans_masks_keep_the_positives_and_sample_the_zeros_independently(zr_share, pm_share):
    real, batch = (rng.random((40, 500)) < 0.2).astype(np.float32), batch_of(np.arange(40))

    def zero_error(logits):
        generated = row_game.masked(logits, real, batch, zr_share, pm_share)
        return generated.zero_error.sum(), generated.fake

    pulled, fake = jax.device_get(jax.jit(jax.grad(zero_error, has_aux=True))(np.full(real.shape, row_game._OFFSET)))
    assert (fake[real > 0] == 0.5).all() and not pulled[real > 0].any()
    in_zr, in_pm = pulled[real == 0] == 0.25, fake[real == 0] == 0.5
    shares = [in_zr.mean(), in_pm.mean(), (in_zr & in_pm).mean()]
    np.testing.assert_allclose(shares, [zr_share, pm_share, zr_share * pm_share], atol=0.02)


def test_the_policy_losss_gradient_is_the_mean_policy_gradient():
    logits, rewards = rng.normal(size=(2, 1, 5))
    gradient = jax.jit(jax.grad(lambda logits: policy_game.policy_loss(rewards, logits, np.eye(1, 5))[0]))(logits)
    policy = special.softmax(logits[0])
    expected = -sum(policy[pick] * rewards[0, pick] * (np.eye(5)[pick] - policy) for pick in range(5))
    np.testing.assert_allclose(gradient[0], expected, atol=1e-6)


def test_pre_training_is_bpr_against_an_even_draw():
    logits, uniform = rng.normal(size=X.shape), (np.arange(9) + 0.5) / 9
    total = sum(policy_game.pairwise_loss(logits, X, np.full((6, 1), share)) for share in uniform)
    each_pair = np.logaddexp(0, logits[:, None] - logits[:, :, None]) * X[:, :, None] * (1 - X[:, None])
    np.testing.assert_allclose(total, each_pair.sum((1, 2)), atol=1e-5)


def test_lightgcn_averages_the_powers_of_the_normalised_graph():
    start = Factors(rng.normal(size=(6, 3)), rng.normal(size=(9, 3)), np.ones(9))
    graph = np.block([[np.zeros((6, 6)), X], [X.T, np.zeros((9, 9))]])
    graph /= np.sqrt(np.outer(*[np.maximum(graph.sum(1), 1)] * 2))
    expected = sum(np.linalg.matrix_power(graph, hop) for hop in range(4)) / 4 @ np.vstack(start[:2])
    final = jax.jit(lightgcn.spread, static_argnums=2)(start, layers.interaction_graph(DATA), 3)
    np.testing.assert_allclose(np.vstack(final[:2]), expected, atol=1e-5)
    assert not final.bias.any()


def test_multvaes_divergence_is_that_of_its_code_from_a_standard_normal():
    network, scale = multvae.Autoencoder(multvae.Settings(hidden=5, factors=2), 9), np.full((6, 1), 0.5)
    own = network.init(jax.random.key(0), HISTORY, scale)["params"]
    mean, log_variance = np.hsplit(np.tanh(scale * X @ own["SparseDense_0"]["kernel"]) @ own["Dense_0"]["kernel"], 2)
    noise = rng.normal(size=(40_000, 6, 2))
    code = mean + noise * np.exp(log_variance / 2)
    sampled = np.mean(code**2 - noise**2 - log_variance, 0).sum(1) / 2
    np.testing.assert_allclose(network.apply({"params": own}, HISTORY, scale)[1], sampled, atol=0.02)


def test_gumbel_draws_follow_the_prior_times_the_softmax():
    logits, prior = np.log([1.0, 2.0, 5.0, 1.0]), np.array([0.5, 0.25, 0.0, 0.25])
    draws = np.asarray(jax.jit(layers.gumbel_softmax)(logits, prior, rng.random((20_000, 4)), 0.05))
    np.testing.assert_allclose(draws.mean(0), [0.4, 0.4, 0, 0.2], atol=0.015)


def test_diffnetpps_attention_is_a_softmax_over_each_nodes_neighbours():
    vectors, logits = rng.normal(size=(9, 3)), rng.normal(size=9)
    means = np.asarray(jax.jit(diffnetpp.weighted_mean)(HISTORY, vectors, np.exp(logits)[:, None]))
    np.testing.assert_allclose(means[1:], special.softmax(np.where(X[1:], logits, -np.inf), 1) @ vectors, atol=1e-5)
    assert not means[0].any()


def test_irgans_reward_alone_teaches_its_generator():
    """By default, pre-training would recover the pattern whatever the reward said."""
    settings = {"model.warm_up": 0, "model.decay": 0.5, "data.validation_fraction": 0}
    lists = gan_recsys.fit(planted.ratings(), "irgan", settings=settings).recommend(top_n=1)
    assert np.mean(planted.community(lists["user"]) == planted.community(lists["item"])) > 0.6  # chance is 0.1


def test_dasos_reward_raises_what_its_discriminator_favours():
    learning = daso.build(daso.Settings(factors=2, warm_up=0, likelihood_weight=0.0), Shape(3, 3, 3, 3)).learning
    params = {name: state.params for name, state in learning.init(jax.random.key(0), {}).items()}
    params["discriminator"]["params"]["history"]["bias"] = jnp.array([0.0, 5.0, 0.0])

    def loss(logits):
        generated = {"history": (jnp.arange(3), logits, jnp.eye(1, 3))}
        return learning.updates[1].loss(params, generated, {}, batch_of([0]))[0]

    np.testing.assert_array_equal(jax.jit(jax.grad(loss))(jnp.zeros((1, 3))) < 0, [[False, True, False]])
