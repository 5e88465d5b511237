"""Reading ratings and other events."""

import logging
import math
from dataclasses import replace

import numpy as np
import pandas as pd

from common.data.events import FileForm, RawEvents
from common.data.kinds import plain_kind, weights_by_kind
from common.data.reading import columns, names, values
from common.data.reading.formats import Source, read_table
from common.data.reading.table import LISTS, Hints, Table
from common.data.reading.times import times
from common.data.settings import DataSettings
from common.errors import InputError

logger = logging.getLogger(__name__)

_SPELT_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_PLACEHOLDERS = ("(not set)", "(none)", "(other)", "(blank)", "(unknown)")  # of analytics tools and pivot tables
_SUMMARIES = ("total", "totals", "subtotal", "grand total")
_MANY_ROWS, _MANY_SHARE = 5, 0.02  # fewer ratings than this below the scale are slips, not a code


def read_events(source: Source, settings: DataSettings) -> RawEvents:
    """The rows to learn from."""
    table = read_table(source, "ratings", replace(_hints(settings), header=settings.header, lists=None))
    found = columns.event_columns(table, _chosen(settings), header_given=bool(settings.header))
    events = _events(table, found, settings, FileForm())
    if events.value is not None and not events.counts and math.isinf(settings.min_rating):
        _check_scale(table, found["rating"], events.value)
    return events


def read_later_events(source: Source, settings: DataSettings, form: FileForm, what: str) -> RawEvents:
    """Rows for a model whose training file had these `settings` and this `form`. Their own header comes first."""
    reasons = []
    for tried in dict.fromkeys((settings, replace(settings, separator="", time_format=""))):
        known = _hints(tried).known | {names.key(name) for name in form.names.values()}
        try:
            hints = replace(_hints(tried), known=known, doubt_means_row=True, lists=form.lists or None)
            table = read_table(source, what, hints)
            return _events(table, columns.event_columns(table, _fitting(table, tried, form), False), tried, form)
        except InputError as error:
            reasons.append(str(error))
    raise InputError(" Read with no separator or time format set: ".join(dict.fromkeys(reasons)))


def _fitting(table: Table, settings: DataSettings, form: FileForm) -> dict[str, str]:
    """The column settings that hold for a later table. Positions do only if its header does not name the ids."""
    chosen, keys = _chosen(settings), {names.key(name) for name in table.names or []}
    named = {role: form.names.get(role, name) for role, name in chosen.items() if name.casefold() != columns.NONE}
    named = {role: name for role, name in named.items() if not name.isdecimal() and names.key(name) in keys - {""}}
    positions = {role: name for role, name in chosen.items() if name.isdecimal()}
    by_header = columns.by_name(
        table, names.EVENTS, {role: columns.position(table, role, named[role]) for role in named}
    )
    if {"user", "item"} <= by_header.keys() or any(int(at) > len(table.columns) for at in positions.values()):
        positions = {}
    return {role: name if name.casefold() == columns.NONE else "" for role, name in chosen.items()} | positions | named


def _events(table: Table, found: dict[str, int], settings: DataSettings, earlier: FileForm) -> RawEvents:
    user, item = (values.ids(table, found[role]) for role in ("user", "item"))
    skipped = {
        "have no user": user.codes < 0,
        "are totals": _is_among(user, _SUMMARIES) & (item.codes < 0),
        "have a placeholder such as (not set) for an id": _is_among(user, _PLACEHOLDERS)
        | _is_among(item, _PLACEHOLDERS),
    }
    kind = None
    if "event" in found:
        kind, skipped["are of a kind that weighs 0"] = _kinds(
            table, found["event"], settings, np.any([*skipped.values()], 0)
        )
    if (unused := np.any([*skipped.values()], 0)).any():
        logger.warning(
            "Skipped in %s: %s.",
            table.source,
            "; ".join(f"{rows.sum():,} rows that {why}" for why, rows in skipped.items() if rows.any()),
        )
        table, kind = table.without(unused), None if kind is None else kind[~unused].remove_unused_categories()
        user, item = (ids[~unused].remove_unused_categories() for ids in (user, item))
    item, value, time, day_first = values.present(table, found["item"], item), None, None, earlier.day_first
    if "rating" in found:
        value = values.numbers(table, found["rating"], "rating", " Mend the row, or set data.rating_column=none.")
        value[value == np.float32(settings.unrated)] = np.nan
    if "time" in found:
        time, day_first = times(table, found["time"], settings.time_format, day_first)
    header = {role: table.names[column] for role, column in found.items()} if table.names else {}
    log_reading(table, found, f", {len(user.categories):,} users and {len(item.categories):,} items")
    counts = names.key(header.get("rating", "")) in names.COUNT_NAMES
    form = FileForm(header, table.form == LISTS, day_first)
    return RawEvents(table.source, form, user, item, value, time, kind, counts)


