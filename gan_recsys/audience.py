"""Users described at request time, by a history and perhaps by their friends."""

import logging
import math
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
from scipy import sparse

from common.data.dataset import Interactions
from common.data.encoding import encode, pair_keys
from common.data.ids import codes, extended
from common.data.rows import Rows
from common.data.trust import trust_graph
from common.errors import InputError
from common.evaluation.ranking import Audience
from common.training.tables import history_rows
from gan_recsys.run import Run

_log = logging.getLogger(__name__)


def report_unknown(ids: pd.Index, kind: str, strict: bool) -> None:
    """An id that the model has not met is an error or, if the caller asked to carry on, a warning."""
    if not len(ids):
        return
    listed = ", ".join(repr(str(name)) for name in ids[:5]) + (f" and {len(ids) - 5:,} more" if len(ids) > 5 else "")
    if strict:
        raise InputError(
            f"Unknown {kind}: {listed}. With unknown=popular, unknown items and friends are skipped and unknown users "
            "get a labelled most-popular list."
        )
    _log.warning("Unknown %s: %s.", kind, listed)


def describe(
    run: Run, history: pd.DataFrame | None, links: pd.DataFrame | None, strict: bool
) -> tuple[pd.Index, Audience]:
    """The users that `history` and `links` name. For a known user, these add to what the run has stored."""
    ids = run.users[:0]
    for frame in (history, links):
        ids = ids if frame is None else extended(ids, frame["user"].cat.categories)
    code = codes(ids, run.users)
    rows = _stored_rows(run.scorer.seen, code)
    if history is not None:
        rows = _merged(rows, _new_rows(run, history, ids, strict))
    friends = _stored_friends(run, code)
    if links is not None:
        everyone, graph = trust_graph(links, run.users)
        graph = graph[codes(ids, everyone)]
        named = np.unique(graph.indices)
        report_unknown(everyone[named[named >= run.shape.users]], "friends", strict)
        friends = friends.maximum(graph[:, : run.shape.users])
    user = np.where(code < 0, run.shape.users, code).astype(np.int32)
    audience = Audience(user, history_rows(rows), Rows.of(friends), Rows.of(rows.matrix()))
    return ids, jax.tree.map(_padded, audience)


def _new_rows(run: Run, history: pd.DataFrame, ids: pd.Index, strict: bool) -> Interactions:
    named = history["item"].cat.categories
    report_unknown(named[codes(named, run.items) < 0], "items in the history", strict)
    if "rating" in history:
        return encode(history, ids, run.items, run.config.data.min_rating)
    rows = encode(history, ids, run.items, -math.inf)
    return replace(rows, rating=np.full(len(rows), run.scorer.mean_rating, np.float32))


def _stored_rows(seen: Interactions, code: np.ndarray) -> Interactions:
    first, end = np.searchsorted(seen.user, code), np.searchsorted(seen.user, code, side="right")
    user = np.repeat(np.arange(len(code), dtype=np.int32), end - first)
    stored = seen.select(np.arange(len(user)) + (end - np.cumsum(end - first))[user])
    return replace(stored, user=user, shape=(len(code), seen.shape[1]))


def _merged(old: Interactions, new: Interactions) -> Interactions:
    """Both sets of rows; where they share a pair, the new one."""
    columns = (np.append(getattr(new, name), getattr(old, name)) for name in ("user", "item", "rating", "positive"))
    both = Interactions(*columns, shape=old.shape)  # type: ignore[misc,arg-type]
    return both.select(np.unique(pair_keys(both.user, both.item), return_index=True)[1])


def _stored_friends(run: Run, code: np.ndarray) -> sparse.csr_array:
    known = np.flatnonzero(code >= 0)
    pick = sparse.csr_array((np.ones(len(known), np.float32), (known, code[known])), (len(code), run.shape.users))
    return pick @ run.scorer.trust


def _padded(array: np.ndarray | jax.Array) -> np.ndarray:
    """Lengths grow by factors of 16, so that requests of like size share one compiled program."""
    size = 4096
    while size < len(array):
        size *= 16
    return np.pad(np.asarray(array), (0, size - len(array)))
