"""Which column of a table is which."""

import re
from collections.abc import Mapping

import pandas as pd

from common.data import names
from common.data.table import Table, is_blank
from common.errors import InputError, unknown

NONE = "none"
_DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b.*|.*\b(\d{1,2}[ -][a-z]{3,9}|[a-z]{3,9} \d{1,2}),?[ -]\d{4}\b.*", re.I
)
_EPOCH = re.compile(r"[1-9]\d{7,18}(\.\d*)?|[1-9]\.\d+e\+?(0?[89]|1\d)", re.I)  # 20240131 counts too
_DISTRUST = r" *(-[0-9.,]+|0([.,]0*)?|false|no|distrust.*|block.*|foe|enemy) *"


def rating_columns(table: Table, chosen: Mapping[str, str]) -> dict[str, int]:
    """The positions of user and item, and of rating and time if there are any. `chosen` holds the settings."""
    if len(table.columns) < 2:
        raise InputError(
            f"{table.source} has only one column, and needs one for users and one for items. "
            "If its separator is an unusual one, set data.separator."
        )
    off = {role for role in ("rating", "time") if chosen[role].casefold() == NONE}
    found = {role: _chosen(table, role, name) for role, name in chosen.items() if name and role not in off}
    if len(set(found.values())) < len(found):
        raise InputError(f"Two of the data.*_column settings name the same column of {table.source}.")
    found = by_name(table, {role: groups for role, groups in names.RATINGS.items() if role not in off}, found)
    if not _is_named(table):
        return _by_position(table, found, off)
    for role in ("user", "item"):
        if role not in found:
            raise InputError(
                f"{table.source}: cannot tell which column holds the {role}s among {_labels(table)}. "
                f"Set data.{role}_column to its name or position."
            )
    return found


def trust_columns(table: Table) -> dict[str, int]:
    """The positions of user and friend, and of weight if there is one. Unknown names go by position."""
    found = by_name(table, names.TRUST, {})
    guessed = [role for role in ("user", "friend") if role not in found]
    found |= zip(guessed, _free(table, found), strict=False)
    others = [column for column in _free(table, found) if not _holds_times(table.columns[column])]
    advice = "Give the columns user, friend and optionally weight, in that order or under those names."
    if not {"user", "friend"} <= found.keys() or (guessed and len(others) > 1):
        raise InputError(f"{table.source}: cannot tell who trusts whom from {_labels(table)}. {advice}")
    if guessed and others:
        found.setdefault("weight", others[0])
    for column in others if "weight" not in found else []:
        if table.columns[column].drop_duplicates().astype(str).str.fullmatch(_DISTRUST, case=False).any():
            raise InputError(
                f"{table.source}: {table.label(column)} may mark distrust. Name it weight if it does, with 0 or less "
                "for distrust, and remove it otherwise."
            )
    found.pop("time", None)
    return found


def title_columns(table: Table) -> dict[str, int]:
    """The positions of item and title: by name, or else the first column and the first one with words."""
    found = by_name(table, names.TITLES, {})
    free = _free(table, found)
    if "item" not in found and free:
        found["item"] = free.pop(0)
    if "title" not in found and free:
        found["title"] = next((at for at in free if any(map(str.isalpha, "".join(_head(table.columns[at]))))), free[0])
    if len(found) < 2:
        raise InputError(f"{table.source} needs a column of item ids and a column of titles, but has {_labels(table)}.")
    return found


def list_column(table: Table, roles: names.Roles) -> int:
    """The position of the ids in a list: the first column with a known name, or else the first column."""
    known = known_names(roles)
    named = (column for column, name in enumerate(table.names or []) if names.key(name) in known)
    return next(named, _free(table, {})[0])


def known_names(roles: names.Roles) -> set[str]:
    return set().union(*(group for groups in roles.values() for group in groups))


