"""FISM (Kabbur, Ning and Karypis, KDD 2013): item-to-item weights, as the product of two tables of item vectors."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from common.baselines import factors
from common.baselines.factors import Factorisation, Factors, factors_in
from common.data.dataset import Shape
from common.model.optimiser import adamw, train_states
from common.model.pools import Pool, even_pool
from common.model.records import (
    Batch,
    ItemVectors,
    Learning,
    Model,
    Params,
    Query,
    States,
    Tables,
    Update,
    Vectors,
    by_vectors,
)
from common.model.rows import Rows
from common.settings import setting


@dataclass(frozen=True)
class Settings:
    # The length of an item's two vectors.
    factors: int = setting(64, at_least=1, search=[32, 64, 128], memory=True)
    # A history's vectors are summed and divided by their number to this power.
    alpha: float = setting(0.5, at_least=0, at_most=1, search=(0.0, 1.0))
    # The weight of a cell that is not a positive, against 1 for a positive.
    zero_weight: float = setting(0.25, above=0, search=(0.03, 1.0))
    # Adam's step size.
    learning_rate: float = setting(0.01, above=0)
    # The penalty on both tables, against the squared error summed over all users.
    l2: float = setting(5.0, at_least=0, search=(0.5, 50.0))
    # The most items that one step scores.
    pool: int = setting(4096, at_least=2)


def build(settings: Settings, shape: Shape) -> Model:
    def init(key: Array, tables: Tables) -> States:
        # The "users" of this factorisation are the items of a history.
        variables = Factorisation(shape.items, shape.items, settings.factors).init(key)
        return train_states(adamw(settings.learning_rate), factors=variables)

    def loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
        own, history = factors_in(params["factors"]), tables["history"].take(batch.index)
        pool = even_pool(batch.shared_key, shape.items, settings.pool)
        marks, scores = held_out_scores(own, history, pool, settings.alpha)
        error = jnp.sum(jnp.where(marks > 0, 1, settings.zero_weight) * (scores - marks) ** 2, 1)
        return error + settings.l2 / shape.users * (jnp.sum(own.users**2) + jnp.sum(own.items[pool.columns] ** 2))

    def profile(own: Factors, query: Query) -> Array:
        return query.history.binary().dot(own.users) * _scale(query.history.length, settings.alpha)

    vectors = Vectors(profile, lambda own: ItemVectors(own.items, own.bias))
    return Model(
        Learning(init=init, updates=(Update("squared_error", ("factors",), loss),)),
        by_vectors(lambda params, tables: factors_in(params["factors"]), vectors, serves_new_users=True),
        factors.schedule_by_users(shape, epochs=40),
    )


def held_out_scores(own: Factors, history: Rows, pool: Pool, alpha: float) -> tuple[Array, Array]:
    """The history's marks and the scores, both [batch, pool]. No item of a history takes part in its own score."""
    marks, targets = pool.marks(history), own.items[pool.columns]
    total = history.binary().dot(own.users) @ targets.T
    others = total - jnp.sum(own.users[pool.columns] * targets, 1)
    scaled = jnp.where(marks > 0, others * _scale(history.length - 1, alpha), total * _scale(history.length, alpha))
    return marks, scaled + own.bias[pool.columns]


def _scale(length: Array, alpha: float) -> Array:
    return jnp.maximum(length, 1.0)[:, None] ** -alpha
