"""The discriminator that tells real events from the generator's candidates.

At its best its logit is log(p_real / p_generator), so the sum of both logits ranks by p_real. Users fall into folds,
and it has one head for each, which never learns from that fold's events. Lists use the mean of the heads. Validation
figures use each user's own head, so they come from rows that it was not fitted to.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn
from jax import Array

from common.correction.candidates import FROM_GENERATOR, Candidates, candidates
from common.model.optimiser import train_states
from common.model.records import Batch, Learning, Params, Query, States, Tables, Update

FOLDS = 3
STEPS, BATCH_SIZE = 400, 128
_UNITS = 16  # of a head
_RATE = 0.02
_PRIOR = 5.0  # an L2 penalty for the whole of the examples, so that the fewer they are, the less it corrects
_ANCHORS = 20  # the generator's last candidates
NEVER = -1e9  # a logit whose exponential is 0, and which unlike -inf leaves a finite gradient


class Discriminator(nn.Module):
    """Each head is a linear term plus a few tanh units. It starts at 0, where the generator's ranking stands."""

    @nn.compact
    def __call__(self, features: Array) -> Array:
        """Standardised features [..., features] -> logits [..., folds]."""
        hidden = nn.tanh(nn.Dense(FOLDS * _UNITS)(features))
        outputs = self.param("outputs", nn.initializers.zeros, (FOLDS * _UNITS, 1))
        linear = nn.Dense(FOLDS, use_bias=False, kernel_init=nn.initializers.zeros)(features)
        return linear + hidden @ (outputs * jnp.eye(FOLDS).repeat(_UNITS, axis=0))


def fold_of(user: Array) -> Array:
    """[batch, folds], with 1 in each user's fold."""
    return jax.nn.one_hot(user % FOLDS, FOLDS)


def _judge(variables: Params, scales: Tables, features: Array) -> Any:
    return Discriminator().apply(variables, (features - scales["mean"]) / scales["deviation"])


def _init(key: Array, tables: Tables) -> States:
    optimiser = optax.adam(optax.cosine_decay_schedule(_RATE, STEPS))
    return train_states(optimiser, discriminator=Discriminator().init(key, tables["scales"]["mean"]))


def _loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
    """The cross-entropy of the real events under a softmax of both logits, over a user's candidates."""
    row = batch.index % tables["count"]
    own, real = tables["logits"][row, :, None] / tables["scales"]["unit"], tables["real"][row, :, None]
    both = jnp.maximum(own, NEVER) + _judge(params["discriminator"], tables["scales"], tables["features"][row])
    losses = -jnp.sum(real * jax.nn.log_softmax(both, axis=1), axis=1)
    prior = _PRIOR * sum(jnp.sum(weights**2) for weights in jax.tree.leaves(params)) / tables["count"]
    return jnp.sum(losses * (1 - fold_of(tables["user"][row])), axis=1) + prior


LEARNING = Learning(
    init=_init, updates=(Update("correction", ("discriminator",), _loss),), examples=lambda tables: STEPS * BATCH_SIZE
)


def corrections(fitted: Tables, found: Candidates, user: Array) -> Array:
    """The discriminator's logits [batch, candidates], in the generator's unit.

    A softmax leaves their level open. It is 0 at the generator's last candidates, as for the items that follow those.
    """
    heads = jnp.where(fitted["held_out"], fold_of(user), 1 / FOLDS)
    logits = jnp.sum(_judge(fitted["variables"], fitted["scales"], found.features) * heads[:, None], axis=2)
    place, last = jnp.arange(logits.shape[1]), (found.logits[:, :FROM_GENERATOR] > -jnp.inf).sum(1, keepdims=True)
    anchors = (last - _ANCHORS <= place) & (place < last)
    level = jnp.sum(logits * anchors, axis=1, keepdims=True) / jnp.maximum(anchors.sum(1, keepdims=True), 1)
    return fitted["scales"]["unit"] * (logits - level)


@lru_cache(maxsize=4)  # the same function keeps its compiled programs
def corrected(score: Callable[[Any, Query], Array], repeats: bool) -> Callable[[tuple[Any, Tables], Query], Array]:
    """A generator's scores plus the discriminator's. The weights are the generator's and a `Scorer`'s correction."""

    def both(weights: tuple[Any, Tables], query: Query) -> Array:
        (own, correction), rows = weights, jnp.arange(len(query.user))[:, None]
        logits = score(own, query)
        found = candidates(correction["evidence"], logits, query, repeats)
        return logits.at[rows, found.items].add(
            corrections(correction["discriminator"], found, query.user), mode="drop"
        )

    return both
