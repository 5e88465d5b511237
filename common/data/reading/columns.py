"""Which column of a table is which."""

import re
from collections.abc import Mapping

import pandas as pd

from common.data.reading import names
from common.data.reading.table import Table, is_blank
from common.data.reading.times import DATE, EPOCH
from common.errors import InputError, unknown

NONE = "none"
_MATRIX_WIDTH = 20  # no export of events has this many columns and no name for the items
_BY_POSITION = "Set data.user_column, data.item_column and data.rating_column (or none) to positions from 1."


def event_columns(table: Table, chosen: Mapping[str, str], header_given: bool = False) -> dict[str, int]:
    """The positions of user and item, and of rating, time and event if there are any. `chosen` holds the settings."""
    if len(table.columns) < 2:
        raise InputError(f"{table.source} has only one column. If its separator is unusual, set data.separator.")
    off = {role for role in ("rating", "time", "event") if chosen.get(role, "").casefold() == NONE}
    given = {role: position(table, role, name) for role, name in chosen.items() if name and role not in off}
    if len(set(given.values())) < len(given):
        raise InputError(f"Two of the data.*_column settings name the same column of {table.source}.")
    found = by_name(table, {role: groups for role, groups in names.EVENTS.items() if role not in off}, given)
    if "item" not in found and len(table.columns) >= _MATRIX_WIDTH and holds(table.columns[-1], r"[-+\d.,]*"):
        raise InputError(f"{table.source} is a matrix, with a column for each item. Give one row for each rating.")
    has_names = any(name and not name.isdecimal() for name in table.names or [])
    if not has_names or (header_given and not found.keys() & {"user", "item"}):
        return _by_position(table, found, off)
    for role in (role for role in ("user", "item") if role not in found):
        raise InputError(f"{table.source}: which of {table.names!s:.200} is the {role}? Set data.{role}_column.")

    keys = [names.key(name) for name in table.names or []]
    if "time" not in off | found.keys():  # dates are the time under any name, unless they describe the user or item
        others = [at for at in free(table, found) if not re.search("release|publi|birth|signup|regist", keys[at])]
        forms = {at: f"{DATE}|{EPOCH}" if re.search("time|date", keys[at]) else DATE for at in others}
        found |= _only(table, "time", [at for at in others if holds(table.columns[at], forms[at])])
    unsure = [at for at in free(table, found) if keys[at].endswith(("rating", "score", "stars"))]
    if "rating" in found:
        unsure = [found["rating"]] if keys[found["rating"]] in names.VAGUE_RATINGS and free(table, found) else []
    if unsure and "rating" not in off | given.keys():
        advice = "Set data.rating_column to that name, or to none."
        raise InputError(f"{table.source}: {table.label(unsure[0])} may or may not be the user's rating. {advice}")
    return found


def _by_position(table: Table, found: dict[str, int], off: set[str]) -> dict[str, int]:
    """Unnamed columns are user and item, then a rating, a time or both. Anything else is ambiguous."""
    guessed = dict(zip([role for role in ("user", "item") if role not in found], free(table, found), strict=False))
    found = found | guessed
    times = [column for column in free(table, found) if holds(table.columns[column], f"{DATE}|{EPOCH}")]
    others = [column for column in free(table, found) if column not in times]
    clear = len(others) <= 1 or "rating" in found.keys() | off
    if guessed:
        clear = {"user", "item"} <= found.keys() and len(others) <= ("rating" not in found)
        clear = clear and not any(holds(table.columns[column], DATE) for column in guessed.values())
        clear = clear and not (others and _is_saved_index(table.columns[found["user"]], table.columns[others[0]]))
    if not clear:
        first = ", ".join(str(cells.iloc[0])[:20] for cells in table.columns[:8])
        problem = f"{len(table.columns)} unnamed columns are ambiguous ({first})"
        raise InputError(f"{table.source}: {problem}. {_BY_POSITION}")
    for role, columns in (("time", times), ("rating", others[:1])):
        found |= {} if role in off | found.keys() else _only(table, role, columns)
    return found


def by_name(table: Table, roles: names.Roles, found: dict[str, int]) -> dict[str, int]:
    """`found`, and each other role that a usual name gives away."""
    found, keys = dict(found), [names.key(name) for name in table.names or []]
    for role in (role for role in roles if role not in found):
        unused = {at: key for at, key in enumerate(keys) if at not in found.values()}
        groups = ([at for at in unused if unused[at] in group] for group in roles[role])
        matches: list[int] = next(filter(None, groups), [])
        found |= _only(table, role, matches[:1] if role in ("time", "title", "event") else matches)
    return found


def _only(table: Table, role: str, columns: list[int]) -> dict[str, int]:
    if len(columns) > 1:
        fix = f"Remove one or, for the ratings, set data.{role}_column." if role in names.EVENTS else "Remove one."
        raise InputError(f"{table.source}: the {role} column could be {' or '.join(map(table.label, columns))}. {fix}")
    return {role: columns[0]} if columns else {}


def position(table: Table, role: str, name: str) -> int:
    """The column that a setting names, by its header or by its number from 1."""
    header, numbers = table.names or [], [str(column + 1) for column in range(len(table.columns))]
    for spellings, wanted in ((header, name), (numbers, name), (list(map(names.key, header)), names.key(name))):
        if wanted in spellings:
            return spellings.index(wanted)
    raise InputError(f"{table.source}: {unknown(f'data.{role}_column', name, (header or numbers)[:20])}")


def free(table: Table, found: dict[str, int]) -> list[int]:
    """The columns not yet in use, less a saved index and the empty ones that trailing separators leave."""
    header = table.names or [""] * len(table.columns)
    index_names = ("", "unnamed0", "index", "id") if found else ("", "unnamed0", "index")
    start, end = int(any(header) and len(header) > 1 and names.key(header[0]) in index_names), len(header)
    while end > start + 1 and not header[end - 1] and is_blank(table.columns[end - 1]).all():
        end -= 1
    return [column for column in range(start, end) if column not in found.values()]


def head(cells: pd.Series) -> list[str]:
    """The first values of a column, as text."""
    return [str(cell).strip()[:100] for cell in cells.iloc[:100][~is_blank(cells.iloc[:100])].tolist()] or [""]


def holds(cells: pd.Series, pattern: str) -> bool:
    """Whether nearly all of the first values match. One that does not is then reported by its line."""
    return sum(bool(re.fullmatch(pattern, cell, re.IGNORECASE)) for cell in head(cells)) >= 0.9 * len(head(cells))


def _is_saved_index(first: pd.Series, third: pd.Series) -> bool:
    """Whether three columns look more like row numbers, users and items than like users, items and ratings."""
    counts_up = any(head(first) == [str(start + row) for row in range(len(head(first)))] for start in (0, 1))
    return counts_up and len(set(head(third))) > 10  # no usual scale has more steps