def by_name(table: Table, roles: names.Roles, found: dict[str, int]) -> dict[str, int]:
    """`found`, and each other role that a usual name gives away."""
    found, keys = dict(found), [names.key(name) for name in table.names or []]
    for role in (role for role in roles if role not in found):
        for group in roles[role]:
            matches = [column for column, key in enumerate(keys) if key in group and column not in found.values()]
            if len(matches) > 1 and role not in ("time", "title"):
                fix = f"Set data.{role}_column." if roles.keys() <= names.RATINGS.keys() else "Rename or remove one."
                either = " or ".join(map(table.label, matches))
                raise InputError(f"{table.source}: the {role} column could be {either}. {fix}")
            if matches:
                found[role] = matches[0]
                break
    return found


def _chosen(table: Table, role: str, name: str) -> int:
    header = table.names or []
    if name in header:
        return header.index(name)
    if name.isdecimal() and 1 <= int(name) <= len(table.columns):
        return int(name) - 1
    if names.key(name) in (keys := [names.key(other) for other in header]):
        return keys.index(names.key(name))
    choices = header[:20] or [str(position + 1) for position in range(min(len(table.columns), 20))]
    raise InputError(f"{table.source}: {unknown(f'data.{role}_column', name, choices)}")


def _by_position(table: Table, found: dict[str, int], off: set[str]) -> dict[str, int]:
    """Unnamed columns are user and item, then a rating, a time or both. Anything else is ambiguous."""
    free = _free(table, found)
    guessed = [role for role in ("user", "item") if role not in found]
    found = found | dict(zip(guessed, free, strict=False))
    free = free[len(guessed) :]
    times = [column for column in free if _holds_times(table.columns[column])]
    others = [column for column in free if column not in times]
    if len(times) == 1 and "time" not in off:
        found.setdefault("time", times[0])
    if guessed:
        clear = "item" in found and "user" in found and len(times) <= 1 and len(others) <= ("rating" not in found)
        clear = clear and not any(_DATE.fullmatch(_head(table.columns[found[role]])[0]) for role in guessed)
        clear = clear and not (others and _counts_rows(table.columns[found["user"]], table.columns[others[0]]))
    else:
        clear = len(others) <= 1 or "rating" in found.keys() | off
    if not clear:
        first = ", ".join(str(cells.iloc[0])[:20] for cells in table.columns[:8])
        raise InputError(
            f"{table.source} has {len(table.columns)} unnamed columns, and which is which is ambiguous (first row: "
            f"{first}). Set data.user_column, data.item_column and data.rating_column to positions from 1; "
            "data.rating_column may be none."
        )
    if others and "rating" not in off:
        found.setdefault("rating", others[0])
    return found


def _is_named(table: Table) -> bool:
    return any(name and not name.isdecimal() for name in table.names or [])


def _free(table: Table, found: dict[str, int]) -> list[int]:
    """The columns not yet in use, less a saved index and the empty ones that trailing separators leave."""
    header = table.names or [""] * len(table.columns)
    index_names = ("", "unnamed0", "index", "id") if found else ("", "unnamed0", "index")
    start, end = int(any(header) and len(header) > 1 and names.key(header[0]) in index_names), len(header)
    while end > start + 1 and not header[end - 1] and is_blank(table.columns[end - 1]).all():
        end -= 1
    return [column for column in range(start, end) if column not in found.values()]


def _head(cells: pd.Series) -> list[str]:
    head = cells.iloc[:100]
    return [str(cell).strip() for cell in head[~is_blank(head)].tolist()] or [""]


def _holds_times(cells: pd.Series) -> bool:
    head = _head(cells)
    return sum(bool(_DATE.fullmatch(cell) or _EPOCH.fullmatch(cell)) for cell in head) >= 0.9 * len(head)


def _counts_rows(first: pd.Series, third: pd.Series) -> bool:
    """Whether three columns look more like a saved index, users and items than like users, items and ratings."""
    head = _head(first)
    counts = any(head == [str(start + row) for row in range(len(head))] for start in (0, 1))
    return counts and len(set(_head(third))) > 10


def _labels(table: Table) -> str:
    labels = [table.label(column) for column in range(min(len(table.columns), 12))]
    return ", ".join(labels) + (", ..." if len(table.columns) > len(labels) else "")
