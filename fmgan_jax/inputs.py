"""What the generator reads, and what it should produce."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from common.data.rows import Rows
from fmgan_jax.settings import Settings

# The share of the items whose entries the paper's "negative sampling" condition copies from the history.
_SAMPLED_SHARE = 0.8
# Users' hidden shares spread this far to either side of the mean, relative to the nearer of 0 and 1.
_SHARE_SPREAD = 0.6
_WITHHELD = -1.0


class Example(NamedTuple):
    """A batch of users, as arrays [batch, items]."""

    history: Array  # the weights of the items shown, 0 elsewhere
    real: Array  # 1 for the items to predict


def withhold(settings: Settings, history: Rows, key: Array) -> Array:
    """One epoch's mark for each stored entry: its weight if the generator is shown it, and a negative number if not."""
    user_key, entry_key = jax.random.split(key)
    chance = jnp.float32(_SAMPLED_SHARE if settings.condition == "negative_sampling" else 1)
    if settings.objective == "hidden_items":
        spread = _SHARE_SPREAD * min(settings.hidden_share, 1 - settings.hidden_share)
        share = settings.hidden_share + jax.random.uniform(
            user_key, history.length.shape, minval=-spread, maxval=spread
        )
        chance *= jnp.repeat(1 - share, history.length, total_repeat_length=len(history.values))
    shown = jax.random.uniform(entry_key, history.values.shape) < chance
    return jnp.where(shown, _item_weights(settings, history.values), _WITHHELD)


def example(settings: Settings, marks: Array) -> Example:
    """From the marks [batch, items] of `withhold`, which are 0 for the items that a user lacks."""
    history = jnp.maximum(marks, 0) * _history_scale(settings, jnp.sum(marks > 0, axis=1, dtype=jnp.float32))
    real = marks < 0 if settings.objective == "hidden_items" else marks != 0
    return Example(history, real.astype(jnp.float32))


def whole_history(settings: Settings, rows: Rows, items: int) -> Array:
    """`Example.history` with nothing withheld."""
    return example(settings, rows.with_values(_item_weights(settings, rows.values)).dense(items)).history


class SparseHistory(NamedTuple):
    """`whole_history`, kept sparse for scoring."""

    settings: Settings
    rows: Rows

    def dot(self, table: Array) -> Array:
        """The product with `table` [items, width]."""
        total = self.rows.dot(table, partial(_item_weights, self.settings))
        return total * _history_scale(self.settings, self.rows.length)


def _item_weights(settings: Settings, standard_ratings: Array) -> Array:
    """A positive weight for each stored entry, larger for the items that its user rated higher."""
    return jnp.exp(settings.rating_weight * standard_ratings)


def _history_scale(settings: Settings, count: Array) -> Array:
    """The factor [batch, 1] that gives histories of `count` [batch] items about unit length. The paper has none."""
    return jnp.maximum(count, 1)[:, None] ** (-0.5 if settings.objective == "hidden_items" else 0.0)
