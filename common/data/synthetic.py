"""Generated ratings, trust links and titles, with a structure that a good model can find.

Items belong to genres. Each user has a main and a second genre, picks mostly from those, rates them higher, and trusts
mostly users of the same main genre. Popularity and activity are log-normal, so both have a long tail.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from common.errors import InputError

GENRES = ("Action", "Comedy", "Crime", "Drama", "Fantasy", "History", "Horror", "Music", "Romance", "Western")
_CHUNK = 2_000_000  # draws at a time, which bounds the temporary arrays
_YEAR_2020, _THREE_YEARS = 1_577_836_800, 94_608_000


def genre(codes: np.ndarray) -> np.ndarray:
    """The genre of items, or the main genre of users, by id."""
    return codes % len(GENRES)


def ratings(users: int, items: int, count: int | None = None, seed: int = 0) -> pd.DataFrame:
    """`count` distinct pairs (by default 30 a user) with ids "0", "1", ...: user, item, rating (1 to 5) and time."""
    most = users * items // 2
    count = count or min(30 * users, users * max(items // 4, 1))
    if not users <= count <= most:
        raise InputError(f"data.demo_ratings must be from {users} to {most} for {users} users and {items} items.")
    rng = np.random.default_rng(seed)
    second = rng.integers(len(GENRES), size=users)
    pick_item = _picker(rng.lognormal(sigma=1.0 + 0.8 * (items > 2000), size=items), rng)

    def choose(user: np.ndarray) -> np.ndarray:
        chance = rng.random(len(user))
        return pick_item(np.select([chance < 0.6, chance < 0.85], [genre(user), second[user]], -1))

    user, item = _distinct_pairs(rng.lognormal(sigma=0.8, size=users), items, count, choose, rng)
    value = rng.standard_normal(count, np.float32) * 0.6 + 3.0
    value += rng.normal(0, 0.4, users).astype(np.float32)[user] + rng.normal(0, 0.5, items).astype(np.float32)[item]
    value += np.float32(0.8) * (genre(item) == genre(user)) + np.float32(0.4) * (genre(item) == second[user])
    time = rng.integers(_YEAR_2020, _YEAR_2020 + _THREE_YEARS, count)
    columns = {"user": _ids(user, users), "item": _ids(item, items), "rating": value.round().clip(1, 5), "time": time}
    return pd.DataFrame(columns, copy=False)


def trust(users: int, seed: int = 0) -> pd.DataFrame:
    """About 8 directed links a user, most of them within a genre: columns user and friend."""
    rng = np.random.default_rng([seed, 1])
    pick_friend = _picker(rng.lognormal(size=users), rng)
    user = np.repeat(np.arange(users), rng.geometric(1 / 8, users))
    friend = pick_friend(np.where(rng.random(len(user)) < 0.85, genre(user), -1))
    friend = np.where(friend == user, (user + 1) % users, friend)
    return pd.DataFrame({"user": _ids(user, users), "friend": _ids(friend, users)}).drop_duplicates(ignore_index=True)


def titles(items: int) -> pd.DataFrame:
    """Titles that show the genre, such as "Comedy 11": columns item and title."""
    ids = np.arange(items)
    return pd.DataFrame({"item": ids, "title": pd.Index(GENRES)[genre(ids)] + " " + pd.Index(ids).astype(str)})


def _picker(weights: np.ndarray, rng: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
    """A function that draws an id from each genre given, in proportion to `weights`. Genre -1 means any."""
    ids = np.argsort(genre(np.arange(len(weights))), kind="stable")
    ends = np.cumsum(weights[ids])
    share = np.bincount(genre(ids), weights[ids], len(GENRES))
    low, width = np.append(np.cumsum(share) - share, 0), np.append(share, ends[-1])
    return lambda genres: ids[np.searchsorted(ends[:-1], low[genres] + width[genres] * rng.random(len(genres)))]


def _distinct_pairs(
    activity: np.ndarray, items: int, count: int, choose: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draws users by activity and their items by `choose` until `count` pairs differ. Every user has a pair."""
    everyone = np.arange(len(activity))
    pairs = everyone * items + choose(everyone)
    fresh_share = 1.0
    while missing := count - len(pairs):
        draws = int(min(1.3 * missing / fresh_share, count)) + 100
        user = np.repeat(everyone, rng.multinomial(draws, activity / activity.sum()))
        new = np.concatenate([part * items + choose(part) for part in np.array_split(user, draws // _CHUNK + 1)])
        new.sort()
        new = new[(np.diff(new, prepend=-1) > 0) & (pairs[np.searchsorted(pairs[:-1], new)] != new)]
        fresh_share = max(len(new), 1) / draws
        pairs = np.sort(np.append(pairs, rng.permutation(new)[:missing] if len(new) > missing else new))
    return (pairs // items).astype(np.int32), (pairs % items).astype(np.int32)


def _ids(codes: np.ndarray, count: int) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.RangeIndex(count).astype(str))
