"""Stored results as Markdown. The templates call these functions, so that no figure is typed."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from benchmarks.results.plan import TABLES
from benchmarks.results.storing import read

_NOT_RUN = "not run"
_ALONE = ":model.correction=False"  # which a label spells out


def figure(table: str, data_set: str, row: str, *names: str) -> str:
    stored = read(table)
    if (data_set, row) not in stored.index:
        return _NOT_RUN
    own = stored.loc[data_set, row]
    texts = [_NOT_RUN if pd.isna(own.get(name)) else _number(own[name]) for name in names]
    # A copied figure may have had a digit less.
    return " / ".join(texts if pd.isna(own["carried_from"]) else [re.sub(r"(\.0\d\d)0", r"\1", text) for text in texts])


def published(table: str, data_set: str, row: str, *names: str) -> str:
    rows = _published(table)
    return " / ".join(rows.loc[(data_set, row), list(names)].dropna()) if (data_set, row) in rows.index else ""


def standing(table: str, data_set: str, row: str) -> str:
    """Whether the row is ahead of the best rival, level with it or behind it."""
    stored = read(table)
    if (data_set, row) not in stored.index or pd.isna(against := (own := stored.loc[data_set, row]).get("against")):
        return ""
    relation = "level with" if not own["is_clear"] else "ahead of" if own["lead"] > 0 else "behind"
    return f"{relation} `{against}`, {_percent(own['lead'])}"


def by_model(table: str, names: Sequence[str], rows: Sequence[str] = (), also: dict[str, str] | None = None) -> str:
    """A line for each row and a column for each data set, with the paper's own figure where it has one.

    `also` adds lines for figures that the first row holds beside its own: their prefix, and the line's label.
    """
    cells, plan = {(cell.set, cell.row) for cell in TABLES[table].cells}, TABLES[table]
    planned = list(dict.fromkeys(cell.set for cell in plan.cells))
    sets = [name for name in planned if name in read(table).index.unique("set")]
    missing = ", ".join(f"`{name}`" for name in planned if name not in sets)
    note = f"Not run yet on {missing}: `--measure {table}`."
    if not sets:
        return note
    rows = rows or list(dict.fromkeys(cell.row for cell in plan.cells))
    lines = []
    for row in rows:
        lines.append([_label(table, row), *(_cell(table, s, row, names) if (s, row) in cells else "" for s in sets)])
        for prefix, label in (also or {}).items() if row == rows[0] else ():
            lines.append([label, *(figure(table, s, row, *(f"{prefix} {name}" for name in names)) for s in sets)])
    for row in _published(table).index.unique("row").difference(rows, sort=False):
        lines.append([row, *(published(table, s, row, *names) for s in sets)])
    if not plan.is_ablation and plan.figure in names:
        lines.append([f"`{rows[0]}` against the best rival", *(standing(table, s, rows[0]) for s in sets)])
    text = _markdown(
        [_heading(names), *(_set_name(table, name) for name in sets)], [line for line in lines if any(line[1:])]
    )
    return f"{text}\n\n{note}" if missing else text


def by_set(table: str, sets: Sequence[str], columns: dict[str, tuple[str, str]]) -> str:
    """A line for each data set. `columns` gives each heading's row and figure."""
    cells = {(cell.set, cell.row) for cell in TABLES[table].cells}
    lines = [
        [
            _set_name(table, s),
            *(_with_lead(table, s, row, name) if (s, row) in cells else "" for row, name in columns.values()),
        ]
        for s in sets
    ]
    return _markdown(["", *columns], lines)


def is_measured(table: str) -> bool:
    return not read(table).empty


def sweep(table: str, data_set: str, prefix: str, name: str) -> str:
    """The range of a figure over the rows that start with `prefix`."""
    values = [own[name] for (s, row), own in read(table).iterrows() if s == data_set and row.startswith(prefix)]
    return f"{_number(min(values))} to {_number(max(values))}" if values else _NOT_RUN


def _cell(table: str, data_set: str, row: str, names: Sequence[str]) -> str:
    text, stored, plan = figure(table, data_set, row, *names), read(table), TABLES[table]
    if text != _NOT_RUN:
        own = stored.loc[data_set, row]
        if plan.is_ablation:
            text += f", {_percent(own['lead'])}" if pd.notna(own["against"]) and own["is_clear"] else ""
        elif plan.figure in names and own[plan.figure] == _best(table, data_set):
            text = f"**{text}**"
        text += "".join(f", {part}" for part in _parts(own["variant"]) if part not in _shared_labels(table, row))
    return f"{text} [{theirs}]" if (theirs := published(table, data_set, row, *names)) else text


def _best(table: str, data_set: str) -> float | None:
    """None until the table's first row has been measured, as the best of the others would mislead."""
    figures = read(table).loc[data_set, TABLES[table].figure]
    return figures.max() if TABLES[table].cells[0].row in figures.index else None


def _with_lead(table: str, data_set: str, row: str, name: str) -> str:
    text, stored = figure(table, data_set, row, name), read(table)
    if text == _NOT_RUN or name != TABLES[table].figure:
        return text
    own = stored.loc[data_set, row]
    if not row.startswith(("fmgan", "mbsgan")) or pd.isna(own["against"]):
        return ", ".join([text, *(part for part in _parts(own["variant"]) if part != "our recipe")])
    return f"{text}, {_percent(own['lead'])}" if own["is_clear"] else f"{text}, level ({_percent(own['lead'])})"


def _set_name(table: str, data_set: str) -> str:
    is_carried = data_set in read(table).dropna(subset="carried_from").index.unique("set")
    return f"`{data_set}` †" if is_carried else f"`{data_set}`"


def _label(table: str, row: str) -> str:
    model, *changes = row.replace(_ALONE, "").split(":model.")
    labels = ", ".join(_shared_labels(table, row))
    return ", ".join([f"`{model}`" + (f" ({labels})" if labels else ""), *(f"`{change}`" for change in changes)])


def _shared_labels(table: str, row: str) -> list[str]:
    """Those that the row has on every data set."""
    variants = [_parts(own["variant"]) for (_, other), own in read(table).iterrows() if other == row]
    return [part for part in variants[0] if all(part in other for other in variants)] if variants else []


def _parts(variant: str) -> list[str]:
    return variant.split(", ") if variant else []


@cache
def _published(table: str) -> pd.DataFrame:
    rows = pd.read_csv(Path(__file__).parent / "published.csv", dtype=str)
    return rows[rows["table"] == table].set_index(["set", "row"])


def _number(value: float) -> str:
    return f"{value:.{4 if value < 0.1 else 3}f}".removeprefix("0")


def _percent(share: float) -> str:
    return f"{share:+.1%}".replace("-", "−")


def _heading(names: Sequence[str]) -> str:
    return " / ".join(name.upper().replace("RECALL", "Recall") for name in names)


def _markdown(heading: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (heading, ["---"] * len(heading), *lines))
