"""From the ids in a request to codes, and from ranked codes back to a table of ids."""

import logging
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from common.data.ids import Vocabulary, as_text, is_integer, plain_spelling
from common.data.reading.side_files import read_ids
from common.errors import InputError
from common.evaluation.ranking import Lists
from gan_recsys.run import Run

Ids = Any  # one id, any collection of ids, a DataFrame, or the path of a file of ids

_TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".dat", ".parquet", ".xlsx", ".json", ".jsonl", ".gz", ".zip")
MOST_ROWS = 200_000_000  # in the answer to one request
_REMEDY = "With unknown=popular, unknown items and friends are skipped, and unknown users get a most-popular list."

_log = logging.getLogger(__name__)


def report_unknown(ids: pd.Index, kind: str, strict: bool = True, remedy: str = _REMEDY) -> None:
    """An id that the model has not met is an error or, if the caller asked to carry on, a warning."""
    if not len(ids):
        return
    shown = ", ".join(repr(str(name)) for name in ids[:5]) + (f" and {len(ids) - 5:,} more" if len(ids) > 5 else "")
    if strict:
        raise InputError(f"Unknown {kind}: {shown}. {remedy}".strip())
    _log.warning("Unknown %s: %s.", kind, shown)


def listed(run: Run, ids: Ids, of: str) -> pd.Index:
    """The ids of users or items that an argument stands for."""
    known = run.users if of == "user" else run.items
    # A user's id may come from a visitor, so there a text is never taken for a path.
    if of == "item" and isinstance(ids, str) and _is_unknown(ids, known):
        ids = Path(ids) if os.path.isfile(ids) or ids.lower().endswith(_TABLE_ENDINGS) else ids  # noqa: PTH113
    if isinstance(ids, pd.DataFrame) and ids.empty:
        return pd.Index([], dtype=str)
    if isinstance(ids, pd.DataFrame | os.PathLike):
        read, is_sure = read_ids(ids, of, run.config.data.encoding, run.form.names.get(of, ""))
        if not is_sure and (known.codes(read) < 0).all():
            raise InputError(
                f"No known {of} is in a list's first column ({str(read[0])!r}, ...). Name the right one {of}."
            )
        return read
    given = as_ids(ids, of)
    if all(type(name) in (int, np.int64) and abs(int(name)) < 2**63 for name in given):
        return pd.Index(list(dict.fromkeys(given)), dtype=np.int64)
    return as_text(dict.fromkeys(as_text(given)))


def as_ids(ids: Any, of: str) -> list[Any]:
    """One id or a collection of them, as a list."""
    ids = ids.ravel() if isinstance(ids, np.ndarray) else ids
    given = list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]
    for name in given:
        if isinstance(name, list | set | dict | np.ndarray | pd.Series | pd.Index | pd.DataFrame | os.PathLike):
            raise InputError(f"A list of {of}s must hold ids, but one of its entries is a {type(name).__name__}.")
    return given


def _is_unknown(name: str, known: Vocabulary) -> bool:
    return known.codes(pd.Index([name]))[0] < 0


def spelt_as_known(ids: pd.Index, known: Vocabulary) -> tuple[pd.Index, np.ndarray]:
    """The distinct ids in the order given, in the run's own spelling and type, and their codes or -1."""
    codes = known.codes(ids)
    if (codes >= 0).all():
        codes = pd.unique(codes)
        return known.ids.take(codes), codes
    plain = plain_spelling(ids)
    if known.ids.dtype == np.int64 and is_integer(plain).all():
        names = plain.astype(np.int64)
    else:
        names = as_text(ids).where(codes < 0, as_text(known.ids.take(codes)))
    return names[~plain.duplicated()], codes[~plain.duplicated()]


def find(ids: pd.Index, known: Vocabulary, kind: str, strict: bool = True, remedy: str = _REMEDY) -> np.ndarray:
    """The ids' codes, with -1 for unknown ones if those are allowed."""
    codes = known.codes(ids)
    report_unknown(ids[codes < 0], kind, strict, remedy)
    return codes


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
    if allow is None and deny is None:
        return offset
    eligible = np.full(len(run.items), allow is None)
    if allow is not None:
        codes = find(listed(run, allow, "item"), run.items, "items in the allow list", strict)
        eligible[codes[codes >= 0]] = True
    if deny is not None:
        denied = listed(run, deny, "item")
        _refuse_near_misses(denied, run.items)
        codes = find(denied, run.items, "items in the deny list", strict)
        eligible[codes[codes >= 0]] = False
    return np.where(eligible, 0 if offset is None else offset, -np.inf).astype(np.float32)


def _refuse_near_misses(denied: pd.Index, items: Vocabulary) -> None:
    """Skipping an unknown item is safe, unless it is a known one that a spreadsheet has altered."""

    def loosely(ids: pd.Index) -> pd.Index:
        return plain_spelling(ids).str.casefold().str.lstrip("'0")

    codes = items.codes(denied)
    if (codes < 0).any():
        unknown, others = denied[codes < 0], items.ids.delete(codes[codes >= 0])
        if (near := loosely(unknown).isin(loosely(others))).any():
            meant = others[loosely(others) == loosely(unknown[near])[0]][0]
            raise InputError(
                f"The deny list has {str(unknown[near][0])!r}, which is no item. Did you mean {str(meant)!r}?"
            )


def as_table(users: pd.Index, lists: Lists, kind: str, ids: pd.Index, titles: pd.Series | None = None) -> pd.DataFrame:
    """Columns user, rank, `kind`, score and perhaps title, where `ids` and `titles` go by the listed codes."""
    row, place = np.nonzero(lists.columns >= 0)
    codes = lists.columns[row, place]
    columns = {"user": users.array.take(row), "rank": place + 1, kind: ids.array.take(codes)}
    columns["score"] = lists.scores[row, place]
    if titles is not None:
        columns["title"] = titles.array.take(codes)
    return pd.DataFrame(columns, copy=False)
