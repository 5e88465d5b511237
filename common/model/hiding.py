"""Hiding part of each history, for a model that learns by predicting it from the rest."""

import jax
import jax.numpy as jnp
from jax import Array

from common.model.rows import Rows

_HIDDEN = -1.0


def hide(history: Rows, share: Array | float, key: Array) -> Rows:
    """The histories with about `share` of each valued -1. It is one number, or one for each user.

    The other values stay, and must not be negative. So in a dense row, hidden items are below 0 and absent ones at 0.
    """
    if jnp.ndim(share):
        share = jnp.repeat(share, history.length, total_repeat_length=len(history.values))
    shown = jax.random.uniform(key, history.values.shape) < 1 - share
    return history.with_values(jnp.where(shown, history.values, _HIDDEN))
