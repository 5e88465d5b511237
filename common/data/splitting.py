"""Which rows to hold out. Rows arrive sorted by user and item id, so a split depends on the rows and the seed alone."""

import numpy as np


def held_out(
    user: np.ndarray, time: np.ndarray | None, manner: str, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """Picks rows to hold out: bool [rows].

    Args:
        user: Ascending user codes [rows].
        time: When each row happened [rows], if known. The "time" manner needs it.
        manner: A value of `data.split`. Only "time" can take all of a user's rows.
        fraction: The share to hold out. For "leave_one_out", all that matters is whether it is 0.
        rng: Draws the rows and breaks ties.
    """
    if fraction == 0:
        return np.zeros(len(user), bool)
    count = round(fraction * len(user))
    if manner == "time":
        assert time is not None
        return _above_cut(time, min(count, len(user) - 1))
    draw = rng.random(len(user))
    starts = np.flatnonzero(np.diff(user, prepend=-1))
    sizes = np.diff(starts, append=len(user))

    def is_users_largest(values: np.ndarray) -> np.ndarray:
        return values == np.repeat(np.maximum.reduceat(values, starts), sizes)

    if manner == "leave_one_out":
        latest = draw if time is None else np.where(is_users_largest(time), draw, -1)
        return is_users_largest(latest) & np.repeat(sizes > 1, sizes)
    # Each user's lowest draw, the row least likely to be taken anyway, stays in training.
    draw[is_users_largest(-draw)] = -1
    return _above_cut(draw, min(count, len(user) - len(starts)))


def _above_cut(values: np.ndarray, count: int) -> np.ndarray:
    """The `count` largest values, or fewer where equal values would fall on both sides."""
    cut = len(values) - count - 1
    return values > np.partition(values, cut)[cut]
