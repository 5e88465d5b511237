"""Pools of sampled items, so that the cost of a step does not grow with the catalogue.

Codes run from the most to the least popular. A pool holds the first ones, its head, and one from each band of the rest.
The draw does not depend on the user: where it thins positives and negatives alike, a likelihood needs no correction.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from common.model.rows import Rows


class Pool(NamedTuple):
    """The columns that stand for all of them during one step."""

    columns: Array  # int32 [size], ascending
    place: Array  # int32 [width]: where each column is in the pool, or the pool's size
    log_band: Array  # [size]: the logarithm of how many columns each stands for

    def values(self, rows: Rows) -> Array:
        """[rows, size]: each row's values in the pool's columns."""
        return rows.dense(len(self.columns), self.place)

    def marks(self, rows: Rows) -> Array:
        """[rows, size]: 1 where a row stores the column."""
        return self.values(rows.binary())


def even_pool(key: Array, width: int, size: int) -> Pool:
    """All `width` columns if they fit. If not, the head fills half the pool and the others have one chance."""
    head = width if width <= size else size // 2
    return _draw(np.linspace(head, width, size - head + 1), jax.random.uniform(key, (size - head,)))


def widening_pool(uniform: Array, width: int, head: int) -> Pool:
    """The head and one column for each of `uniform`, whose chance falls with its rank."""
    return _draw(np.geomspace(min(head, width), width, len(uniform) + 1), uniform)


def _draw(edges: np.ndarray, uniform: Array) -> Pool:
    edges = np.unique(edges.round().astype(np.int32))
    drawn = edges[:-1] + (uniform[: len(edges) - 1] * np.diff(edges)).astype(jnp.int32)
    columns = jnp.concatenate([jnp.arange(edges[0]), drawn])
    place = jnp.full(edges[-1], len(columns)).at[columns].set(jnp.arange(len(columns)))
    return Pool(columns, place, jnp.asarray(np.pad(np.log(np.diff(edges)), (edges[0], 0)), jnp.float32))
