"""The one ranking path, behind every metric and every list."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from common.data.ragged import gather
from common.errors import DivergedError
from common.model.records import Query
from common.model.rows import Rows
from common.model.top_k import top_k

_FEW = 16  # users, who make a small request
_WIDE = 50_000  # columns, above which a smaller batch of scores stays in the processor's cache
_USERS_IN_A_CALL = 8192  # to the device, which reuses one score buffer for all their batches
_PLACES_IN_A_CALL = 2**22  # very long lists mean fewer users
_SMALLEST_PADDING, _PADDING_STEP = 4096, 16  # few sizes of request mean few compilations
_SHORTEST, _LENGTH_STEP = 20, 5  # likewise, lists are found at a length of 20, 100, 500 and so on, and then cut
_KEPT = 12  # scoring functions and audiences whose compiled programs are kept; older ones are freed

Score = Callable[[Any, Query], Array]


class Audience(NamedTuple):
    """The users who can be ranked for, one to a row."""

    query: Query
    barred: Rows  # columns never to return

    def subset(self, rows: np.ndarray) -> "Audience":
        """Copies of some rows, on the host, padded so that requests of like size share one compiled program."""

        def copy(whole: Any) -> Any:
            if not isinstance(whole, Rows):
                return _padded(np.asarray(whole)[rows])
            start, length, columns, values = map(np.asarray, whole)
            length = length[rows]
            begin, entries = np.cumsum(length, dtype=np.int32) - length, gather(start[rows], length)
            return Rows(_padded(begin), _padded(length), _padded(columns[entries]), _padded(values[entries]))

        return jax.tree.map(copy, self, is_leaf=lambda part: isinstance(part, Rows))


def _padded(array: np.ndarray) -> Any:
    size = _SMALLEST_PADDING
    while size < len(array):
        size *= _PADDING_STEP
    padded = np.zeros(size, array.dtype)
    padded[: len(array)] = array
    return padded


class Lists(NamedTuple):
    """Best first, ties going to the lower code. Where too few columns are eligible, the rest are -1 and -inf."""

    columns: np.ndarray  # int32 [users, n]
    scores: np.ndarray  # float32 [users, n]


def rank(
    score: Score,
    weights: Any,
    width: int,
    audience: Audience,
    rows: np.ndarray,
    n: int,
    offset: np.ndarray | None = None,
) -> Lists:
    """The top `n` of all `width` columns for the given rows of the audience.

    `offset` [columns] is added to every user's scores, and -inf in it rules a column out.
    """
    if len(rows) <= _FEW:  # a model may pass over every stored entry, which is too much work for so few users
        audience, rows = audience.subset(rows), np.arange(len(rows))
    length = _SHORTEST
    while length < min(n, width):
        length *= _LENGTH_STEP
    length = min(length, width)
    shape = _call_shape(len(rows), width, length)
    size = shape[0] * shape[1]
    results, compiled = [], _compiled(score, width, len(audience.query.user))
    for first in range(0, max(len(rows), 1), size):
        index = np.zeros(size, np.int32)
        count = len(rows[first : first + size])
        index[:count] = rows[first : first + size]
        found = compiled(length, weights, audience, offset, index.reshape(shape), -(-count // shape[1]))
        results.append([np.asarray(part)[:count, :n].copy() for part in found])
    columns, scores = (np.concatenate(parts) for parts in zip(*results, strict=True))
    if not (scores < np.inf).all():
        raise DivergedError("The model gives scores that are not finite.")
    return Lists(np.where(scores > -np.inf, columns, -1), scores)


def _call_shape(users: int, width: int, n: int) -> tuple[int, int]:
    """(batches, users in a batch). Three shapes serve any number of users, so requests seldom compile anew."""
    if users <= _FEW:
        return 1, 1 if users == 1 else _FEW
    batch = 64 if width > _WIDE else 256
    return max(min(_USERS_IN_A_CALL, _PLACES_IN_A_CALL // n) // batch, 1), batch


@lru_cache(maxsize=_KEPT)
def _compiled(score: Score, width: int, users: int) -> Any:
    """The sizes are part of the key, since a function such as the most-popular list's serves every run."""
    return jax.jit(partial(_rank, score), static_argnums=0)


def _rank(
    score: Score, n: int, weights: Any, audience: Audience, offset: Array | None, index: Array, batches: Array
) -> tuple[Array, Array]:
    @jax.jit  # traced once, for both its shapes and the loop
    def rank_batch(rows: Array) -> tuple[Array, Array]:
        query = audience.query.take(rows)
        with jax.default_matmul_precision("highest"):
            scores = score(weights, query)
        scores = scores if offset is None else scores + offset
        return top_k(audience.barred.take(rows).ruled_out(scores), n)

    def fill(number: Array, lists: tuple[Array, Array]) -> tuple[Array, Array]:
        return jax.tree.map(lambda whole, part: whole.at[number].set(part), lists, rank_batch(index[number]))

    empty = jax.tree.map(
        lambda part: jnp.zeros((len(index), *part.shape), part.dtype), jax.eval_shape(rank_batch, index[0])
    )
    columns, scores = jax.lax.fori_loop(0, batches, fill, empty)
    return columns.reshape(index.size, -1), scores.reshape(index.size, -1)
