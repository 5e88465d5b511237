"""Two models' scores, mixed with a weight that the validation rows choose."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from scipy import sparse

from common.baselines.networks import unit
from common.training.model import Model, Params, Query, Tables

# The closed-form model's share. The first is the one in force while the other model trains.
SHARES = (0.0, 0.2, 0.35, 0.5, 0.65, 0.8, 1.0)
_FLOOR = 1e-30


def blend(trained: Model, closed_form: Model) -> Model:
    """Mixes a model whose scores are logits with a closed-form one whose scores estimate 0 or 1."""

    def prepare(positives: sparse.csr_array, trust: sparse.csr_array, seed: int) -> Tables:
        return trained.prepare(positives, trust, seed) | closed_form.prepare(positives, trust, seed)

    def freeze(params: Params, tables: Tables) -> Any:
        return trained.freeze(params, tables), closed_form.freeze({}, tables), tables["choice"]

    def score(weights: Any, query: Query) -> Array:
        own, other, share = weights
        logits = trained.score(own, query)

        def mixed() -> Array:
            return mix(logits, closed_form.score(other, query), query.history.binary().dense(logits.shape[1]), share)

        return jax.lax.cond(share > 0, mixed, lambda: logits)

    return trained._replace(
        prepare=prepare,
        freeze=freeze,
        score=score,
        choices=SHARES,
        serves_new_users=trained.serves_new_users and closed_form.serves_new_users,
        score_friends=None,
        rater=None,
    )


def mix(logits: Array, estimates: Array, history: Array, share: Array) -> Array:
    """The logarithm [batch, items] of a weighted mean of two probabilities.

    Each is scaled to unit length over the items outside the history, so that a share means the same for every user.
    """
    logits = jnp.where(history > 0, jnp.finfo(logits.dtype).min, logits)
    first = unit(jnp.exp(logits - logits.max(1, keepdims=True)))
    second = unit(jnp.where(history > 0, 0, jnp.maximum(estimates, 0)))
    return jnp.log((1 - share) * first + share * second + _FLOOR)
