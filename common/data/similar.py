"""Each item's page of similar items: those that users hold with it, with no bestseller on too many pages."""

import numpy as np
import pandas as pd
from scipy import sparse

from common.data import item_graph

_CANDIDATES, _CANDIDATES_IN_A_PLACE = 256, 4  # of a page, which falls back on later ones as bestsellers fill up
# Of the degrees that a link is divided by. On four sets, a cosine's 0.5 for items found a fifth fewer held-out pairs.
_USER_POWER, _ITEM_POWER = 0.25, 0.1
_MOST_PAGES = 0.1  # the share of pages that one item may be on


def pages(positives: sparse.csr_array, length: int, is_eligible: np.ndarray) -> pd.DataFrame:
    """Columns item, rank, similar and score, in codes and by item. A page may be short."""
    users, items = (np.maximum(positives.sum(axis), 1) for axis in (1, 0))
    links = item_graph.scaled(positives, users**-_USER_POWER, items**-_ITEM_POWER)
    count = max(_CANDIDATES, _CANDIDATES_IN_A_PLACE * length)
    together = item_graph.shared_users(links, count, is_eligible).tocoo()
    # One page's scores can then be set against another's.
    score = (together.data * items[together.row] ** (_ITEM_POWER - 0.5)).astype(np.float32)
    order = np.lexsort((together.col, -score, together.row))
    order = order[together.row[order] != together.col[order]]
    item, similar, score = together.row[order], together.col[order], score[order]
    # Pages that are long for their catalogue cannot all be filled within that share.
    shown = _shown(item, similar, score, length, most=max(int(_MOST_PAGES * is_eligible.size), 2 * length))
    return pd.DataFrame(
        {"item": item[shown], "rank": _places(item[shown]) + 1, "similar": similar[shown], "score": score[shown]}
    )


def _shown(item: np.ndarray, similar: np.ndarray, score: np.ndarray, length: int, most: int) -> np.ndarray:
    """The candidates that make the pages. An item that too many want stays on those where it scores highest."""
    left = np.arange(len(item))
    while True:
        places = np.flatnonzero(_places(item[left]) < length)
        shown = left[places]
        by_similar = np.lexsort((-score[shown], similar[shown]))
        refused = by_similar[_places(similar[shown][by_similar]) >= most]
        if not len(refused):
            return shown
        left = np.delete(left, places[refused])


def _places(codes: np.ndarray) -> np.ndarray:
    """Each of the sorted codes' place among its equals."""
    counts = np.bincount(codes)
    return np.arange(len(codes)) - np.repeat(counts.cumsum() - counts, counts)
