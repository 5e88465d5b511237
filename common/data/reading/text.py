"""Delimited text to a table of text, through Arrow's CSV reader."""

import csv
import io
import re
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from common.data.reading.header import Sample, find_header, known_header, usual_width
from common.data.reading.table import LISTS, Hints, Table, check_shape
from common.errors import InputError

_SEPARATORS = {"::": "'::'", "\t": "tab", ";": "semicolon", ",": "comma", "|": "'|'", " ": "space"}  # by priority
_ONE_CHARACTER = "\x1f"  # stands for "::", and for no separator: CSV readers take one character
_SAMPLE_BYTES = 2**17 - 1  # the longest cell that Python's CSV reader takes
_SAMPLE_ROWS = 200
_TOTAL = re.compile(r"\b(grand |sub)?totals?\b", re.IGNORECASE)


def parse(source: str, data: bytes, hints: Hints) -> Table:
    """Reads every cell of UTF-8 text as text."""
    lines = data.count(b"\n") + (not data.endswith(b"\n"))
    check_shape(source, lines, 0)
    if re.match(rb"\s*\d+:\n", data):
        raise InputError(
            f"{source} is in blocks, each under an id and a colon, as in the Netflix Prize. "
            "Write one row for each rating, with that id in a column of its own."
        )
    separator = hints.separator or _find_separator(data[:_SAMPLE_BYTES], hints)
    data, mark, quote = _plain_csv(data, separator)
    rows = _sample(data, mark, quote)
    if rows and _holds_lists(rows, hints):
        return _lists(source, data, mark)
    names, first = find_header(source, rows, hints)
    body = {number: cells for number, cells in rows.items() if number >= first}
    width = usual_width(body)
    if names and (any(names[width:]) or any(any(cells[len(names) :]) for cells in body.values())):
        width = len(names)  # they differ by more than a trailing separator
    check_shape(source, lines, width)
    separated = f"{_SEPARATORS.get(separator, repr(separator))}-separated" if separator else "one column"
    form = f"{separated}, {'a header' if names else 'no header'}, rows from line {first}"
    columns = _columns(source, form, data, mark, quote, width, first)
    return Table(source, form, names and (names + [""] * width)[:width], columns, from_text=True)


def _plain_csv(data: bytes, separator: str) -> tuple[bytes, str, str | None]:
    """The same lines with one character between cells; that character; and the one that wraps cells, if any."""
    quote = '"' if separator != "::" or data.startswith(b'"') else None  # MovieLens' quotes are part of its titles
    mark = separator if len(separator) == 1 else _ONE_CHARACTER
    if separator == "::":
        data = data.replace(b"::", mark.encode())
    elif separator == " ":
        data = data.replace(b"\t", b" ")
        if b"  " in data:
            data = b'"'.join(part if i % 2 else re.sub(b"  +", b" ", part) for i, part in enumerate(data.split(b'"')))
        data = data.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")
    spaced = data.find(f'{mark} "'.encode()) if b'"' in data else -1
    if spaced >= 0 and data.count(b'"', 0, spaced) % 2 == 0:  # Arrow sees a quote only right after a separator
        data = data.replace(f'{mark} "'.encode(), f'{mark}"'.encode())
    return data, mark, quote


def _sample(data: bytes, mark: str, quote: str | None, most: int | None = None) -> Sample:
    lines = io.StringIO(data[:_SAMPLE_BYTES].decode(errors="replace"))  # the cut may fall inside a character
    reader, rows, number = csv.reader(lines, delimiter=mark, quotechar=quote), {}, 1
    for cells in islice(reader, most):
        if any(cells := [cell.strip() for cell in cells]):
            rows[number] = cells
        number = reader.line_num + 1
    if len(data) > _SAMPLE_BYTES and len(rows) > 2:
        rows.popitem()  # it was cut short
    return rows


def _find_separator(head: bytes, hints: Hints) -> str:
    """The separator that gives a known header, or else rows of one width. Spaces come last: ids may hold them."""
    merits = {}
    for separator in _SEPARATORS:
        rows = _sample(*_plain_csv(head, separator), _SAMPLE_ROWS)
        if not rows or (hints.one_column and separator == " "):
            continue
        widths, header = np.array([len(cells) for cells in rows.values()]), known_header(rows, hints.known)
        named = header is not None and len(rows[header]) > 1
        if (named and separator != " ") or np.mean(widths > 1) >= (1 if hints.one_column else 0.5):
            regular = np.mean((widths == usual_width(rows)) & (widths > 1)) >= 0.9  # the rest may be a title
            merits[separator] = (named and (regular or separator != " "), separator != " ", regular)
    return max(merits, key=merits.__getitem__, default="")


