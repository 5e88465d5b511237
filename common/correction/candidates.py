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
_FROM_SOURCES = {"together": 40, "direct": 20, "far": 20, "after recent": 20, "trend 1": 20, "own 1": 40, "friends": 10}
_FAINT = 0.03  # one chance link weighs about this. Evidence is read on a scale that is logarithmic above it.
_TINY = 1e-12


class Candidates(NamedTuple):
    """The generator's come first, best first."""

    items: Array  # int32 [batch, candidates]; the item count fills a place that no item is left for
    logits: Array  # [batch, candidates]: the generator's, or -inf in such a place
    features: Array  # [batch, candidates, features]


def candidates(tables: Tables, logits: Array, query: Query, repeats: bool) -> Candidates:
    """From the generator's `logits` [batch, items] and the evidence's tables."""
    votes = evidence.votes(tables, query)
    # The catalogue has an item with no training row only because a held-out row names it, which must not show.
    closed = jnp.broadcast_to(jnp.where(tables["degree"] > 0, 0, -jnp.inf), logits.shape)
    items = _propose(logits, votes, closed if repeats else query.history.ruled_out(closed))
    is_item, inside = items < logits.shape[1], jnp.minimum(items, logits.shape[1] - 1)

    def relative(values: Array) -> Array:
        """To their mean size among a user's candidates."""
        total = jnp.where(is_item, jnp.abs(values), 0).sum(-1, keepdims=True)
        return values / (total / jnp.maximum(is_item.sum(1, keepdims=True), 1) + _TINY)

    own, *voted = (jnp.take_along_axis(dense, inside, 1) for dense in (logits, *votes.values()))
    below_best = jnp.where(is_item, own[:, :1] - own, 0)
    signals = jnp.stack(voted + evidence.in_spectrum(tables, query, inside))
    features = jnp.broadcast_arrays(
        below_best,
        relative(below_best),
        jnp.log1p(jnp.minimum(jnp.arange(items.shape[1]), FROM_GENERATOR)),  # the generator's rank
        jnp.log1p(query.history.length)[:, None],
        *evidence.of_items(tables, inside),
        *jnp.arcsinh(relative(signals)),
        *jnp.arcsinh(signals / _FAINT),
    )
    return Candidates(
        items, jnp.where(is_item, own, -jnp.inf), jnp.where(is_item[..., None], jnp.stack(features, 2), 0)
    )


def _propose(logits: Array, votes: dict[str, Array], closed: Array) -> Array:
    """The generator and then each source take their best of the items left. `closed` is -inf for the others, else 0."""
    (batch, width), picks = logits.shape, []
    turns = [(logits, FROM_GENERATOR)]
    turns += [
        (jnp.where(votes[name] > 0, votes[name], -jnp.inf), n) for name, n in _FROM_SOURCES.items() if name in votes
    ]
    for scores, count in turns:
        best, values = top_k(scores + closed, min(count, width))
        picks.append(jnp.where(values > -jnp.inf, best, width))
        closed = closed.at[jnp.arange(batch)[:, None], picks[-1]].set(-jnp.inf, mode="drop")
    return jnp.hstack(picks)
