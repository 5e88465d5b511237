"""Two ways to bound the work on a large catalogue. Both rest on item codes running from most to least popular."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from common.data.rows import Rows


def with_tail(scores: Array, items: int) -> Array:
    """Widens the scores [batch, head] of the most popular items. The others tie for last, so popularity orders them."""
    last = scores.min(1, keepdims=True)
    return jnp.hstack([scores, jnp.broadcast_to(last, (len(scores), items - scores.shape[1]))])


class Pool(NamedTuple):
    """The columns that stand for all of them during one step."""

    columns: Array  # int32 [size], distinct
    place: Array  # int32 [width]: where each column is in the pool, or the pool's size

    def marks(self, rows: Rows) -> Array:
        """[rows, size]: 1 where a row stores the column."""
        return rows.binary().dense(len(self.columns), self.place)


def draw_pool(key: Array, width: int, size: int) -> Pool:
    """All `width` columns if they fit. If not, the first ones fill half the pool and an even sample the other half."""
    columns = jnp.arange(min(width, size))
    if width > size:
        head = size // 2
        spread = jnp.array([place * (width - head) // (size - head) for place in range(size - head)])
        columns = columns.at[head:].set(head + (spread + jax.random.randint(key, (), 0, width - head)) % (width - head))
    return Pool(columns, jnp.full(width, len(columns)).at[columns].set(jnp.arange(len(columns))))
