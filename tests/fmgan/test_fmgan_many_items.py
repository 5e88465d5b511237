"""The form of `hidden_items` for a large catalogue."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from common.data.dataset import Shape
from common.model.records import Batch, Query
from common.model.rows import Rows
from common.training.step import params_of
from fmgan_jax import hidden_items
from fmgan_jax.model import build
from fmgan_jax.settings import Settings, sized_for_sets

USERS, ITEMS = 32, 300
HELD = np.random.default_rng(0).random((USERS, ITEMS)) < 0.05


def sized_model(shape, **settings):
    return build(sized_for_sets(Settings(objective="hidden_items", **settings), SimpleNamespace(shape=shape)), shape)


def test_over_many_pools_the_loss_is_that_over_all_items():
    learning, scoring, *_ = sized_model(Shape(USERS, ITEMS, HELD.sum(), 0), head=8, pool=24, hidden=8, dropout=0.0)
    key, user, tables = jax.random.key(0), np.arange(USERS), {"history": Rows.of(sparse.csr_array(HELD * 1.0))}
    tables["history"] = tables["history"].with_values(0 * tables["history"].values)
    params = jax.tree.map(lambda weights: 10 * weights, params_of(jax.jit(learning.init)(key, tables)))
    tables |= jax.jit(learning.begin_epoch)(params, tables, key)

    def loss(pool_key):
        batch = Batch(user, jax.random.split(key, USERS), pool_key, jnp.int32(0))
        return learning.generate.run(params, tables, batch).reconstruction_loss

    pooled = jax.jit(lambda keys: jax.lax.map(loss, keys))(jax.random.split(key, 400)).mean(0)
    marks = tables["marks"].matrix(ITEMS).toarray()
    shown, hidden = Rows.of(sparse.csr_array(marks > 0)), marks < 0
    logits = jax.jit(scoring.score)(params["generator"], Query(user, shown.with_values(0 * shown.values), shown))
    offset = np.log(np.maximum(hidden.sum(1, keepdims=True), 1) / ITEMS)
    whole = hidden_items.logistic_loss(logits + offset, 1.0 * hidden, marks > 0)
    np.testing.assert_allclose(pooled, whole + hidden.sum(1) ** 0.5 * offset[:, 0], rtol=0.05, atol=0.2)


def test_more_users_make_larger_steps_over_a_large_catalogue_and_not_more():
    def steps(users, items):
        return -(-users // sized_model(Shape(users, items, 20 * users, 0)).schedule.batch_size)

    assert steps(10_000, 50_000) == steps(100_000, 50_000) < steps(100_000, 1000)
