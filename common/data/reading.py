"""The one reader of users' data: ratings, trust links, titles and lists of ids.

A frame's index holds the line or row numbers of its source, and `attrs["source"]` names that source.
"""

import logging
import os
from typing import Literal

import numpy as np
import pandas as pd

from common.data import columns, names, values
from common.data.encoding import pair_keys
from common.data.settings import DataSettings
from common.data.sources import Source, read_table
from common.data.table import Table, is_blank
from common.errors import InputError

logger = logging.getLogger(__name__)

_SPELT_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def read_ratings(source: Source, settings: DataSettings, what: str = "ratings") -> pd.DataFrame:
    """Columns user and item (categorical), rating (float32) if there is one, and time if it matters.

    Times matter to a split that is not random, and where a pair has several ratings. A count, such as plays, becomes
    the pair's total. `what` names a DataFrame or a matrix in messages.
    """
    chosen = {role: getattr(settings, f"{role}_column") for role in names.RATINGS}
    known = columns.known_names(names.RATINGS) | {names.key(name) for name in chosen.values() if _is_name(name)}
    table = read_table(source, what, known, settings.encoding, _separator(settings.separator))
    found = columns.rating_columns(table, chosen)
    rows: dict = {role: values.ids(table, found[role]) for role in ("user", "item")}
    needs_times = settings.split != "random"
    if "rating" in found:
        advice = " Mend the row, or set data.rating_column=none to do without ratings."
        rating = values.numbers(table, found["rating"], "rating", advice)
        pair = pair_keys(rows["user"].codes, rows["item"].codes)
        if table.names and names.key(table.names[found["rating"]]) in names.COUNT_NAMES:
            rating = pd.Series(rating).groupby(pair, sort=False).transform("sum").to_numpy()
        elif "time" in found:
            needs_times = needs_times or _has_changed_rating(pair, rating)
        rows["rating"] = rating
    if "time" in found and needs_times:
        rows["time"] = values.times(table, found["time"])
    _log(table, found, f", {len(rows['user'].categories):,} users and {len(rows['item'].categories):,} items")
    return _frame(table, rows)


def read_trust(source: Source, settings: DataSettings) -> pd.DataFrame:
    """Columns user and friend (categorical) and weight (float32; 1 if not given), with every row as it stands."""
    table = read_table(source, "trust", columns.known_names(names.TRUST), settings.encoding)
    found = columns.trust_columns(table)
    rows: dict = {role: values.ids(table, found[role]) for role in ("user", "friend")}
    rows["weight"] = values.numbers(table, found["weight"], "weight") if "weight" in found else np.float32(1)
    _log(table, found)
    return _frame(table, rows)


def read_titles(source: Source, settings: DataSettings) -> pd.Series:
    """Titles by item id as text. An item's first title counts."""
    table = read_table(source, "titles", columns.known_names(names.TITLES), settings.encoding)
    found = columns.title_columns(table)
    cells, items = table.columns[found["title"]], pd.Index(values.ids(table, found["item"])).astype(str)
    titles = pd.Series(cells.astype(str).str.strip().array, items.rename("item"), name="title")[~is_blank(cells)]
    if titles.empty:
        raise InputError(f"{table.source} has no titles: {table.label(found['title'])} is empty.")
    _log(table, found)
    return titles[~titles.index.duplicated()]


def read_ids(path: str | os.PathLike[str], of: Literal["user", "item", ""] = "", encoding: str = "utf-8") -> list[str]:
    """The distinct ids of a list, in order: one a line or a table's first column, or the column named after `of`."""
    roles = names.ID_LISTS[of]
    known = columns.known_names(names.ID_LISTS[""]) | columns.known_names(names.TITLES)
    table = read_table(path, "ids", known, encoding, is_list=True)
    if table.names is None and len(table.columns[0]) == 1 and sum(not is_blank(c)[0] for c in table.columns) > 1:
        raise InputError(f"{table.source} has several values on its only line. Give one id a line.")
    column = columns.list_column(table, roles)
    ids = values.ids(table, column).categories.tolist()
    _log(table, {"id": column})
    return ids


def _is_name(setting: str) -> bool:
    return bool(names.key(setting)) and not setting.isdecimal() and setting.casefold() != columns.NONE


def _separator(setting: str) -> str:
    separator = _SPELT_SEPARATORS.get(setting.casefold(), setting)
    if separator != "::" and (len(separator.encode()) > 1 or separator in ('"', "\n", "\r")):
        raise InputError(f"data.separator must be one ASCII character, '::', 'tab' or 'space', not {setting!r}.")
    return separator


def _has_changed_rating(pair: np.ndarray, rating: np.ndarray) -> bool:
    ordered = np.sort(pair)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return False
    rows = pd.Series(pair).isin(repeated).to_numpy()
    by_pair = pd.Series(rating[rows]).groupby(pair[rows], sort=False)
    return bool((by_pair.min() != by_pair.max()).any())


def _frame(table: Table, rows: dict) -> pd.DataFrame:
    frame = pd.DataFrame(rows, table.columns[0].index, copy=False)
    frame.attrs["source"] = table.source
    return frame


def _log(table: Table, found: dict[str, int], counts: str = "") -> None:
    roles = [f"{role} = {table.label(column)}" for role, column in sorted(found.items(), key=lambda pair: pair[1])]
    if unused := [table.label(column) for column in range(len(table.columns)) if column not in found.values()]:
        roles.append(f"not used: {', '.join(unused[:6])}{' and more' if len(unused) > 6 else ''}")
    logger.info(f"Read {table.source} ({table.form}): {len(table.columns[0]):,} rows{counts}; {', '.join(roles)}.")
