"""Rows in the user's own ids to `Interactions`, with repeated pairs merged."""

import math

import numpy as np
import pandas as pd

from common.data.dataset import Interactions
from common.data.ids import codes, extended


def encode(frame: pd.DataFrame, users: pd.Index, items: pd.Index, min_rating: float) -> Interactions:
    """The rows of `read_ratings` in a given vocabulary. Rows of other users or items are left out."""
    return encode_with_times(frame, users, items, min_rating)[0]


def encode_test(frame: pd.DataFrame, users: pd.Index, items: pd.Index, min_rating: float) -> Interactions:
    """As `encode`, but other items get codes past the catalogue, so that they count in the metrics' denominators."""
    theirs = frame["item"][codes(frame["user"], users) >= 0].cat.remove_unused_categories()
    return encode(frame, users, extended(items, theirs.cat.categories), min_rating)


def encode_with_times(
    frame: pd.DataFrame, users: pd.Index, items: pd.Index, min_rating: float
) -> tuple[Interactions, np.ndarray | None]:
    """As `encode`, with each pair's time if the rows have times.

    A repeated pair keeps its latest row and, among equally late ones, the highest rating. So row order never matters.
    """
    user, item = codes(frame["user"], users), codes(frame["item"], items)
    rating = frame["rating"].to_numpy(np.float32) if "rating" in frame else np.ones(len(frame), np.float32)
    time = frame["time"].to_numpy() if "time" in frame else None
    pair = np.where((user < 0) | (item < 0), -1, pair_keys(user, item))
    order = np.argsort(pair)[np.count_nonzero(pair < 0) :]
    pair = pair[order]
    repeats = np.flatnonzero(pair[1:] == pair[:-1])
    if len(repeats):
        slots = np.union1d(repeats, repeats + 1)
        rows = order[slots]
        order[slots] = rows[np.lexsort((rating[rows], *([] if time is None else [time[rows]]), pair[slots]))]
        order = np.delete(order, repeats)
    rating = rating[order]
    # With no threshold, a 0 or a thumbs-down -1 must still not teach the model that the user likes the item.
    positive = rating >= np.float32(min_rating) if math.isfinite(min_rating) and "rating" in frame else rating > 0
    merged = Interactions(user[order], item[order], rating, positive, (len(users), len(items)))
    return merged, None if time is None else time[order]


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One int64 for each pair of codes, which sorts as the pairs do."""
    return (first.astype(np.int64) << 32) + second
