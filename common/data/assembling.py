"""Events in the user's own ids to a split `Dataset`. The split comes first, and repeats merge on each side of it."""

import logging
import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from common.data import checks, protocols
from common.data.dataset import Dataset
from common.data.events import Events, RawEvents
from common.data.ids import Vocabulary, in_order
from common.data.interactions import Interactions, merge
from common.data.settings import DataSettings
from common.data.splitting import held_out, split_links
from common.data.trust import Links, trust_graph
from common.errors import InputError

logger = logging.getLogger(__name__)

_MANY_REPEATS = 0.15  # of the late events: enough that a list without them misses much of what users do


def assemble(settings: DataSettings, ratings: RawEvents, test: RawEvents | None, trust: Links | None) -> Dataset:
    """Splits, merges and numbers. Until the last step codes follow the order of the ids, which the draws go by."""
    checks.scale_is_clear(ratings, settings)
    ratings = protocols.core(ratings, settings.min_events)
    users, items = (Vocabulary(in_order(ids.categories)) for ids in (ratings.user, ratings.item))
    events = ratings.encode(users, items)
    if test is None:
        manner = protocols.split_of(ratings, settings)
        held = held_out(events, manner, settings.test_share, np.random.default_rng(settings.split_seed))
        events, later = events.select(~held), events.select(held)
    else:
        checks.shares_ids(test, users, items)
        manner = protocols.split_like(test, ratings, events, users, settings)
        users = users.extended(test.user.categories)
        events, items = replace(events, shape=(len(users), len(items))), test.wider_catalogue(users, items)
        later = test.encode(users, items)
    validation_manner, validates = protocols.draw_validation(events, manner, settings)

    is_rater = np.bincount(events.user, minlength=len(users)) > 0
    newcomers, later = later.select(~is_rater[later.user]), later.select(is_rater[later.user])
    users = Vocabulary(users.ids[is_rater].astype(ratings.user.categories.dtype))
    graph = sparse.csr_array((len(users), len(users)), dtype=np.float32)
    if trust is not None:
        users, graph = trust_graph(trust, users)
    graph, test_links = split_links(graph, settings.test_links, np.random.default_rng([settings.split_seed, 2]))

    dropped = len(merge(newcomers, settings))
    catalogue, beyond = _item_order(events, merge(events.select(~validates), settings), later)
    user_code, item_code = (np.cumsum(is_rater) - 1).astype(np.int32), np.full(later.shape[1], -1, np.int32)
    item_code[np.append(catalogue, beyond)] = np.arange(len(catalogue) + len(beyond))
    newcomers = _renumbered_newcomers(newcomers, item_code, len(catalogue) + len(beyond))
    later = _recoded(later, user_code, item_code, (len(users), len(catalogue) + len(beyond))).sorted()
    events = _recoded(events, user_code, item_code, (len(users), len(catalogue)))
    order = events.order()
    events, validates = events.select(order), validates[order]

    known, train = merge(events, settings), merge(events.select(~validates), settings)
    checks.has_positives(known, ratings, settings)
    validation, held_pairs = merge(events.select(validates), settings), merge(later, settings)
    validation, tested = (
        (validation, held_pairs) if settings.repeats else (validation.without(train), held_pairs.without(known))
    )
    if test is not None and not len(tested):
        raise InputError(f"{test.source} has no pair of a known user that is not also in the training ratings.")
    protocol = _protocol(settings, "given" if test else manner) | {
        "validation_split": validation_manner,
        "late_repeats": protocols.late_repeats(events, validation_manner),
        "users": len(users),
        "items": len(catalogue),
        "train_rows": len(train),
        "validation_rows": len(validation),
        "test_rows": len(tested),
        "trust_links": int(graph.nnz),
        "merged_rows": len(events) - len(known),
        "repeated_test_rows": len(held_pairs) - len(tested),
        "dropped_test_rows": dropped,
        "unseen_test_items": len(beyond),
    }
    _log(protocol, known)
    ids = users.ids, items.ids[catalogue].astype(ratings.item.categories.dtype), items.ids[beyond]
    return Dataset(
        *ids, events, validates, known, train, validation, tested, graph, test_links, newcomers, ratings.form, protocol
    )


def _recoded(events: Events, user_code: np.ndarray, item_code: np.ndarray, shape: tuple[int, int]) -> Events:
    return replace(events, user=user_code[events.user], item=item_code[events.item], shape=shape)


def _renumbered_newcomers(events: Events, item_code: np.ndarray, first_free: int) -> Events:
    """Items that nobody else has get codes past all others."""
    users, user = np.unique(events.user, return_inverse=True)
    item = np.where(item_code[events.item] < 0, first_free + events.item, item_code[events.item])
    return replace(
        events, user=user.astype(np.int32), item=item, shape=(len(users), first_free + len(item_code))
    ).sorted()


def _item_order(known: Events, train: Interactions, test: Events) -> tuple[np.ndarray, np.ndarray]:
    """The items of `known` from the most to the least popular in `train`, and the items that only `test` has."""
    width = test.shape[1]
    is_known = np.bincount(known.item, minlength=width) > 0
    by_popularity = np.argsort(-np.bincount(train.item[train.positive], minlength=width), kind="stable")
    is_tested = np.bincount(test.item, minlength=width) > 0
    return by_popularity[is_known[by_popularity]], np.flatnonzero(is_tested & ~is_known)


def _protocol(settings: DataSettings, split: str) -> dict[str, Any]:
    return {
        "data": settings.name,
        "split": split,
        "split_seed": settings.split_seed,
        "test_fraction": None if split == "given" else settings.test_share,
        "validation_fraction": settings.validation_fraction,
        "train_on_validation": settings.train_on_validation,
        "repeats": settings.repeats,
        "min_events": settings.min_events,
        "min_rating": settings.min_rating if math.isfinite(settings.min_rating) else None,
    }


def _log(protocol: dict[str, Any], known: Interactions) -> None:
    counts = "{users:,} users, {items:,} items; {train_rows:,} training, {validation_rows:,} validation and "
    logger.info((counts + "{test_rows:,} test rows ({split} split).").format(**protocol))
    notes = {
        "rows repeat a pair, and count with it": protocol["merged_rows"],
        "pairs are dislikes or rated too low to be positives, and count only as seen": (~known.positive).sum(),
        "test pairs were dropped, as their users already have those items": protocol["repeated_test_rows"],
        "test pairs were dropped, as their users have no training rows": protocol["dropped_test_rows"],
        "test items have no training rows, and count as misses": protocol["unseen_test_items"],
    }
    if not protocol["repeats"] and (repeats := protocol["late_repeats"] or 0) >= _MANY_REPEATS:
        logger.warning(
            f"{repeats:.0%} of the latest events repeat a user's earlier item, and such items are never listed. "
            "To list them and count them as hits, set data.repeats=true."
        )
    for note, count in notes.items():
        if count:
            logger.info(f"{count:,} {note}.")
