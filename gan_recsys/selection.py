"""From the ids in a request to codes, and from ranked codes back to a table of ids."""

import logging
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from common.data.ids import codes
from common.errors import InputError
from common.evaluation.ranking import Lists
from gan_recsys.run import Run

Ids = Iterable[Any] | str | int

MOST_ROWS = 200_000_000  # in the answer to one request
_REMEDY = "With unknown=popular, unknown items and friends are skipped, and unknown users get a most-popular list."

_log = logging.getLogger(__name__)


def report_unknown(ids: pd.Index, kind: str, strict: bool = True, remedy: str = _REMEDY) -> None:
    """An id that the model has not met is an error or, if the caller asked to carry on, a warning."""
    if not len(ids):
        return
    listed = ", ".join(repr(str(name)) for name in ids[:5]) + (f" and {len(ids) - 5:,} more" if len(ids) > 5 else "")
    if strict:
        raise InputError(f"Unknown {kind}: {listed}. {remedy}".strip())
    _log.warning("Unknown %s: %s.", kind, listed)


def find(
    ids: Ids, vocabulary: pd.Index, kind: str, strict: bool = True, remedy: str = _REMEDY
) -> tuple[pd.Index, np.ndarray]:
    """The distinct ids in the order given, and their positions in `vocabulary` or -1."""
    given = [ids] if isinstance(ids, str | int | np.integer) else ids
    names = pd.Index(list(dict.fromkeys(map(str, given))), dtype=str)
    found = codes(names, vocabulary)
    if (found >= 0).all():
        return vocabulary.take(found), found
    report_unknown(names[found < 0], kind, strict, remedy)
    return names, found


def find_users(
    users: Ids | None, vocabulary: pd.Index, strict: bool = True, remedy: str = _REMEDY
) -> tuple[pd.Index, np.ndarray]:
    """As `find`, with None for everyone."""
    return (
        (vocabulary, np.arange(len(vocabulary))) if users is None else find(users, vocabulary, "users", strict, remedy)
    )


def check_length(top_n: int, users: int, candidates: int) -> None:
    if top_n < 1:
        raise InputError(f"top_n must be at least 1, not {top_n}.")
    if users * min(top_n, candidates) > MOST_ROWS:
        raise InputError(f"That would be over {MOST_ROWS:,} rows. Ask for fewer users at a time, or a lower top_n.")


def item_offset(run: Run, allow: Ids | None, deny: Ids | None, penalty: float, strict: bool) -> np.ndarray | None:
    """What to add to each item's score: the popularity penalty, and -inf for items that the lists rule out."""
    if not math.isfinite(penalty):
        raise InputError(f"popularity_penalty must be a finite number, not {penalty}.")
    offset = run.scorer.penalty(penalty)
    for name, ids, barred_if_listed in (("allow", allow, False), ("deny", deny, True)):
        if ids is not None:
            listed = np.isin(np.arange(len(run.items)), find(ids, run.items, f"items in the {name} list", strict)[1])
            offset = np.where(listed == barred_if_listed, -np.inf, 0 if offset is None else offset).astype(np.float32)
    return offset


def as_table(users: pd.Index, lists: Lists, kind: str, ids: pd.Index, titles: pd.Series | None = None) -> pd.DataFrame:
    """Columns user, rank, `kind`, score and perhaps title, where `ids` and `titles` go by the listed codes."""
    row, place = np.nonzero(lists.columns >= 0)
    listed = lists.columns[row, place]
    columns = {"user": users.array.take(row), "rank": place + 1, kind: ids.array.take(listed)}
    columns["score"] = lists.scores[row, place]
    if titles is not None:
        columns["title"] = titles.array.take(listed)
    return pd.DataFrame(columns, copy=False)
