"""Refusing data that reads well, but cannot mean what it seems to."""

import math

import numpy as np

from common.data.events import RawEvents
from common.data.ids import Vocabulary
from common.data.interactions import Interactions
from common.data.settings import DataSettings
from common.errors import InputError

_MANY_ROWS, _MANY_SHARE = 5, 0.02  # fewer ratings than this below the scale are slips, not a code


def scale_is_clear(ratings: RawEvents, settings: DataSettings) -> None:
    """Many zeros under a scale from 1 to 10 may mean "not rated". Scales such as 0/1, ±1 and -10 to 10 are clear."""
    if ratings.value is None or ratings.counts or math.isfinite(settings.min_rating):
        return
    low = ratings.value[ratings.value <= 0]
    if len(low) < max(_MANY_ROWS, _MANY_SHARE * len(ratings.value)) or len(np.unique(low)) > 2:
        return
    high, lowest = np.unique(ratings.value[ratings.value > 0]), low.min()
    if len(high) > 1 and high[-1] != -lowest:
        raise InputError(
            f"{ratings.source}: {len(low):,} of {len(ratings.value):,} ratings are as low as {lowest:g}, and the "
            f"others run from {high[0]:g} to {high[-1]:g}. If {lowest:g} means not rated, set data.unrated={lowest:g}. "
            f"If it is a dislike, set data.min_rating={high[0]:g}."
        )


def has_positives(rows: Interactions, ratings: RawEvents, settings: DataSettings) -> None:
    source, threshold = ratings.source, f"data.min_rating={settings.min_rating:g}"
    if not len(rows.rated()) and settings.min_rating > 1:
        raise InputError(f"{threshold} needs ratings, and {source} has no rating column.")
    if not rows.positive.any():
        rule = f"reaches {threshold}" if math.isfinite(settings.min_rating) else "is above 0"
        highest = rows.rated().rating.max(initial=-np.inf)
        raise InputError(f"No rating in {source} {rule}: the highest is {highest:g}. Set data.min_rating.")


def shares_ids(test: RawEvents, users: Vocabulary, items: Vocabulary) -> None:
    for name, codes in (("user", users.codes(test.user.categories)), ("item", items.codes(test.item.categories))):
        if (codes < 0).all():
            raise InputError(f"{test.source} shares no {name} id with the training ratings.")
