"""The sparse and in-place paths, held to the plain formulas."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse

from common.model.pools import widening_pool
from common.model.rows import Rows
from mbsgan_jax.generators import ItemGenerator, ItemPaths
from mbsgan_jax.profile import Profile
from mbsgan_jax.settings import Settings
from mbsgan_jax.spaces import HEAD, make_spaces
from mbsgan_jax.tasks import Task, hide_trust

USERS, ITEMS, VECTORS = 60, HEAD + 200, HEAD + 50
SETTINGS = Settings(width=8, vectors=VECTORS)


@pytest.fixture(scope="module")
def world():
    rng = np.random.default_rng(0)
    positives = (rng.random((USERS, ITEMS)) < 0.1).astype(np.float32)
    trust = (rng.random((USERS, USERS)) < 0.6) * (1 - np.eye(USERS, dtype=np.float32))  # several chunks of links
    trust[0] = trust[:, 0] = 0
    tables = jax.device_put(
        make_spaces(SETTINGS, SimpleNamespace(positives=sparse.csr_array(positives), trust=sparse.csr_array(trust)))
    )
    shown = (positives * (rng.random(positives.shape) < 0.7))[:, :VECTORS]
    rows = Rows.of(sparse.csr_array(shown))
    degree = 1 + np.maximum(trust, trust.T).sum(1, keepdims=True)
    profile = Profile(jnp.arange(USERS), rows, (tables["neighbours"],), 1 + shown.sum(1, keepdims=True), degree)
    return positives, trust, shown, tables["item"], profile


def random_parameters(module, *arguments):
    rng, shapes = np.random.default_rng(1), jax.eval_shape(module.init, jax.random.key(0), *arguments)
    return jax.tree.map(lambda leaf: rng.normal(0, 0.03, leaf.shape).astype(np.float32), shapes)


def test_a_hidden_link_is_no_part_of_the_input(world):
    positives, trust = world[:2]
    data = SimpleNamespace(positives=sparse.csr_array(positives), trust=sparse.csr_array(trust))
    tables = jax.device_put(make_spaces(SETTINGS, data))
    hidden = hide_trust(tables, 0.3, jax.random.key(0))
    marks = hidden["trust_marks"].dense(USERS)[:, tables["social"]["rank"]]
    np.testing.assert_array_equal(np.abs(marks), trust)
    assert 0.25 < np.sum(marks < 0) / trust.sum() < 0.35
    np.testing.assert_array_equal(hidden["shown_neighbours"].dense(USERS), np.maximum(marks > 0, trust.T))


def test_neighbours_are_counted_as_the_dense_product_does(world):
    _, trust, _, space, profile = world
    neighbours = np.maximum(trust, trust.T)
    got, links = jax.jit(
        lambda profile, rows: (profile.add_neighbour_counts(rows, jnp.ones((USERS, ITEMS)), 2.0), rows.dense(ITEMS))
    )(profile, space["normalised"])
    np.testing.assert_allclose(
        got, 1 + 2 * neighbours @ links / np.sqrt(1 + neighbours.sum(1, keepdims=True)), rtol=1e-5
    )


def test_scoring_agrees_with_training_and_is_profileal_on_items_with_no_vector(world):
    *_, space, profile = world
    generator = ItemGenerator(SETTINGS, ITEMS)
    pool = widening_pool(np.full(20, 0.5), ITEMS, HEAD)
    target = pool.columns
    nothing = np.zeros((USERS, len(target)), bool)
    parameters = random_parameters(generator, profile, space)
    *_, everything = jax.jit(generator.apply)(parameters, profile, space)
    *_, sampled = jax.jit(generator.apply)(parameters, profile, space, Task(pool, nothing, nothing, 1.0))
    np.testing.assert_allclose(everything[:, target], sampled, atol=1e-4)
    assert (np.argsort(everything[1, VECTORS:]) != np.argsort(everything[2, VECTORS:])).any()


def test_co_ratings_of_hidden_items_count_only_other_users(world):
    positives, _, shown, space, profile = world
    parameters = jax.tree.map(np.zeros_like, random_parameters(ItemPaths(), profile, space, None))
    hidden = (positives[:, :HEAD] - shown[:, :HEAD]) > 0
    logits = jax.jit(ItemPaths().apply)(parameters, profile, space, hidden)
    overlap = (shown * space["source"]) @ positives[:, :VECTORS].T * space["user"] * (1 - np.eye(USERS))
    expected = 2 * np.log1p(5 * overlap @ positives[:, :HEAD] * space["target"] / np.sqrt(profile.size))
    np.testing.assert_allclose(logits[shown[:, :HEAD] == 0], expected[shown[:, :HEAD] == 0], atol=1e-4)
