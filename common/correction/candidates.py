"""The items that the discriminator judges for a user, and what it is told about each.

They do not depend on the request. So an item's score is the same under any length of list, allow list or deny list.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from common.correction import evidence
from common.model.records import Query, Tables
from common.model.top_k import top_k

FROM_GENERATOR = 100
# How many more each source adds, of those that the data has.
_FROM_SOURCES = {"together": 40, "direct": 20, "after recent": 20, "trend 1": 20, "own 1": 40, "friends": 10}
_FAINT = 0.03  # one chance link weighs about this. Evidence is read on a scale that is logarithmic above it.
_TINY = 1e-12


class Candidates(NamedTuple):
    """The generator's come first, best first."""

    items: Array  # int32 [batch, candidates]; the item count fills a place that no item is left for
    logits: Array  # [batch, candidates]: the generator's, or -inf in such a place
    features: Array  # [batch, candidates, features]


def candidates(tables: Tables, logits: Array, query: Query, repeats: bool) -> Candidates:
    """From the generator's `logits` [batch, items] and the evidence's tables."""
    votes, (batch, width) = evidence.votes(tables, query), logits.shape
    # The catalogue has an item with no training row only because a held-out row names it, which must not show.
    closed = jnp.broadcast_to(jnp.where(tables["degree"] > 0, 0, -jnp.inf), logits.shape)
    closed = closed if repeats else query.history.ruled_out(closed)
    picks = []
    sources = [
        (jnp.where(votes[name] > 0, votes[name], -jnp.inf), count)
        for name, count in _FROM_SOURCES.items()
        if name in votes
    ]
    for scores, count in [(logits, FROM_GENERATOR), *sources]:
        best, values = top_k(scores + closed, min(count, width))
        picks.append(jnp.where(values > -jnp.inf, best, width))
        closed = closed.at[jnp.arange(batch)[:, None], picks[-1]].set(-jnp.inf, mode="drop")
    items = jnp.hstack(picks)
    is_real, safe = items < width, jnp.minimum(items, width - 1)

    def mean(values: Array) -> Array:
        return jnp.where(is_real, values, 0).sum(-1, keepdims=True) / jnp.maximum(is_real.sum(1, keepdims=True), 1)

    own = jnp.take_along_axis(logits, safe, 1)
    below = jnp.where(is_real, own[:, :1] - own, 0)
    rank = jnp.minimum(jnp.arange(items.shape[1]), FROM_GENERATOR)
    signals = jnp.stack(
        [jnp.take_along_axis(dense, safe, 1) for dense in votes.values()] + evidence.in_spectrum(tables, query, safe)
    )
    typical = mean(jnp.abs(signals)) + _TINY
    features = [
        below,
        below / (mean(below) + _TINY),
        jnp.log1p(rank),
        jnp.log1p(query.history.length)[:, None],
        *evidence.of_items(tables, safe),
        *jnp.arcsinh(signals / typical),
        *jnp.arcsinh(signals / _FAINT),
    ]
    features = jnp.stack(jnp.broadcast_arrays(*features), axis=2)
    return Candidates(items, jnp.where(is_real, own, -jnp.inf), jnp.where(is_real[:, :, None], features, 0))
