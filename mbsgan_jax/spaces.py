"""The tables of the interaction space and the social space, computed on the host from the training rows."""

import numpy as np
from scipy import sparse

from common.data.rows import Rows
from common.training.model import Tables
from mbsgan_jax.sampling import make_pools
from mbsgan_jax.settings import Settings

HEAD = 1024  # the most popular items, which every step scores
_VOUCHED = 256  # a friend passes on this many targets at most, so that a very long row slows nobody else


def make_spaces(settings: Settings, positives: sparse.csr_array, trust: sparse.csr_array) -> Tables:
    """Each space's tables, and each user's circle: those they trust and those who trust them.

    Items are already coded by popularity. The social space recodes its targets likewise: user u is target rank[u].
    """
    order = np.argsort(-trust.sum(0), kind="stable")
    trusted, selves = trust[:, order].sorted_indices(), sparse.eye_array(len(order), format="csr")[:, order]
    item, social = _space(settings, positives, positives), _space(settings, trusted, trusted + selves)
    item |= {"vouched_head": _vouched(_discounted(positives)[:, :HEAD])}
    social |= {"links": Rows.of(trusted), "rank": np.argsort(order).astype(np.int32)}
    if settings.item_paths and not settings.paper:
        item |= _co_ratings(positives, settings.vectors)
    return {"item": item, "social": social, "circle": Rows.of(trust.maximum(trust.T))}


def _space(settings: Settings, links: sparse.csr_array, barred: sparse.csr_array) -> Tables:
    popularity = np.log1p(links.sum(0))
    return {
        "pools": make_pools(links, barred, settings.sampling == "popularity"),
        "popularity": popularity - popularity[:HEAD].mean(),
        "vouched": _vouched(_discounted(links)),
    }


def _vouched(discounted: sparse.csr_array) -> Rows:
    rows = Rows.of(discounted)
    return rows._replace(length=rows.length.clip(max=_VOUCHED))


def _discounts(links: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Weights of users and of targets: a link says less if its user has many, or if its target is popular."""
    return (links.sum(1) + 10) ** -0.5, ((links.sum(0) + 20) / 60) ** -0.6


def _discounted(links: sparse.csr_array) -> sparse.csr_array:
    user, target = _discounts(links)
    values = np.repeat(user, np.diff(links.indptr)) * target[links.indices]
    return sparse.csr_array((values, links.indices, links.indptr), links.shape)


def _co_ratings(positives: sparse.csr_array, items: int) -> Tables:
    """How much the raters of each of the first `items` items vouch for each head item: "co_ratings" [items, head].

    User u adds source[j] * user[u] * target[i] to entry (j, i). The factors are kept so that training can undo that.
    """
    user, target = _discounts(positives)
    source = (positives.sum(0)[:items] + 5) ** -0.5
    table = (positives[:, :items].T @ _discounted(positives)[:, :HEAD]).toarray(order="C") * source[:, None]
    return {"co_ratings": table, "source": source, "user": user, "target": target[:HEAD]}
