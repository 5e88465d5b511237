"""EASE (Steck, WWW 2019): ridge regression of each item on all the others, in closed form.

With P = (XᵀX + λI)⁻¹, a history x scores x - xP / diag(P). With fewer users than items the same scores come from
K = (XXᵀ + λI)⁻¹, since λP = I - XᵀKX.
"""

import math
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array
from scipy import sparse

from common.baselines.capping import capped, with_tail
from common.data.dataset import Shape, TrainingData
from common.model.memory import memory_left, require_memory
from common.model.records import (
    Learning,
    Model,
    Query,
    Scoring,
    Tables,
    tables_alone,
)
from common.model.ridge import copies, item_weights, leverage, ridge_inverse, usual_l2
from common.model.rows import Rows, Weigh
from common.settings import auto, filled, setting

_MEMORY_SHARE = 0.7  # the rest is for the data, the scores and other programs


@dataclass(frozen=True)
class Settings:
    # The ridge penalty λ. Auto goes by the mean length of a history.
    l2: float = auto(float, at_least=0, search=(3.0, 10_000.0))
    # The side of the largest matrix to invert. With more users and more items than this, only this many of the most
    # popular items are modelled, and the others rank last, by popularity. Auto is as many as the memory holds.
    max_size: int = auto(int, at_least=1, memory=True)
    # In a history, an item weighs exp(this times its rating or count, standardised among that user's).
    rating_weight: float = setting(0.0, at_least=0, at_most=2, search=[0.0, 0.1, 0.25, 0.5], of_ratings=True)


def sized(settings: Settings, data: TrainingData) -> Settings:
    fits = math.isqrt(int(_MEMORY_SHARE * memory_left()) // (4 * copies()))
    size = min(data.shape.users, data.shape.items, fits)
    return filled(settings, l2=usual_l2(data.shape), max_size=size)


def variant(settings: Settings, shape: Shape) -> list[str]:
    cap = [] if shape.users <= settings.max_size else capped(settings.max_size, shape)
    return [*cap, "reads ratings"] if settings.rating_weight else cap


def build(settings: Settings, shape: Shape) -> Model:
    by_users = shape.users < shape.items and shape.users <= settings.max_size
    size = min(shape.users, shape.items, settings.max_size)

    def prepare(data: TrainingData) -> Tables:
        require_memory(copies() * 4 * size**2)
        return (
            _solve_users(data.positives, settings.l2)
            if by_users
            else _solve_items(data.positives[:, :size], settings.l2)
        )

    def weigh(ratings: Array) -> Array:
        return jnp.exp(settings.rating_weight * ratings) if settings.rating_weight else jnp.ones_like(ratings)

    score = partial(_score_by_users, settings.l2, weigh) if by_users else partial(_score_by_items, shape.items, weigh)
    return Model(Learning(prepare), Scoring(tables_alone, score, serves_new_users=True))


def _solve_items(positives: sparse.csr_array, l2: float) -> Tables:
    return {"item_weights": item_weights(positives, l2)}


def _score_by_items(items: int, weigh: Weigh, tables: Tables, query: Query) -> Array:
    weights = tables["item_weights"]
    return with_tail(query.history.left_of(len(weights)).dot(weights, weigh), items)


def _solve_users(positives: sparse.csr_array, l2: float) -> Tables:
    holders = positives.T.tocsr()
    inverse = ridge_inverse(holders, l2)
    return {"inverse": inverse, "holders": Rows.of(holders), "leverage": leverage(holders, inverse)}


def _score_by_users(l2: float, weigh: Weigh, tables: Tables, query: Query) -> Array:
    inverse, holders, leverage = tables["inverse"], tables["holders"], tables["leverage"]
    history = query.history.with_values(weigh(query.history.values)).dense(len(leverage))
    stored = tables["history"].take(query.user).binary().dense(len(leverage))
    # KXx [users, batch]. For a training user's own row it is a column of I - λK, which spares the large product.
    neighbours = jax.lax.cond(
        jnp.all(query.user < len(inverse)) & jnp.array_equal(history, stored),
        lambda: (jax.nn.one_hot(query.user, len(inverse)) - l2 * inverse[query.user]).T,
        lambda: inverse @ tables["history"].binary().dot(history.T),
    )
    return (holders.dot(neighbours).T - history * leverage) / (1 - leverage)
