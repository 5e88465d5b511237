"""Which rows take part, and which kind of split suits them where the settings leave that open."""

import logging
from dataclasses import replace

import numpy as np

from common.data.events import Events, RawEvents, pair_keys
from common.data.ids import Vocabulary
from common.data.ragged import run_starts
from common.data.settings import DataSettings
from common.data.splitting import held_out
from common.errors import InputError

logger = logging.getLogger(__name__)

_ENOUGH_USERS = 500  # to validate on: NDCG is then known to within about a tenth of its value
_NEARLY_ALL = 0.9
_LATE_SHARE = 0.1  # of the events, which stand for what the lists will meet


def core(ratings: RawEvents, least: int) -> RawEvents:
    """The events of the users and items that have at least `least` among themselves: the k-core."""
    if least == 1:
        return ratings
    user, item, kept = ratings.user.codes, ratings.item.codes, np.arange(len(ratings.user))
    while not (enough := np.minimum(*(np.bincount(codes[kept])[codes[kept]] for codes in (user, item))) >= least).all():
        kept = kept[enough]
    if not len(kept):
        raise InputError(f"data.min_events={least} leaves no rows of {ratings.source}. Lower it.")
    logger.info(f"{len(user) - len(kept):,} rows were dropped, as their user or item has fewer than {least} events.")
    ids = {name: getattr(ratings, name)[kept].remove_unused_categories() for name in ("user", "item")}
    others = {
        name: column[kept] for name in ("value", "time", "kind") if (column := getattr(ratings, name)) is not None
    }
    return replace(ratings, **ids, **others)


def split_of(ratings: RawEvents, settings: DataSettings) -> str:
    """`data.split`, with auto worked out."""
    is_timed = ratings.time is not None and ratings.time.min() < ratings.time.max()
    if settings.split == "time" and not is_timed:
        found = "no time column" if ratings.time is None else "the same time on every row"
        raise InputError(f"data.split=time needs times, and {ratings.source} has {found}.")
    if settings.split == "leave_one_out" and not is_timed:
        logger.warning(f"{ratings.source} has no times, so leave_one_out holds out a random item of each user.")
    if settings.split or not is_timed or settings.name != "custom":
        return settings.split or "random"
    return "leave_one_out" if ratings.form.row_order else "time"


def split_like(test: RawEvents, ratings: RawEvents, events: Events, users: Vocabulary, settings: DataSettings) -> str:
    """As `split_of`, but auto goes by how a given test file lies in time, so that validation poses the same task."""
    manner = split_of(ratings, settings)
    if settings.split or manner != "time":
        return manner
    if test.time is None or events.time is None:
        return "random"
    user, last = users.codes(test.user), np.maximum.reduceat(events.time, run_starts(events.user))
    if np.mean(test.time >= last.max()) >= _NEARLY_ALL:
        return "time"
    return "leave_one_out" if np.mean(test.time[user >= 0] >= last[user[user >= 0]]) >= _NEARLY_ALL else "random"


def draw_validation(events: Events, manner: str, settings: DataSettings) -> tuple[str, np.ndarray]:
    """How validation rows are held out, and which: bool [events].

    Where users come once and leave, few have events on both sides of a cut in time. Unless the settings ask for that
    cut, each user's own latest events are then held out.
    """

    def draw(manner: str) -> np.ndarray:
        return held_out(events, manner, settings.validation_fraction, np.random.default_rng([settings.split_seed, 1]))

    held = draw(manner)
    if manner == "time" and not settings.split and settings.validation_fraction:
        before, after = (np.bincount(events.user[side], minlength=events.shape[0]) > 0 for side in (~held, held))
        if (on_both_sides := np.sum(before & after)) < min(_ENOUGH_USERS, np.sum(before | after) / 2):
            logger.info(f"Only {on_both_sides:,} users span the last period, so each user's latest events validate.")
            return "latest", draw("latest")
    return manner, held


def late_repeats(events: Events, manner: str) -> float | None:
    """The share of the latest events whose pair had an event at an earlier time, where the split goes by time."""
    if events.time is None or manner == "random":
        return None
    starts = run_starts(pair_keys(events.user, events.item))
    first = np.repeat(events.time[starts], np.diff(starts, append=len(events)))
    late = events.time >= np.quantile(events.time, 1 - _LATE_SHARE)
    return round(float(np.mean(events.time[late] > first[late])), 4)
