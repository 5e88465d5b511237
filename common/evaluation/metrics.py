"""Measures of top-N lists. `lists` is [users, n] item codes, best first, with -1 in empty places."""

import numpy as np
from scipy import sparse

ACCURACY = ("ndcg", "precision", "recall", "mrr", "hit_rate")
HEAD_SHARE = 0.2  # the long tail is every item outside this most popular share of the catalogue


def find_hits(lists: np.ndarray, relevant: sparse.csr_array) -> np.ndarray:
    """Whether each listed item is in its user's row of `relevant` [users, items]."""
    users = np.broadcast_to(np.arange(len(lists))[:, None], lists.shape)
    return (lists >= 0) & (relevant[users.ravel(), np.maximum(lists, 0).ravel()] > 0).reshape(lists.shape)


def accuracy(hits: np.ndarray, relevant: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """Each user's accuracy in the first k places, given their number of relevant items, which is at least 1.

    precision = hits / k, however short the list. recall = hits / relevant.
    ndcg = the sum of 1 / log2(rank + 1) over hits, as a share of that sum over ranks 1 to min(k, relevant).
    mrr = 1 / the rank of the first hit, or 0 if there is none. hit_rate = 1 if there is one, or else 0.
    """
    hits = hits[:, :k]
    discount = 1 / np.log2(np.arange(k) + 2)
    return {
        "precision": hits.sum(1) / k,
        "recall": hits.sum(1) / relevant,
        "ndcg": hits @ discount[: hits.shape[1]] / discount.cumsum()[np.minimum(relevant, k) - 1],
        "mrr": hits.any(1) / (hits.argmax(1) + 1),
        "hit_rate": hits.any(1).astype(float),
    }


def exposure(lists: np.ndarray, popularity: np.ndarray) -> dict[str, float]:
    """How the lists spread over a catalogue whose items have `popularity` [items] training users.

    coverage = the share of items listed at least once.
    gini = the Gini index of how often items are listed: 0 if all equally, near 1 if a few take every place.
    popularity = the mean popularity of the listed items.
    """
    shown = np.bincount(lists[lists >= 0], minlength=len(popularity))
    total, size = max(int(shown.sum()), 1), len(shown)
    return {
        "coverage": float(np.mean(shown > 0)),
        "gini": float(np.sort(shown) @ (2 * np.arange(size) + 1 - size) / (size * total)),
        "popularity": float(shown @ popularity / total),
    }


def long_tail(popularity: np.ndarray, width: int) -> np.ndarray:
    """Whether each of `width` items is in the long tail. Those past the catalogue are."""
    in_tail = np.ones(width, bool)
    in_tail[np.argsort(-popularity, kind="stable")[: round(HEAD_SHARE * len(popularity))]] = False
    return in_tail


def tail_recall(lists: np.ndarray, hits: np.ndarray, relevant: sparse.csr_array, popularity: np.ndarray) -> float:
    """Mean recall of long-tail items, over the users to whom one is relevant; 0 if there is no such user."""
    in_tail = long_tail(popularity, relevant.shape[1])
    wanted, found = relevant @ in_tail, (hits & in_tail[lists]).sum(1)
    return float(np.mean(found[wanted > 0] / wanted[wanted > 0])) if wanted.any() else 0.0
