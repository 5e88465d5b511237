"""The best columns of each row."""

import jax
import jax.numpy as jnp
from jax import Array

_BLOCK = 64  # columns that share a maximum


def top_k(scores: Array, k: int) -> tuple[Array, Array]:
    """The columns and values of `lax.top_k`, found in the k blocks of columns with the highest maxima.

    Taking maxima runs at the speed of memory, and selection is many times slower.
    """
    height, width = scores.shape
    if width <= 2 * k * _BLOCK:
        values, columns = jax.lax.top_k(scores, k)
        return columns, values
    # Blocks are cut from the scores laid end to end, since trimming each row to whole blocks would copy them all.
    maxima = jnp.pad(scores.ravel(), (0, -scores.size % _BLOCK)).reshape(-1, _BLOCK).max(1)
    begin, span = width * jnp.arange(height)[:, None], jnp.arange(_BLOCK)
    lead, count = -begin % _BLOCK, width // _BLOCK - 1  # each row has `lead` columns, then `count` whole blocks
    blocks = jax.lax.top_k(maxima[(begin + lead) // _BLOCK + jnp.arange(count)], k)[1]
    blocks = jnp.hstack([jnp.sort(blocks), jnp.tile(count + jnp.arange(2), (height, 1))])  # and the rest of the row
    inside = lead + (blocks[:, :, None] * _BLOCK + span).reshape(height, -1)
    candidates = jnp.hstack([jnp.where(span < lead, span, width), inside])  # in column order, to keep the order of ties
    values, places = jax.lax.top_k(jnp.take_along_axis(scores, candidates, 1, mode="fill", fill_value=-jnp.inf), k)
    return jnp.take_along_axis(candidates, places, 1), values
