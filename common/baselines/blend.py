"""Two models' scores, mixed with a weight that the validation rows choose."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from common.baselines.layers import unit
from common.data.dataset import TrainingData
from common.model.records import Model, Params, Query, Scoring, Tables

# The closed-form model's share. The first is the one in force while the other model trains.
SHARES = (0.0, 0.2, 0.35, 0.5, 0.65, 0.8, 1.0)
_FLOOR = 1e-30


def blend(trained: Model, closed_form: Model) -> Model:
    """Mixes a model whose scores are logits with a closed-form one whose scores estimate 0 or 1."""
    first, second = trained.scoring, closed_form.scoring

    def prepare(data: TrainingData) -> Tables:
        return trained.learning.prepare(data) | closed_form.learning.prepare(data)

    def freeze(params: Params, tables: Tables) -> tuple[Any, Any, Array]:
        return first.freeze(params, tables), second.freeze({}, tables), tables["choice"]

    def score(weights: tuple[Any, Any, Array], query: Query) -> Array:
        own, other, share = weights
        logits = first.score(own, query)

        def mixed() -> Array:
            return mix(logits, second.score(other, query), query.history.binary().dense(logits.shape[1]), share)

        return jax.lax.cond(share > 0, mixed, lambda: logits)

    return Model(
        trained.learning._replace(prepare=prepare),
        Scoring(freeze, score, first.serves_new_users and second.serves_new_users),
        trained.schedule._replace(choices=SHARES),
    )


def mix(logits: Array, estimates: Array, history: Array, share: Array) -> Array:
    """The logarithm [batch, items] of a weighted mean of two probabilities.

    Each is scaled to unit length over the items outside the history, so that a share means the same for every user.
    """
    logits = jnp.where(history > 0, jnp.finfo(logits.dtype).min, logits)
    first = unit(jnp.exp(logits - logits.max(1, keepdims=True)))
    second = unit(jnp.where(history > 0, 0, jnp.maximum(estimates, 0)))
    return jnp.log((1 - share) * first + share * second + _FLOOR)
