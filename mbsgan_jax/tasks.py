"""What the default recipe asks of a generator in one step: which targets to score, and which of them to predict."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from common.data.rows import Rows
from common.training.model import Tables
from mbsgan_jax.spaces import HEAD

_SOCIAL_HEAD = 128  # the most trusted users, whom every step scores


class Task(NamedTuple):
    target: Array  # int32 [columns]: each column's target, ascending
    place: Array  # int32 [targets]: each target's column, or the number of columns
    hidden: Array  # bool [batch, columns]: the links to predict
    shown: Array  # bool [batch, columns]: neither to predict nor to propose
    weight: Array  # [batch]: of the likelihood


def hide(history: Rows, share: float, key: Array) -> Tables:
    """The histories for one epoch: with hidden items valued 0, and with each item marked 1 if shown, else -1."""
    shown = jax.random.uniform(key, history.values.shape) >= share
    return {"shown": history.with_values(history.values * shown), "marks": history.with_values(2.0 * shown - 1)}


def item_task(tables: Tables, user: Array, blank: Array, uniform: Array) -> Task:
    """Predict the hidden items, or all the items of the users marked in `blank` [batch]."""
    target, place = sample_columns(uniform, len(tables["item"]["popularity"]), HEAD)
    rows = tables["marks"].take(user)
    marks = rows.dense(len(target), place)
    marks = jnp.where(blank[:, None], -jnp.abs(marks), marks)
    return Task(target, place, marks < 0, marks > 0, _weight(rows))


def social_task(space: Tables, user: Array, uniform: Array) -> Task:
    """Predict the trusted users, from among everybody else."""
    target, place = sample_columns(uniform, len(space["rank"]), _SOCIAL_HEAD)
    rows = space["links"].take(user)
    return Task(target, place, rows.dense(len(target), place) > 0, target == space["rank"][user, None], _weight(rows))


def sample_columns(uniform: Array, targets: int, head: int) -> tuple[Array, Array]:
    """A Task's `target` and `place`: the `head` first targets, then one from each of up to len(uniform) widening bands.

    Targets are coded by popularity, so a target's chance falls with its rank. The choice does not depend on the user:
    it thins positives and negatives alike, and the likelihood needs no correction for it.
    """
    head = min(head, targets)
    edges = np.unique(np.geomspace(head, targets, len(uniform) + 1).round().astype(np.int32))
    drawn = edges[:-1] + (uniform[: len(edges) - 1] * np.diff(edges)).astype(jnp.int32)
    target = jnp.concatenate([jnp.arange(head), drawn])
    return target, jnp.full(targets, len(target)).at[target].set(jnp.arange(len(target)))


def _weight(links: Rows) -> Array:
    """Between a sum over links, which the most active users would rule, and a mean, which is noisy for the least."""
    return (1.0 + links.length) ** -0.5