def _holds_lists(rows: Sample, hints: Hints) -> bool:
    """Whether lines are whole numbers, each line of another user, and of too many lengths for a damaged table."""
    lines = list(rows.values())
    if hints.lists is False or len({cells[0] for cells in lines}) < len(lines):
        return False
    ragged = hints.lists or len(set(map(len, lines))) > 2
    return ragged and all(cell.isdecimal() for cells in lines for cell in cells[1:] if cell)


def _lists(source: str, data: bytes, mark: str) -> Table:
    lines = pc.split_pattern(pa.array(data.decode().split("\n"), pa.large_string()), mark)
    items = pc.list_slice(lines, 1)
    line, item = pc.list_parent_indices(items), pc.list_flatten(items)
    check_shape(source, len(item), 2)
    index, user = pd.Index(line.to_numpy() + 1, name="line"), pc.list_element(lines, 0).take(line)
    columns = [pd.Series(pd.arrays.ArrowExtensionArray(cells), index) for cells in (user, item)]
    return Table(source, LISTS, None, columns, from_text=True).without(pc.equal(item, "").to_numpy(False))


def _columns(source: str, form: str, data: bytes, mark: str, quote: str | None, width: int, first: int) -> list:
    """The cells from line `first` on, indexed by line number."""
    stream, passed, broken = io.BytesIO(data), [], []
    for _ in range(first - 1):
        stream.readline()

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        is_empty = not row.text.strip(f' \t"{mark}')
        (passed if is_empty or (_TOTAL.search(row.text) and _is_summary(row.text, mark)) else broken).append(row)
        return "error" if broken else "skip"

    names = [str(position) for position in range(width)]
    dialect = {"delimiter": mark, "quote_char": quote or False, "newlines_in_values": b'"' in data}
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[stream.tell() :]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False),
            pyarrow.csv.ParseOptions(**dialect, ignore_empty_lines=False, invalid_row_handler=on_other_width),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if not broken:
            raise InputError(f"{source} cannot be read as a table: {str(error)[:100]}") from None
        line = first + data.count(b"\n", stream.tell(), data.find(broken[0].text.encode() + b"\n", stream.tell()))
        raise InputError(
            f"{source}, line {line}: expected {width} values but found {broken[0].actual_columns} ({form}). "
            "Mend the line: close its quotes, and quote any value that holds the separator."
        ) from None
    index = pd.RangeIndex(first, first + len(cells) + len(passed)).delete([row.number - 1 for row in passed])
    if quote and b'"' in data:
        breaks = sum(pc.count_substring(column, "\n").to_numpy() for column in cells.columns)
        index += np.cumsum(breaks) - breaks
        _check_quotes(source, cells.filter(breaks > 0), index[breaks > 0], mark)
    return [pd.Series(pd.arrays.ArrowExtensionArray(one), index.rename("line"), copy=False) for one in cells.columns]


def _is_summary(line: str, mark: str) -> bool:
    first = line.split(mark)[0].strip('" ')
    return not first or bool(_TOTAL.fullmatch(first))


def _check_quotes(source: str, spanning: pa.Table, lines: pd.Index, mark: str) -> None:
    """Refuses a cell of several lines that holds a row's separators for each: a stray quote has swallowed rows."""
    for column in spanning.columns:
        breaks = pc.count_substring(pc.utf8_rtrim(column, "\n"), "\n").to_numpy()
        # In prose, a space follows a comma.
        marks = pc.count_substring_regex(column, re.escape(mark) + r"([^ \n]|$)").to_numpy()
        swallowed = (breaks > 0) & (
            marks >= np.maximum(breaks * (spanning.num_columns - 1) // 2, spanning.num_columns - 1)
        )
        if swallowed.any():
            raise InputError(
                f"{source}, line {lines[swallowed][0]}: a quote opens here and takes in the {breaks[swallowed][0]:,} "
                'lines below. Close it, or wrap the cell in quotes and write each quote inside it as "".'
            )
