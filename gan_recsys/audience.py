"""Users described at request time, by a history and perhaps by their friends."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
from scipy import sparse

from common.data.dataset import Interactions
from common.data.encoding import encode, pair_keys
from common.data.ids import codes, extended
from common.data.rows import Rows
from common.data.trust import friendships
from common.evaluation.ranking import Audience
from common.training.tables import history_rows
from gan_recsys.run import Run
from gan_recsys.selection import report_unknown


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
        friends = friends.maximum(_new_friends(run, friendships(links), ids, strict))
    user = np.where(code < 0, run.shape.users, code).astype(np.int32)
    audience = Audience(jax.device_put(user), history_rows(rows), Rows.of(friends), Rows.of(rows.matrix()))
    return ids, audience.subset(np.arange(len(ids)))


def is_informative(audience: Audience, known_users: int) -> np.ndarray:
    """Whether each row gives the model something to go on: a known user, a positive item or a friend."""
    return (audience.user < known_users) | (audience.history.length + audience.friends.length > 0)  # type: ignore[return-value]


def _new_rows(run: Run, history: pd.DataFrame, ids: pd.Index, strict: bool) -> Interactions:
    named = history["item"].cat.categories
    report_unknown(named[codes(named, run.items) < 0], "items in the history", strict)
    rows = encode(history, ids, run.items, run.config.data.min_rating)
    if "rating" in history:
        return rows
    return replace(rows, rating=np.full(len(rows), run.scorer.mean_rating, np.float32))  # neither liked nor disliked


def _new_friends(run: Run, links: pd.DataFrame, ids: pd.Index, strict: bool) -> sparse.csr_array:
    user, friend = codes(links["user"], ids), codes(links["friend"], run.users)
    known = friend >= 0
    report_unknown(pd.Index(links["friend"][~known].unique()), "friends", strict)
    return sparse.csr_array(
        (np.ones(known.sum(), np.float32), (user[known], friend[known])), (len(ids), len(run.users))
    )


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
