"""Distinct (user, item) pairs, and how a pair's events merge into one."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from common.data.events import Events, pair_keys
from common.data.kinds import weights_by_kind
from common.data.ragged import run_starts
from common.data.settings import DataSettings


@dataclass(frozen=True)
class Interactions:
    """Distinct (user, item) pairs, sorted by user and then by item."""

    user: np.ndarray  # int32 [rows]
    item: np.ndarray  # int32 [rows]
    rating: np.ndarray  # float32 [rows], on the data's own scale; NaN for a pair with no rating
    positive: np.ndarray  # bool [rows]; a dislike, or a row below `data.min_rating`, is seen but not positive
    shape: tuple[int, int]  # users, items

    def __len__(self) -> int:
        return len(self.user)

    def select(self, rows: np.ndarray) -> Self:
        """The rows that a boolean mask or an index array picks."""
        if rows.dtype == bool and rows.all():
            return self
        return type(self)(self.user[rows], self.item[rows], self.rating[rows], self.positive[rows], self.shape)

    def positives(self) -> Self:
        return self.select(self.positive)

    def rated(self) -> Self:
        return self.select(~np.isnan(self.rating))

    def has(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Whether each of the given pairs is among these."""
        own, asked = np.append(pair_keys(self.user, self.item), -1), pair_keys(user, item)
        return own[np.searchsorted(own[:-1], asked)] == asked

    def without(self, others: "Interactions") -> Self:
        return self.select(~others.has(self.user, self.item))

    def matrix(self, values: np.ndarray | None = None) -> sparse.csr_array:
        """A users x items matrix with one stored entry per row: 1, or its element of `values` (even if that is 0)."""
        starts = np.searchsorted(self.user, np.arange(self.shape[0] + 1, dtype=np.int32)).astype(np.int32)
        values = np.ones(len(self), np.float32) if values is None else values
        return sparse.csr_array((values, self.item, starts), shape=self.shape)


def merge(events: Events, settings: DataSettings) -> Interactions:
    """One row for each pair. Counts add up, the latest rating stands, and so does the strongest kind of event."""
    starts = run_starts(pair_keys(events.user, events.item))
    weight = None if events.kind is None else _strongest(events, kind_weights(events, settings), starts)
    if events.value is None:
        rating = np.full(len(starts), np.nan, np.float32) if weight is None else weight
    elif events.counts:
        rating = _total(events.value, starts)
    else:
        rating = _latest(events.value, starts)
    # With no threshold, a 0 or a thumbs-down -1 must still not teach the model that the user likes the item.
    too_low = rating < np.float32(settings.min_rating) if math.isfinite(settings.min_rating) else rating <= 0
    positive = ~too_low if weight is None else ~(too_low | (weight < 0))
    pairs = slice(None) if len(starts) == len(events) else starts  # with no repeats, nothing is copied
    return Interactions(events.user[pairs], events.item[pairs], rating, positive, events.shape)


def kind_weights(events: Events, settings: DataSettings) -> np.ndarray:
    """Each event's weight by its kind, or NaN if it has none."""
    assert events.kind is not None
    weights = weights_by_kind(settings.event_weights)
    return np.array([*(weights[kind] for kind in events.kind.categories), np.nan], np.float32)[events.kind.codes]


def _total(counts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """An event with no count happened once."""
    return np.add.reduceat(np.nan_to_num(counts, nan=1), starts)


def _latest(ratings: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """An unrated event changes no rating. Of ratings at one time, the highest comes last."""
    if len(starts) == len(ratings):
        return ratings
    last = np.maximum.reduceat(np.where(np.isnan(ratings), -1, np.arange(len(ratings))), starts)
    return np.where(last >= 0, ratings[last], np.float32(np.nan))


def _strongest(events: Events, weights: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of equally strong events the latest decides, and at one time the negative: a refund undoes a purchase."""
    time = np.zeros(len(events)) if events.time is None else events.time
    order = np.lexsort((weights < 0, time, np.nan_to_num(np.abs(weights)), pair_keys(events.user, events.item)))
    return weights[order[np.append(starts, len(events))[1:] - 1]]
