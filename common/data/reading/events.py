"""Reading ratings and other events."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from common.data.events import FileForm, RawEvents
from common.data.kinds import read_kinds
from common.data.reading import columns, names, values
from common.data.reading.formats import Source, read_table
from common.data.reading.table import LISTS, Hints, Table
from common.data.reading.times import times
from common.data.settings import ROW_ORDER, DataSettings

logger = logging.getLogger(__name__)

_PLACEHOLDERS = ("(not set)", "(none)", "(other)", "(blank)", "(unknown)")  # of analytics tools and pivot tables
_TOTALS = ("total", "totals", "subtotal", "grand total")


def read_events(source: Source, settings: DataSettings) -> RawEvents:
    """The rows to learn from."""
    hints = Hints(_known(settings.columns), settings.encoding, settings.separators or Hints.separators, settings.header)
    table = read_table(source, "ratings", replace(hints, lists=None))
    events = _events(table, columns.event_columns(table, settings.columns, bool(settings.header)), settings, None)
    return events.after(0) if settings.time_column == ROW_ORDER else events


def read_later_events(source: Source, settings: DataSettings, form: FileForm, what: str) -> RawEvents:
    """Rows for a model whose training file had these `settings` and this `form`. Their own header comes first."""
    off = {role: name for role, name in settings.columns.items() if name.casefold() == columns.NONE}
    hints = Hints(_known(settings.columns | form.names), settings.encoding, settings.separators + Hints.separators)
    table = read_table(source, what, replace(hints, doubt_means_row=True, lists=form.lists or None))
    keys = {names.key(name) for name in table.names or []} - {""}
    named = {role: name for role, name in (settings.columns | form.names).items() if names.key(name) in keys}
    found = columns.by_name(table, names.EVENTS, {role: columns.position(table, role, named[role]) for role in named})
    places = {role: name for role, name in settings.columns.items() if name.isdecimal()}
    if {"user", "item"} <= found.keys() or any(int(place) > len(table.columns) for place in places.values()):
        places = {}
    return _events(table, columns.event_columns(table, places | named | off), settings, form)


def _known(chosen: dict[str, str]) -> set[str]:
    given = {names.key(name) for name in chosen.values() if not name.isdecimal()} - {"", columns.NONE}
    return names.known(names.EVENTS) | given


def _events(table: Table, found: dict[str, int], settings: DataSettings, earlier: FileForm | None) -> RawEvents:
    day_first, nulls = (earlier.day_first, ()) if earlier else (None, values.NULLS)
    user, item = (values.ids(table, found[role], nulls) for role in ("user", "item"))
    unused = (user.codes < 0) | (_is_among(user, _TOTALS) & (item.codes < 0))
    unused |= _is_among(user, _PLACEHOLDERS) | _is_among(item, _PLACEHOLDERS)
    if count := unused.sum() + table.totals:
        logger.warning(f"Skipped {count:,} rows of {table.source}: they have no user, a placeholder id or totals.")
    kind = value = time = None
    if "event" in found:
        kind, unused = read_kinds(*values.distinct(table, found["event"]), unused, settings.event_weights, table.source)
    if unused.any():
        table, user, item = table.without(unused), *(ids[~unused].remove_unused_categories() for ids in (user, item))
    values.present(table, found["item"], item)
    if "rating" in found:
        value = values.numbers(table, found["rating"], "rating", " Mend the row, or set data.rating_column=none.")
        value[value == np.float32(settings.unrated)] = np.nan
    if "time" in found:
        time, day_first = times(table, found["time"], settings.time_format, day_first)
    table.log(found, f", {len(user.categories):,} users and {len(item.categories):,} items")
    header = {role: table.names[column] for role, column in found.items()} if table.names else {}
    form = FileForm(header, table.form == LISTS, day_first, settings.time_column == ROW_ORDER)
    return RawEvents(table.source, form, user, item, value, time, kind, names.is_count(header.get("rating", "")))


def _is_among(ids: pd.Categorical, words: tuple[str, ...]) -> np.ndarray:
    return np.append(ids.categories.astype(str).str.lower().isin(words), False)[ids.codes]
