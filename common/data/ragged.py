"""Rows of unequal length, laid end to end."""

import numpy as np


def gather(start: np.ndarray, length: np.ndarray) -> np.ndarray:
    """The positions of all entries of some rows, where row r holds entries start[r] to start[r] + length[r]."""
    before = np.cumsum(length) - length
    return np.arange(length.sum()) + np.repeat(start - before, length)


def run_starts(keys: np.ndarray) -> np.ndarray:
    """Where each run of equal keys begins."""
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    return np.flatnonzero(is_first)


def places_by_time(user: np.ndarray, time: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each event's place among its user's, from 0 for the earliest. Chance breaks ties."""
    count, place = np.bincount(user), np.empty(len(user), np.int64)
    place[np.lexsort((rng.random(len(user)), time, user))] = np.arange(len(user))
    return place - (np.cumsum(count) - count)[user]
