"""Which items a user has had by each position of a window, and how often."""

import jax.numpy as jnp
from jax import Array

from common.model.pools import Pool
from common.model.windows import MOST_EARLIER, Positions, Windows

Counts = tuple[Array, Array]  # within the window so far, and among the recent events before it


def seen(windows: Windows, positions: Positions, pool: Pool) -> Array:
    """bool [places, pool]: whether the user has had the item, at that event or before."""
    steps = jnp.arange(windows.length, dtype=jnp.int16)  # the result is as large as the logits, so its source is small
    first = jnp.where(pool.marks(windows.earlier) > 0, 0, windows.length).astype(jnp.int16)
    first = first.at[jnp.arange(len(first))[:, None], _columns(windows, pool)].min(steps, mode="drop")
    return first[positions.window] <= positions.step[:, None].astype(jnp.int16)


def pool_counts(windows: Windows, positions: Positions, pool: Pool) -> Counts:
    """Both [places, pool]."""
    marks = _columns(windows, pool)[:, :, None] == jnp.arange(len(pool.columns))
    return positions.pack(jnp.tri(windows.length) @ marks), pool.marks(windows.just_before())[positions.window]


def target_counts(windows: Windows, positions: Positions, target: Array) -> Counts:
    """Both [places, 1], of each position's own target."""
    so_far = jnp.arange(windows.length) <= positions.step[:, None]
    within = so_far & (windows.items()[positions.window] == target[:, None])
    earlier = windows.just_before().padded(MOST_EARLIER, -1)[positions.window] == target[:, None]
    return within.sum(axis=1, keepdims=True), earlier.sum(axis=1, keepdims=True)


def all_counts(windows: Windows, items: int) -> Counts:
    """Both [batch, items], at the end of each window."""
    return windows.events.binary().dense(items), windows.just_before().binary().dense(items)


def _columns(windows: Windows, pool: Pool) -> Array:
    """int32 [batch, length]: each event's place in the pool, or the pool's size."""
    is_real = jnp.arange(windows.length) < windows.events.length[:, None]
    return jnp.where(is_real, pool.place[windows.items()], len(pool.columns))
