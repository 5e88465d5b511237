"""Every draw in training: the columns that a step scores, and the discriminators' positives and negatives.

A target is an item in the interaction space and a trusted user in the social space.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from common.data.rows import Rows
from common.training.model import Tables


class Columns(NamedTuple):
    """The targets that a step scores."""

    target: Array  # int32 [columns], ascending
    place: Array  # int32 [targets]: each target's column, or the number of columns


def sample_columns(key: Array, targets: int, head: int, draws: int) -> Columns:
    """All of the `head` first targets, and one from each of up to `draws` ever wider bands of the others.

    Targets are coded by popularity, so a target's chance falls with its rank. The choice does not depend on the user:
    it thins positives and negatives alike, and the likelihood needs no correction for it.
    """
    head = min(head, targets)
    edges = np.unique(np.geomspace(head, targets, draws + 1).round().astype(np.int32))
    drawn = jax.random.randint(key, (len(edges) - 1,), edges[:-1], edges[1:])
    target = jnp.concatenate([jnp.arange(head), drawn])
    return Columns(target, jnp.full(targets, len(target)).at[target].set(jnp.arange(len(target))))


def make_pools(links: sparse.csr_array, barred: sparse.csr_array, by_popularity: bool) -> Tables:
    """What `sample_pairs` draws from, given each user's `links` and the targets that are `barred` as negatives.

    By popularity (section 3.3.2), positives are a user's targets of at most mean popularity (equation 5) and negatives
    are the other targets above it. Where a user has no such positive, all of their targets serve.
    """
    popularity = links.sum(0)
    popular = (popularity > popularity.mean()) & by_popularity
    keep = ~popular[links.indices] | np.repeat(links @ ~popular == 0, np.diff(links.indptr))
    positives = sparse.csr_array((keep, links.indices, links.indptr), links.shape, copy=True)
    positives.eliminate_zeros()
    # With the popular targets first, either pool of negatives is a prefix of the columns.
    order = np.argsort(~popular, kind="stable").astype(np.int32)
    return {
        "positives": Rows.of(positives),
        "barred": Rows.of(barred[:, order]),
        "order": order,
        "popular": np.int32(popular.sum()),
    }


def sample_pairs(pools: Tables, user: Array, uniform: Array) -> tuple[Array, Array, Array]:
    """Positives and negatives [batch, k] from `uniform` [batch, 2, k], and whether each user has both kinds [batch].

    Where no popular negative is left to a user, all of their negatives serve.
    """
    positives, barred, targets = pools["positives"].take(user), pools["barred"].take(user), len(pools["order"])
    pool = jnp.where(barred.left_of(pools["popular"]).length < pools["popular"], pools["popular"], targets)[:, None]
    negatives = pools["order"][barred.left_of(pool).sample_absent(uniform[:, 1], pool)]
    return positives.sample(uniform[:, 0]), negatives, (positives.length > 0) & (barred.length < targets)