def _is_among(ids: pd.Categorical, words: tuple[str, ...]) -> np.ndarray:
    return np.append(ids.categories.astype(str).str.lower().isin(words), False)[ids.codes]


def _kinds(table: Table, column: int, settings: DataSettings, skipped: np.ndarray) -> tuple[pd.Categorical, np.ndarray]:
    """Each row's kind of event, and whether that weighs 0."""
    codes, spellings = values.distinct(table, column)
    weights, plain = weights_by_kind(settings.event_weights), [plain_kind(str(kind)) for kind in spellings]
    weight = np.array([*(weights.get(kind, np.nan) for kind in plain), 1])[codes]
    if (strange := np.isnan(weight) & ~skipped).any():
        advice = "Give each kind a weight, as in data.event_weights=view=1,refund=-3, or set data.event_column=none."
        raise table.error(strange, column, f"{{}} is not a usual kind of event. {advice}")
    return pd.Categorical([*plain, None])[codes], weight == 0


def _check_scale(table: Table, column: int, ratings: np.ndarray) -> None:
    """Many zeros under a scale from 1 to 10 may mean "not rated". Scales such as 0/1, ±1 and -10 to 10 are clear."""
    low = ratings[ratings <= 0]
    if len(low) < max(_MANY_ROWS, _MANY_SHARE * len(ratings)) or len(np.unique(low)) > 2:
        return
    high = np.unique(ratings[ratings > 0])
    if len(high) > 1 and high[-1] != -low.min():
        raise InputError(
            f"{table.source}, {table.label(column)}: {len(low):,} of {len(ratings):,} ratings are {low.min():g}, and "
            f"the others run from {high[0]:g} to {high[-1]:g}. If {low.min():g} means not rated, set "
            f"data.unrated={low.min():g}. If it is a dislike, set data.min_rating={high[0]:g}."
        )


def _chosen(settings: DataSettings) -> dict[str, str]:
    return {role: getattr(settings, f"{role}_column") for role in names.EVENTS}


def _hints(settings: DataSettings) -> Hints:
    separator = _SPELT_SEPARATORS.get(settings.separator.casefold(), settings.separator)
    if separator != "::" and (len(separator.encode()) > 1 or separator in ('"', "\n", "\r")):
        raise InputError(f"data.separator must be one ASCII character, '::', 'tab' or 'space', not {separator!r}.")
    given = {names.key(name) for name in _chosen(settings).values() if not name.isdecimal()} - {"", columns.NONE}
    return Hints(names.known(names.EVENTS) | given, settings.encoding, separator)


def log_reading(table: Table, found: dict[str, int], counts: str = "") -> None:
    roles = [f"{role} = {table.label(column)}" for role, column in sorted(found.items(), key=lambda pair: pair[1])]
    if unused := [table.label(column) for column in range(len(table.columns)) if column not in found.values()]:
        roles.append(f"not used: {', '.join(unused[:6])}{' and more' if len(unused) > 6 else ''}")
    logger.info(f"Read {table.source} ({table.form}): {len(table.columns[0]):,} rows{counts}; {', '.join(roles)}.")
