"""Rows in the user's own ids to a split `Dataset`."""

import logging
import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from common.data.dataset import Dataset, Interactions
from common.data.encoding import encode, encode_with_times, pair_keys
from common.data.ids import codes, extended, in_order
from common.data.settings import DataSettings
from common.data.splitting import held_out
from common.data.trust import trust_graph
from common.errors import InputError

logger = logging.getLogger(__name__)


def assemble(
    settings: DataSettings, ratings: pd.DataFrame, test: pd.DataFrame | None, trust: pd.DataFrame | None
) -> Dataset:
    """Merges, splits and numbers what `read_ratings` and `read_trust` return."""
    users, items = in_order(ratings["user"].cat.categories), in_order(ratings["item"].cat.categories)
    known, time = encode_with_times(ratings, users, items, settings.min_rating)
    merged = len(ratings) - len(known)
    _check_positives(known, ratings, settings)
    if test is None:
        manner, every_item = settings.split, items
        if manner == "time" and time is None:
            raise InputError(f"data.split=time needs times, and {ratings.attrs['source']} has no time column.")
        held = held_out(known.user, time, manner, settings.test_fraction, np.random.default_rng(settings.split_seed))
        known, tested, time = known.select(~held), known.select(held), None if time is None else time[~held]
        test_rows = len(tested)
    else:
        _check_test(test, known, users, items)
        manner, every_item = "random", extended(items, test["item"].cat.categories)
        tested = encode(test, users, every_item, settings.min_rating)
        test_rows = len(tested) + len(test.loc[codes(test["user"], users) < 0, ["user", "item"]].drop_duplicates())

    held = held_out(
        known.user, time, manner, settings.validation_fraction, np.random.default_rng([settings.split_seed, 1])
    )
    held &= (np.bincount(known.user[~held], minlength=len(users)) > 0)[known.user]  # no history, nothing to validate

    is_rater = np.bincount(known.user, minlength=len(users)) > 0
    tested = tested.select(is_rater[tested.user])
    user_code, users = (np.cumsum(is_rater) - 1).astype(np.int32), users[is_rater]
    graph = sparse.csr_array((len(users), len(users)), dtype=np.float32)
    if trust is not None:
        users, graph = trust_graph(trust, users)
    catalogue, beyond = _item_order(known, held, tested, len(every_item))
    item_code = np.zeros(len(every_item), np.int32)
    item_code[np.append(catalogue, beyond)] = np.arange(len(catalogue) + len(beyond))

    def renumbered(rows: Interactions, width: int) -> tuple[Interactions, np.ndarray]:
        rows = replace(rows, user=user_code[rows.user], item=item_code[rows.item], shape=(len(users), width))
        order = np.argsort(pair_keys(rows.user, rows.item))
        return rows.select(order), order

    tested, _ = renumbered(tested, len(catalogue) + len(beyond))
    known, order = renumbered(known, len(catalogue))
    train, validation = known.select(~held[order]), known.select(held[order])
    protocol = _protocol(settings, given=test is not None) | {
        "users": len(users),
        "items": len(catalogue),
        "train_rows": len(train),
        "validation_rows": len(validation),
        "test_rows": len(tested),
        "trust_links": int(graph.nnz),
        "merged_rows": merged,
        "dropped_test_rows": test_rows - len(tested),
        "unseen_test_items": len(beyond),
    }
    _log(protocol, known)
    rated = bool((known.rating != 1).any())
    return Dataset(users, items[catalogue], known, train, validation, tested, graph, rated, protocol)


def _item_order(known: Interactions, held: np.ndarray, test: Interactions, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The items of `known` from the most to the least popular outside `held`, and the items that only `test` has."""
    is_known = np.bincount(known.item, minlength=width) > 0
    by_popularity = np.argsort(-np.bincount(known.item[known.positive & ~held], minlength=width), kind="stable")
    is_tested = np.bincount(test.item, minlength=width) > 0
    return by_popularity[is_known[by_popularity]], np.flatnonzero(is_tested & ~is_known)


def _check_positives(rows: Interactions, ratings: pd.DataFrame, settings: DataSettings) -> None:
    if rows.positive.any():
        return
    rule = f"reaches data.min_rating={settings.min_rating:g}" if math.isfinite(settings.min_rating) else "is above 0"
    found = f"the highest is {rows.rating.max():g}" if "rating" in ratings else "it has no rating column"
    raise InputError(f"No rating in {ratings.attrs['source']} {rule}: {found}. Set a lower data.min_rating.")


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
