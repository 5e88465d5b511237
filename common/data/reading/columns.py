"""Which column of a table is which."""

import re
from collections.abc import Mapping

import pandas as pd

from common.data.kinds import plain_kind, weights_by_kind
from common.data.reading import names
from common.data.reading.table import Table, is_blank
from common.data.reading.times import DATE, EPOCH
from common.errors import InputError, unknown

NONE = "none"
_MATRIX_WIDTH = 20  # no export of events has this many columns and no text
_NOT_AN_EVENTS_TIME = "release|publi|birth|signup|regist"  # such dates describe the item or the user


def event_columns(table: Table, chosen: Mapping[str, str], header_given: bool) -> dict[str, int]:
    """The positions of user and item, and of rating, time and event if there are any. `chosen` holds the settings."""
    if len(table.columns) < 2:
        raise InputError(
            f"{table.source} has only one column, and needs one for users and one for items. "
            "If its separator is an unusual one, set data.separator."
        )
    off = {role for role in ("rating", "time", "event") if chosen[role].casefold() == NONE}
    given = {role: position(table, role, name) for role, name in chosen.items() if name and role not in off}
    if len(set(given.values())) < len(given):
        raise InputError(f"Two of the data.*_column settings name the same column of {table.source}.")
    found = by_name(table, {role: groups for role, groups in names.EVENTS.items() if role not in off}, given)
    if "item" not in found and len(table.columns) >= _MATRIX_WIDTH and _all(table.columns[-1], r"[-+\d.,]*"):
        raise InputError(
            f"{table.source} looks like a matrix, with a column for each item. "
            "Write one row for each rating (pandas.melt does that), or pass a SciPy sparse matrix."
        )
    has_names = any(name and not name.isdecimal() for name in table.names or [])
    if not has_names or (header_given and not found.keys() & {"user", "item"}):
        return _by_position(table, found, off)
    for role in ("user", "item"):
        if role not in found:
            raise InputError(
                f"{table.source}: cannot tell which column holds the {role}s among {labels(table)}. "
                f"Set data.{role}_column to its name or position."
            )
    return _by_content(table, found, off | given.keys())


def _by_content(table: Table, found: dict[str, int], decided: set[str]) -> dict[str, int]:
    """Finds times and kinds of event under any name, and stops at a column that may or may not be the rating."""
    keys = {column: names.key(name) for column, name in enumerate(table.names or [])}
    if "time" not in decided | found.keys():
        dated = [at for at in free(table, found) if _all(table.columns[at], DATE, share=0.9)]
        dated += [
            at for at in free(table, found) if re.search("time|date", keys[at]) and _all(table.columns[at], EPOCH)
        ]
        found |= _only(table, "time", [at for at in set(dated) if not re.search(_NOT_AN_EVENTS_TIME, keys[at])])
    if "event" not in decided | found.keys():
        usual = weights_by_kind("")
        kinds = {at: {plain_kind(cell) for cell in head(table.columns[at])} for at in free(table, found)}
        found |= _only(table, "event", [at for at in kinds if len(kinds[at]) > 1 and kinds[at] <= usual.keys()])
    if "rating" in found:
        unsure = [found["rating"]] if keys[found["rating"]] in names.VAGUE_RATING_NAMES and free(table, found) else []
    else:
        unsure = [at for at in free(table, found) if keys[at].endswith(("rating", "score", "stars"))]
    if unsure and "rating" not in decided:
        raise InputError(
            f"{table.source}: {table.label(unsure[0])} may or may not say how much the user liked the item. "
            "Set data.rating_column to that name, or to none."
        )
    return found


def _by_position(table: Table, found: dict[str, int], off: set[str]) -> dict[str, int]:
    """Unnamed columns are user and item, then a rating, a time or both. Anything else is ambiguous."""
    guessed = dict(zip([role for role in ("user", "item") if role not in found], free(table, found), strict=False))
    found = found | guessed
    times = [column for column in free(table, found) if holds_times(table.columns[column])]
    others = [column for column in free(table, found) if column not in times]
    if guessed:
        clear = {"user", "item"} <= found.keys() and len(times) <= 1 and len(others) <= ("rating" not in found)
        clear = clear and not any(_all(table.columns[column], DATE) for column in guessed.values())
        clear = clear and not (others and _is_saved_index(table.columns[found["user"]], table.columns[others[0]]))
    else:
        clear = len(others) <= 1 or "rating" in found.keys() | off
    if not clear:
        first = ", ".join(str(cells.iloc[0])[:20] for cells in table.columns[:8])
        raise InputError(
            f"{table.source} has {len(table.columns)} unnamed columns, and which is which is ambiguous (first row: "
            f"{first}). Set data.user_column, data.item_column and data.rating_column to positions from 1; "
            "data.rating_column may be none."
        )
    for role, columns in (("time", times), ("rating", others[:1])):
        if role not in off | found.keys():
            found |= _only(table, role, columns)
    return found


def by_name(table: Table, roles: names.Roles, found: dict[str, int]) -> dict[str, int]:
    """`found`, and each other role that a usual name gives away."""
    found, keys = dict(found), [names.key(name) for name in table.names or []]
    for role in (role for role in roles if role not in found):
        for group in roles[role]:
            if matches := [column for column, key in enumerate(keys) if key in group and column not in found.values()]:
                found |= _only(table, role, matches[:1] if role in ("time", "title", "event") else matches)
                break
    return found


def _only(table: Table, role: str, columns: list[int]) -> dict[str, int]:
    if len(columns) > 1:
        either = " or ".join(map(table.label, columns))
        fix = f"Remove one or, for the ratings, set data.{role}_column." if role in names.EVENTS else "Remove one."
        raise InputError(f"{table.source}: the {role} column could be {either}. {fix}")
    return {role: columns[0]} if columns else {}


def position(table: Table, role: str, name: str) -> int:
    """The column that a setting names, by its header or by its number from 1."""
    header = table.names or []
    if name in header:
        return header.index(name)
    if name.isdecimal() and 1 <= int(name) <= len(table.columns):
        return int(name) - 1
    if names.key(name) in (keys := [names.key(other) for other in header]):
        return keys.index(names.key(name))
    choices = header[:20] or [str(column + 1) for column in range(min(len(table.columns), 20))]
    raise InputError(f"{table.source}: {unknown(f'data.{role}_column', name, choices)}")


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
    first = cells.iloc[:100]
    return [str(cell).strip()[:100] for cell in first[~is_blank(first)].tolist()] or [""]


def holds_times(cells: pd.Series) -> bool:
    return _all(cells, f"{DATE}|{EPOCH}", share=0.9)


def _all(cells: pd.Series, pattern: str, share: float = 1.0) -> bool:
    first = head(cells)
    return sum(bool(re.fullmatch(pattern, cell, re.IGNORECASE)) for cell in first) >= share * len(first)


def _is_saved_index(first: pd.Series, third: pd.Series) -> bool:
    """Whether three columns look more like row numbers, users and items than like users, items and ratings."""
    counts_up = any(head(first) == [str(start + row) for row in range(len(head(first)))] for start in (0, 1))
    return counts_up and len(set(head(third))) > 10  # no usual scale has more steps


def labels(table: Table) -> str:
    shown = [table.label(column) for column in range(min(len(table.columns), 12))]
    return ", ".join(shown) + (", ..." if len(table.columns) > len(shown) else "")
