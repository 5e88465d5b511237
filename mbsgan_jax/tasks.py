"""What our recipe asks of a generator in one step: which targets to score, and which of them to predict."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from common.model.hiding import hide
from common.model.pools import Pool, widening_pool
from common.model.records import Tables
from common.model.rows import Rows
from mbsgan_jax.settings import HEAD

_SOCIAL_HEAD = 128  # the most trusted users, whom every step scores


class Task(NamedTuple):
    pool: Pool  # of targets
    hidden: Array  # bool [batch, pool]: the links to predict
    shown: Array  # bool [batch, pool]: neither to predict nor to propose
    weight: Array  # [batch]: of the likelihood


def item_task(tables: Tables, user: Array, blank: Array, uniform: Array) -> Task:
    """Predict the hidden items, or all the items of the users marked in `blank` [batch]."""
    pool, rows = widening_pool(uniform, len(tables["item"]["popularity"]), HEAD), tables["marks"].take(user)
    marks = pool.values(rows)
    marks = jnp.where(blank[:, None], -jnp.abs(marks), marks)
    return Task(pool, marks < 0, marks > 0, _weight(rows))


def social_task(tables: Tables, user: Array, hidden_share: float, uniform: Array) -> Task:
    """Predict the trusted users who are hidden, from among those whom the user is not shown to trust.

    They stand for all of the user's links, so their weight rises as their share falls.
    """
    rank, rows = tables["social"]["rank"], tables["trust_marks"].take(user)
    pool = widening_pool(uniform, len(rank), _SOCIAL_HEAD)
    marks = pool.values(rows)
    return Task(pool, marks < 0, (marks > 0) | (pool.columns == rank[user, None]), _weight(rows) / (hidden_share or 1))


def hide_trust(tables: Tables, share: float, key: Array) -> Tables:
    """The links marked -1 if hidden and 1 if not, and the neighbours valued 0 where only a hidden link made them so."""
    links, neighbours, rests_on = tables["social"]["links"], tables["neighbours"], tables["social"]["rests_on"]
    if not share:
        return {"trust_marks": links.with_values(-links.values), "shown_neighbours": neighbours}
    marks = hide(links, share, key)
    is_shown = (rests_on < 0) | (marks.values[rests_on] > 0)
    shown = neighbours.with_values(neighbours.values.at[: len(rests_on)].set(is_shown))
    return {"trust_marks": marks, "shown_neighbours": shown}


def _weight(links: Rows) -> Array:
    """Between a sum over links, which the most active users would rule, and a mean, which is noisy for the least."""
    return (1.0 + links.length) ** -0.5
