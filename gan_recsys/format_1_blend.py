"""How a blend that release 0.1.0 stored scores: by a mix of its partner's chances and EASE's scores."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from common.baselines import ease
from common.baselines.layers import unit
from common.data.dataset import Shape
from common.model.records import Learning, Model, Params, Query, Scoring, Tables
from gan_recsys import blend
from gan_recsys.blend import Settings

_FLOOR = 1e-30


def build(settings: Settings, shape: Shape) -> Model:
    first = blend.build(settings, shape).scoring
    second = ease.build(ease.Settings(settings.l2, settings.max_size), shape).scoring

    def freeze(params: Params, tables: Tables) -> tuple[Any, Any, Array]:
        return first.freeze(params, tables), second.freeze({}, tables), tables["choice"]

    def score(weights: tuple[Any, Any, Array], query: Query) -> Array:
        own, other, share = weights
        logits = first.score(own, query)

        def mixed() -> Array:
            return mix(logits, second.score(other, query), query.history.binary().dense(logits.shape[1]), share)

        return jax.lax.cond(share > 0, mixed, lambda: logits)

    return Model(Learning(), Scoring(freeze, score, serves_new_users=True))


def mix(logits: Array, estimates: Array, history: Array, share: Array) -> Array:
    """The logarithm [batch, items] of a weighted mean of two probabilities.

    Each is scaled to unit length over the items outside the history, so that a share means the same for every user.
    """
    logits = jnp.where(history > 0, jnp.finfo(logits.dtype).min, logits)
    first = unit(jnp.exp(logits - logits.max(1, keepdims=True)))
    second = unit(jnp.where(history > 0, 0, jnp.maximum(estimates, 0)))
    return jnp.log((1 - share) * first + share * second + _FLOOR)
