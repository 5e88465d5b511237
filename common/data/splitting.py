"""Which events to hold out. They arrive sorted by user and item id, so a split depends on them and the seed alone."""

import numpy as np
from scipy import sparse

from common.data.events import Events, pair_keys
from common.data.ragged import places_by_time, run_starts


def held_out(events: Events, manner: str, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Picks events to hold out: bool [events]. Where time does not decide, all events of a pair stay together.

    Args:
        events: With times if the manner is "time" or "latest".
        manner: A value of `data.split`, or "latest" for a share of each user's events.
            Only "time" can take all of a user's events.
        fraction: The share to hold out. For "leave_one_out", all that matters is whether it is 0.
        rng: Draws the rows and breaks ties.
    """
    if fraction == 0:
        return np.zeros(len(events), bool)
    if manner == "time":
        assert events.time is not None
        return _above_cut(events.time, min(round(fraction * len(events)), len(events) - 1))
    if manner == "latest":
        assert events.time is not None
        return _latest_of_each_user(events.user, events.time, fraction, rng)
    if manner == "leave_one_out" and events.time is not None:
        is_latest = _is_users_largest(events.user, events.time)
        return _one_of_each_user(events.user, np.where(is_latest, rng.random(len(events)), -1))
    starts = run_starts(pair_keys(events.user, events.item))
    user, draw = events.user[starts], rng.random(len(starts))
    if manner == "leave_one_out":
        pairs = _one_of_each_user(user, draw)
    else:
        stays = _is_users_largest(user, -draw)  # each user's pair that was least likely to be taken anyway
        pairs = _above_cut(np.where(stays, -1, draw), min(round(fraction * len(user)), len(user) - stays.sum()))
    return np.repeat(pairs, np.diff(starts, append=len(events)))


def split_links(
    graph: sparse.csr_array, fraction: float, rng: np.random.Generator
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The links that stay, and a random `fraction` that is held out. Each direction of a mutual link is drawn apart."""
    held = graph.copy()
    held.data *= rng.permutation(graph.nnz) < int(fraction * graph.nnz)
    held.eliminate_zeros()
    return graph - held, held


def _latest_of_each_user(user: np.ndarray, time: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """At least one event of each user who has several, and never all."""
    count = np.bincount(user)
    taken = np.minimum(np.ceil(fraction * count), count - 1)
    return places_by_time(user, time, rng) >= (count - taken)[user]


def _one_of_each_user(user: np.ndarray, draw: np.ndarray) -> np.ndarray:
    """The row with the highest draw, of each user who has several."""
    return _is_users_largest(user, draw) & (np.bincount(user)[user] > 1)


def _is_users_largest(user: np.ndarray, values: np.ndarray) -> np.ndarray:
    starts = run_starts(user)
    return values == np.repeat(np.maximum.reduceat(values, starts), np.diff(starts, append=len(user)))


def _above_cut(values: np.ndarray, count: int) -> np.ndarray:
    """The `count` largest values, or fewer where equal values would fall on both sides."""
    cut = len(values) - count - 1
    return values > np.partition(values, cut)[cut]
