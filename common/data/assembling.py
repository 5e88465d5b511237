"""Events in the user's own ids to a split `Dataset`. The split comes first, and repeats merge on each side of it."""

import logging
import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from common.data.dataset import Dataset
from common.data.events import Events, RawEvents, pair_keys
from common.data.ids import Vocabulary, in_order
from common.data.interactions import Interactions, merge
from common.data.settings import DataSettings
from common.data.splitting import held_out
from common.data.trust import Links, trust_graph
from common.errors import InputError

logger = logging.getLogger(__name__)


def assemble(settings: DataSettings, ratings: RawEvents, test: RawEvents | None, trust: Links | None) -> Dataset:
    """Splits, merges and numbers. Until the last step codes follow the order of the ids, which the draws go by."""
    users, items = (Vocabulary(in_order(ids.categories)) for ids in (ratings.user, ratings.item))
    events = ratings.encode(users, items)
    if test is None:
        events, later = _draw_test(events, settings, ratings.source)
        strangers = 0
    else:
        _check_shares_ids(test, users, items)
        later = test.encode_test(users, items)
        strangers = len(np.unique(pair_keys(test.user.codes, test.item.codes)[users.codes(test.user) < 0]))
    manner = settings.split if test is None else "random"
    validates = held_out(events, manner, settings.validation_fraction, np.random.default_rng([settings.split_seed, 1]))

    is_rater = np.bincount(events.user, minlength=len(users)) > 0
    dropped = strangers + len(merge(later.select(~is_rater[later.user]), settings))
    later, users = later.select(is_rater[later.user]), Vocabulary(users.ids[is_rater])
    graph = sparse.csr_array((len(users), len(users)), dtype=np.float32)
    if trust is not None:
        users, graph = trust_graph(trust, users)

    catalogue, beyond = _item_order(events, merge(events.select(~validates), settings), later)
    user_code, item_code = (np.cumsum(is_rater) - 1).astype(np.int32), np.zeros(later.shape[1], np.int32)
    item_code[np.append(catalogue, beyond)] = np.arange(len(catalogue) + len(beyond))
    later = _recoded(later, user_code, item_code, (len(users), len(catalogue) + len(beyond))).sorted()
    events = _recoded(events, user_code, item_code, (len(users), len(catalogue)))
    order = events.order()
    events, validates = events.select(order), validates[order]

    known, train = merge(events, settings), merge(events.select(~validates), settings)
    _check_positives(known, ratings, settings)
    validation, held = merge(events.select(validates), settings).without(train), merge(later, settings)
    tested = held.without(known)
    if test is not None and not len(tested):
        raise InputError(f"{test.source} has no pair of a known user that is not also in the training ratings.")
    protocol = _protocol(settings, given=test is not None) | {
        "users": len(users),
        "items": len(catalogue),
        "train_rows": len(train),
        "validation_rows": len(validation),
        "test_rows": len(tested),
        "trust_links": int(graph.nnz),
        "merged_rows": len(events) - len(known),
        "repeated_test_rows": len(held) - len(tested),
        "dropped_test_rows": dropped,
        "unseen_test_items": len(beyond),
    }
    _log(protocol, known)
    ids = users.ids, items.ids[catalogue]
    return Dataset(*ids, events, validates, known, train, validation, tested, graph, ratings.form, protocol)


def _draw_test(events: Events, settings: DataSettings, source: str) -> tuple[Events, Events]:
    if settings.split == "time" and (events.time is None or events.time.min() == events.time.max()):
        found = "no time column" if events.time is None else "the same time on every row"
        raise InputError(f"data.split=time needs times, and {source} has {found}.")
    if settings.split == "leave_one_out" and events.time is None:
        logger.warning(f"{source} has no times, so leave_one_out holds out a random item of each user.")
    held = held_out(events, settings.split, settings.test_share, np.random.default_rng(settings.split_seed))
    return events.select(~held), events.select(held)


def _recoded(events: Events, user_code: np.ndarray, item_code: np.ndarray, shape: tuple[int, int]) -> Events:
    return replace(events, user=user_code[events.user], item=item_code[events.item], shape=shape)


def _item_order(known: Events, train: Interactions, test: Events) -> tuple[np.ndarray, np.ndarray]:
    """The items of `known` from the most to the least popular in `train`, and the items that only `test` has."""
    width = test.shape[1]
    is_known = np.bincount(known.item, minlength=width) > 0
    by_popularity = np.argsort(-np.bincount(train.item[train.positive], minlength=width), kind="stable")
    is_tested = np.bincount(test.item, minlength=width) > 0
    return by_popularity[is_known[by_popularity]], np.flatnonzero(is_tested & ~is_known)


def _check_positives(rows: Interactions, ratings: RawEvents, settings: DataSettings) -> None:
    source, threshold = ratings.source, f"data.min_rating={settings.min_rating:g}"
    if not len(rows.rated()) and settings.min_rating > 1:
        raise InputError(f"{threshold} needs ratings, and {source} has no rating column.")
    if not rows.positive.any():
        rule = f"reaches {threshold}" if math.isfinite(settings.min_rating) else "is above 0"
        highest = rows.rated().rating.max(initial=-np.inf)
        raise InputError(f"No rating in {source} {rule}: the highest is {highest:g}. Set data.min_rating.")


def _check_shares_ids(test: RawEvents, users: Vocabulary, items: Vocabulary) -> None:
    for name, codes in (("user", users.codes(test.user.categories)), ("item", items.codes(test.item.categories))):
        if (codes < 0).all():
            raise InputError(f"{test.source} shares no {name} id with the training ratings.")


def _protocol(settings: DataSettings, given: bool) -> dict[str, Any]:
    return {
        "data": settings.name,
        "split": "given" if given else settings.split,
        "split_seed": settings.split_seed,
        "test_fraction": None if given else settings.test_share,
        "validation_fraction": settings.validation_fraction,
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
    for note, count in notes.items():
        if count:
            logger.info(f"{count:,} {note}.")
