"""Rows in the user's own ids to a split `Dataset`."""

import logging
import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from common.data.dataset import Dataset, Interactions
from common.data.encoding import encode_test, encode_with_times, pair_keys
from common.data.ids import codes, in_order
from common.data.settings import DataSettings
from common.data.splitting import held_out
from common.data.trust import trust_graph
from common.errors import InputError

logger = logging.getLogger(__name__)


class _Split(NamedTuple):
    """Rows whose codes follow the order of the ids, which is what the random draws go by."""

    known: Interactions
    time: np.ndarray | None  # of the known rows
    test: Interactions
    strangers: int = 0  # test pairs whose users have no code


def assemble(
    settings: DataSettings, ratings: pd.DataFrame, test: pd.DataFrame | None, trust: pd.DataFrame | None
) -> Dataset:
    """Merges, splits and numbers what `read_ratings` and `read_trust` return."""
    users, items = in_order(ratings["user"].cat.categories), in_order(ratings["item"].cat.categories)
    known, time = encode_with_times(ratings, users, items, settings.min_rating)
    merged = len(ratings) - len(known)
    _check_positives(known, ratings, settings)
    if test is None:
        known, time, tested, strangers = _draw_test(known, time, settings, ratings.attrs["source"])
    else:
        known, time, tested, strangers = _given_test(known, test, users, items, settings)
    held = _draw_validation(known, time, settings)
    del time

    is_rater = np.bincount(known.user, minlength=len(users)) > 0
    dropped = strangers + int(np.count_nonzero(~is_rater[tested.user]))
    tested, users = tested.select(is_rater[tested.user]), users[is_rater]
    graph = sparse.csr_array((len(users), len(users)), dtype=np.float32)
    if trust is not None:
        users, graph = trust_graph(trust, users)

    catalogue, beyond = _item_order(known, held, tested)
    user_code, item_code = (np.cumsum(is_rater) - 1).astype(np.int32), np.zeros(tested.shape[1], np.int32)
    item_code[np.append(catalogue, beyond)] = np.arange(len(catalogue) + len(beyond))
    tested, _ = _renumbered(tested, user_code, item_code, (len(users), len(catalogue) + len(beyond)))
    known, order = _renumbered(known, user_code, item_code, (len(users), len(catalogue)))
    train, validation = known.select(~held[order]), known.select(held[order])

    protocol = _protocol(settings, given=test is not None) | {
        "users": len(users),
        "items": len(catalogue),
        "train_rows": len(train),
        "validation_rows": len(validation),
        "test_rows": len(tested),
        "test_has_ratings": "rating" in (ratings if test is None else test),
        "trust_links": int(graph.nnz),
        "merged_rows": merged,
        "dropped_test_rows": dropped,
        "unseen_test_items": len(beyond),
    }
    _log(protocol, known)
    rated = bool((known.rating != 1).any())
    return Dataset(users, items[catalogue], known, train, validation, tested, graph, rated, protocol)


def _draw_test(rows: Interactions, time: np.ndarray | None, settings: DataSettings, source: str) -> _Split:
    if settings.split == "time" and (time is None or time.min() == time.max()):
        found = "no time column" if time is None else "the same time on every row"
        raise InputError(f"data.split=time needs times, and {source} has {found}.")
    held = held_out(rows.user, time, settings.split, settings.test_fraction, np.random.default_rng(settings.split_seed))
    return _Split(rows.select(~held), None if time is None else time[~held], rows.select(held))


def _given_test(
    known: Interactions, test: pd.DataFrame, users: pd.Index, items: pd.Index, settings: DataSettings
) -> _Split:
    _check_test(test, known, users, items)
    strangers = test.loc[codes(test["user"], users) < 0, ["user", "item"]].drop_duplicates()
    return _Split(known, None, encode_test(test, users, items, settings.min_rating), len(strangers))


