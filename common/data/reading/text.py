"""Delimited text to a table of text, through Arrow's CSV reader."""

import csv
import io
import re
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from common.data.reading.header import Sample, find_header, known_header, usual_width
from common.data.reading.table import LISTS, Hints, Table, check_shape
from common.errors import InputError

_SAMPLE_BYTES = 2**17 - 1  # the longest cell that Python's CSV reader takes
_NO_ROW = re.compile(r'[\s",;|\x1f]*$|"?(grand |sub)?totals?\b|"*[,;\t].*\btotals?\b', re.IGNORECASE)


def parse(source: str, data: bytes, hints: Hints) -> Table:
    """Reads every cell of UTF-8 text as text."""
    check_shape(source, data.count(b"\n") + (not data.endswith(b"\n")), 0)
    if re.match(rb"\s*\d+:\n", data):
        raise InputError(f"{source} is in blocks under an id and a colon, like Netflix's. Put that id in each row.")
    separator = max(hints.separators, key=lambda one: _merit(data[:_SAMPLE_BYTES], one, hints))
    data, mark, quote = _plain_csv(data, separator)
    rows = _sample(data, mark, quote)
    if _holds_lists(list(rows.values()), hints):
        return _lists(source, data, mark)
    names, first = find_header(source, rows, hints)
    body = {number: cells for number, cells in rows.items() if number >= first}
    width = usual_width(body)
    if names and (any(names[width:]) or any(any(cells[len(names) :]) for cells in body.values())):
        width = len(names)  # they differ by more than a trailing separator
    check_shape(source, 0, width)
    form = f"separated by {separator!r}, {'a header' if names else 'no header'}, rows from line {first}"
    columns, totals = _columns(source, form, data, mark, quote, width, first)
    return Table(source, form, names and (names + [""] * width)[:width], columns, from_text=True, totals=totals)


def _plain_csv(data: bytes, separator: str) -> tuple[bytes, str, str | None]:
    """The same lines with one character between cells; that character; and the one that wraps cells, if any."""
    quote = '"' if separator != "::" or data.startswith(b'"') else None  # MovieLens' quotes are part of its titles
    mark = separator if len(separator) == 1 else "\x1f"
    data = data.replace(b"::", mark.encode()) if separator == "::" else data
    if separator == " ":
        parts = data.replace(b"\t", b" ").split(b'"')
        data = b'"'.join(part if i % 2 else re.sub(b"  +", b" ", part) for i, part in enumerate(parts))
        data = data.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")
    spaced = f'{mark} "'.encode()  # Arrow sees a quote only right after a separator
    if b'"' in data and data.count(b'"', 0, data.find(spaced) + 1) % 2 == 0:
        data = data.replace(spaced, f'{mark}"'.encode())
    return data, mark, quote


def _sample(data: bytes, mark: str, quote: str | None, most: int | None = None) -> Sample:
    head = data if len(data) < _SAMPLE_BYTES else data[:_SAMPLE_BYTES].rpartition(b"\n")[0] or data[:_SAMPLE_BYTES]
    reader = csv.reader(io.StringIO(head.decode(errors="replace")), delimiter=mark, quotechar=quote)
    rows, number = {}, 1
    for cells in islice(reader, most):
        if any(cells := [cell.strip() for cell in cells]):
            rows[number] = cells
        number = reader.line_num + 1
    return rows


def _merit(head: bytes, separator: str, hints: Hints) -> tuple[Any, ...]:
    """The best separator gives a known header, or else rows of one width. Spaces come last: ids may hold them."""
    rows, is_space = _sample(*_plain_csv(head, separator), most=200), separator == " "
    if not rows or (hints.one_column and is_space):
        return (False,)
    widths, header = np.array([len(cells) for cells in rows.values()]), known_header(rows, hints.known)
    regular = np.mean((widths == usual_width(rows)) & (widths > 1)) >= 0.9  # the rest may be a title
    named = header is not None and len(rows[header]) > 1 and (regular or not is_space)
    splits = np.mean(widths > 1) >= (1 if hints.one_column else 0.5)
    return (True, named, not is_space, regular) if named or splits else (False,)


def _holds_lists(lines: list[list[str]], hints: Hints) -> bool:
    """Whether each line is another user and whole numbers, in too many lengths for a damaged table."""
    ragged = len(set(map(len, lines))) > 2 if hints.lists is None else hints.lists
    distinct = 0 < len({cells[0] for cells in lines}) == len(lines)
    return ragged and distinct and all(cell.isdecimal() for cells in lines for cell in cells[1:] if cell)


def _lists(source: str, data: bytes, mark: str) -> Table:
    lines = pd.Series(data.decode().split("\n"), dtype=pd.ArrowDtype(pa.large_string())).str.split(mark)
    line = pd.Index(np.repeat(lines.index + 1, lines.list.len() - 1), name="line")
    columns = [lines.list[0].take(line - 1), lines.list[1:].list.flatten()]
    table = Table(source, LISTS, None, [cells.set_axis(line) for cells in columns], from_text=True)
    return table.without((columns[1] == "").to_numpy(bool))


def _columns(source: str, form: str, data: bytes, mark: str, quote: str | None, width: int, first: int) -> Any:
    """The columns from line `first` on, indexed by line number, and how many totals of another width were skipped."""
    names, odd = [str(position) for position in range(width)], []

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        odd.append(row)
        return "skip" if _NO_ROW.match(row.text) else "error"

    dialect = {"delimiter": mark, "quote_char": quote or False, "newlines_in_values": b'"' in data}
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[sum(map(len, islice(io.BytesIO(data), first - 1))) :]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False),
            pyarrow.csv.ParseOptions(**dialect, ignore_empty_lines=False, invalid_row_handler=on_other_width),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if not odd:
            raise InputError(f"{source} cannot be read as a table. Is a quote left open? {error!s:.80}") from None
        line = data.count(b"\n", 0, (b"\n" + data + b"\n").find(f"\n{odd[-1].text}\n".encode())) + 1
        problem = f"expected {width} values but found {odd[-1].actual_columns} ({form})"
        raise InputError(f"{source}, line {line}: {problem}. Mend the line, and look at its quotes.") from None
    lines = pd.RangeIndex(first, first + len(cells) + len(odd), name="line").delete([row.number - 1 for row in odd])
    if quote and b'"' in data and len(cells):
        if cells.columns[-1][-1].as_py().endswith("\n") and not data.rstrip().endswith(b'"'):
            raise InputError(f"{source}, line {lines[-1]}: a quote is not closed.")
        breaks = sum(pc.count_substring(column, "\n").to_numpy() for column in cells.columns)
        lines += np.cumsum(breaks) - breaks
        # A stray quote makes a cell of several lines, with a row's separators. In prose, a space follows a comma.
        for column in cells.filter(breaks > 0).columns:
            inner = pc.count_substring(pc.utf8_rtrim(column, "\n"), "\n").to_numpy()
            marks = pc.count_substring_regex(column, re.escape(mark) + r"([^ \n]|$)").to_numpy()
            if (swallows := (inner > 0) & (marks >= (width - 1) * np.maximum(inner / 2, 1))).any():
                problem = 'a quote opens here and takes in the rows below. Quote the cell, with "" for that quote.'
                raise InputError(f"{source}, line {lines[breaks > 0][swallows][0]}: {problem}")
    columns = [pd.Series(pd.arrays.ArrowExtensionArray(column), lines, copy=False) for column in cells.columns]
    return columns, sum("total" in row.text.lower() for row in odd)
