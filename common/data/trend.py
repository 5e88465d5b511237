"""What is trending: each item's count of events, decayed by age.

Time is cut into periods with equal numbers of events, and half-lives count in periods. So one rule serves a log of a
week and one of ten years, and a quiet spell forgets nothing.
"""

from collections.abc import Sequence

import numpy as np

from common.data.dataset import TrainingData
from common.data.events import Events

PERIODS = 64
USUAL_HALF_LIFE = 0.7  # periods, or about 1% of the events: the best on validation rows of two shops' logs


def period_of(events: Events) -> np.ndarray:
    """int32 [events], from 0. Events of one time share a period."""
    if events.time is None or not len(events):
        return np.zeros(len(events), np.int32)
    edges = np.quantile(events.time, np.arange(1, PERIODS) / PERIODS)
    return np.searchsorted(edges, events.time, side="right").astype(np.int32)


def first_period(events: Events) -> np.ndarray:
    """int32 [items]: the period of each item's first event, or PERIODS if it has none."""
    first = np.full(events.shape[1], PERIODS, np.int32)
    np.minimum.at(first, events.item, period_of(events))
    return first


def log_counts(events: Events, half_lives: Sequence[float]) -> np.ndarray:
    """log(1 + the decayed count) as it stood before each period, and at the end: [PERIODS + 1, half-lives, items]."""
    items = events.shape[1]
    cells = period_of(events).astype(np.int64) * items + events.item
    counts = np.zeros((PERIODS + 1, len(half_lives), items), np.float32)
    counts[1:] = np.bincount(cells, minlength=PERIODS * items).reshape(PERIODS, 1, items)
    kept = np.float32(0.5) ** (1 / np.array(half_lives, np.float32))[:, None]
    for period in range(1, PERIODS + 1):
        counts[period] += kept * counts[period - 1]
    return np.log1p(counts, out=counts)


def asked_in(data: TrainingData) -> np.ndarray:
    """The period that each user's list is for, and last a new user's: int32 [users + 1].

    That is now, the end of the data, unless each user's own latest events are held out.
    """
    periods, events = np.full(data.pairs.shape[0] + 1, PERIODS, np.int32), data.positive_events
    if data.split in ("latest", "leave_one_out") and data.has_times:
        latest = np.zeros(len(periods), np.int32)
        np.maximum.at(latest, events.user, period_of(events) + 1)
        periods = np.where(latest > 0, latest, periods)
    return periods


def when_asked(data: TrainingData, half_lives: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """The log counts [rows, half-lives, items] of the periods that lists are for, and each user's row [users + 1]."""
    periods, row = np.unique(asked_in(data), return_inverse=True)
    return log_counts(data.positive_events, half_lives)[periods], row.astype(np.int32)
