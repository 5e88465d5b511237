"""Popularity sampling of the discriminators' positives and negatives.

A target is an item in the interaction space and a trusted user in the social space.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from common.model.records import Tables
from common.model.rows import Rows


def sampling_tables(links: sparse.csr_array, barred: sparse.csr_array, by_popularity: bool) -> Tables:
    """What `sample_pairs` draws from, given each user's `links` and the targets that are `barred` as negatives.

    By popularity (section 3.3.2), positives are a user's targets of at most mean popularity (equation 5) and negatives
    are the other targets above it. Where either pool is empty, it widens to targets of any popularity.
    """
    popularity = links.sum(0)
    popular = (popularity > popularity.mean()) & by_popularity
    keep = ~popular[links.indices] | np.repeat(links @ ~popular == 0, np.diff(links.indptr))
    positives = sparse.csr_array((keep, links.indices, links.indptr), links.shape, copy=True)
    positives.eliminate_zeros()
    # With the popular targets first, a user's negatives are the first `reach` targets of `order`, less those barred.
    order = np.argsort(~popular, kind="stable").astype(np.int32)
    taken = barred @ popular
    narrow = taken < popular.sum()
    length = np.where(narrow, taken, np.diff(barred.indptr)).astype(np.int32)
    return {
        "positives": Rows.of(positives),
        "order": order,
        "reach": np.where(narrow, popular.sum(), len(order)).astype(np.int32),
        "barred": Rows.of(barred[:, order])._replace(length=jax.device_put(length)),
    }


def sample_pairs(tables: Tables, user: Array, uniform: Array) -> tuple[Array, Array, Array]:
    """Positives and negatives [batch, k] from `uniform` [batch, 2 k], and whether each user has both kinds [batch]."""
    positives, barred, reach = tables["positives"].take(user), tables["barred"].take(user), tables["reach"][user]
    first, second = jnp.hsplit(uniform, 2)
    negatives = tables["order"][barred.sample_absent(second, reach[:, None])]
    return positives.sample(first), negatives, (positives.length > 0) & (barred.length < reach)