def _draw_validation(known: Interactions, time: np.ndarray | None, settings: DataSettings) -> np.ndarray:
    rng = np.random.default_rng([settings.split_seed, 1])
    held = held_out(known.user, time, settings.split, settings.validation_fraction, rng)
    has_history = np.bincount(known.user[~held], minlength=known.shape[0]) > 0
    return held & has_history[known.user]


def _renumbered(
    rows: Interactions, user_code: np.ndarray, item_code: np.ndarray, shape: tuple[int, int]
) -> tuple[Interactions, np.ndarray]:
    """The rows under their final codes, sorted again, and where each came from."""
    rows = replace(rows, user=user_code[rows.user], item=item_code[rows.item], shape=shape)
    order = np.argsort(pair_keys(rows.user, rows.item))
    return rows.select(order), order


def _item_order(known: Interactions, held: np.ndarray, test: Interactions) -> tuple[np.ndarray, np.ndarray]:
    """The items of `known` from the most to the least popular outside `held`, and the items that only `test` has."""
    width = test.shape[1]
    is_known = np.bincount(known.item, minlength=width) > 0
    by_popularity = np.argsort(-np.bincount(known.item[known.positive & ~held], minlength=width), kind="stable")
    is_tested = np.bincount(test.item, minlength=width) > 0
    return by_popularity[is_known[by_popularity]], np.flatnonzero(is_tested & ~is_known)


def _check_positives(rows: Interactions, ratings: pd.DataFrame, settings: DataSettings) -> None:
    source, threshold = ratings.attrs["source"], f"data.min_rating={settings.min_rating:g}"
    if "rating" not in ratings and settings.min_rating > 1:
        raise InputError(f"{threshold} needs ratings, and {source} has no rating column.")
    if not rows.positive.any():
        rule = f"reaches {threshold}" if math.isfinite(settings.min_rating) else "is above 0"
        raise InputError(f"No rating in {source} {rule}: the highest is {rows.rating.max():g}. Set data.min_rating.")


def _check_test(test: pd.DataFrame, known: Interactions, users: pd.Index, items: pd.Index) -> None:
    user, item = codes(test["user"], users), codes(test["item"], items)
    source = test.attrs["source"]
    for name, found in (("user", user), ("item", item)):
        if (found < 0).all():
            raise InputError(f"{source} shares no {name} id with the training ratings.")
    trained, pairs = pair_keys(known.user, known.item), pair_keys(user, item)
    shared = np.flatnonzero(trained[np.searchsorted(trained[:-1], pairs)] == pairs)
    if len(shared):
        first = shared[0]
        raise InputError(
            f"{source}, {test.index.name} {test.index[first]}: user {str(users[user[first]])!r} and item "
            f"{str(items[item[first]])!r} are also in the training ratings. Test and training rows must not overlap, "
            f"and {len(shared):,} do."
        )


def _protocol(settings: DataSettings, given: bool) -> dict[str, Any]:
    return {
        "data": settings.name,
        "split": "given" if given else settings.split,
        "split_seed": settings.split_seed,
        "test_fraction": None if given else settings.test_fraction,
        "validation_fraction": settings.validation_fraction,
        "min_rating": settings.min_rating if math.isfinite(settings.min_rating) else None,
    }


def _log(protocol: dict[str, Any], known: Interactions) -> None:
    counts = "{users:,} users, {items:,} items; {train_rows:,} training, {validation_rows:,} validation and "
    logger.info((counts + "{test_rows:,} test rows ({split} split).").format(**protocol))
    notes = {
        "rows repeated a pair and were merged": protocol["merged_rows"],
        "rows are rated too low to be positives, and count only as seen": len(known) - known.positive.sum(),
        "test rows were dropped, as their users have no training rows": protocol["dropped_test_rows"],
        "test items have no training rows, and count as misses": protocol["unseen_test_items"],
    }
    for note, count in notes.items():
        if count:
            logger.info(f"{count:,} {note}.")
