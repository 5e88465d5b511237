"""Delimited text to a table of text, through Arrow's CSV reader."""

import csv
import io

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from common.data.layout import SEPARATORS, Layout, delimiter, find_layout, plain_csv, quote
from common.data.table import Table, check_shape
from common.errors import InputError


def parse(source: str, data: bytes, known: set[str], separator: str, *, is_list: bool) -> Table:
    """Reads every cell as text. The arguments are those of `find_layout`."""
    lines = data.count(b"\n") + (not data.endswith(b"\n"))
    check_shape(source, lines, 0)
    try:
        layout = find_layout(source, data, known, separator, is_list=is_list)
    except csv.Error as error:
        raise InputError(f"{source} cannot be read as a table: {error}.") from None
    check_shape(source, lines, layout.width)
    mark = quote(data, layout.separator)
    data = plain_csv(data, layout.separator)
    try:
        cells = _cells(data, layout, mark)
    except pa.ArrowInvalid as error:
        _line_numbers(source, data, layout, mark)  # names the line, which Arrow does not
        raise InputError(f"{source} cannot be read as a table: {str(error)[:100]}") from None
    index: pd.Index = pd.RangeIndex(layout.skip + 1, layout.skip + 1 + len(cells), name="line")
    # A cell that spans lines may come from a stray quote, which would swallow rows.
    if b'"' in data and (layout.skip + len(cells) < lines or "\n" in cells.columns[-1][-1].as_py()):
        index = pd.Index(_line_numbers(source, data, layout, mark), name="line")
    columns = [pd.Series(pd.arrays.ArrowExtensionArray(column), index, copy=False) for column in cells.columns]
    return Table(source, _describe(layout), layout.names, columns, from_text=True)


def _cells(data: bytes, layout: Layout, mark: str | None) -> pa.Table:
    """One row for each line below the header, empty lines too, so that row numbers give line numbers."""
    names = [str(position) for position in range(layout.width)]
    stream = io.BytesIO(data)
    for _ in range(layout.skip):
        stream.readline()
    return pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)[stream.tell() :]),
        pyarrow.csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter(layout.separator),
            quote_char=mark or False,
            newlines_in_values=b'"' in data,
            ignore_empty_lines=False,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )


def _line_numbers(source: str, data: bytes, layout: Layout, mark: str | None) -> list[int]:
    """The line on which each row starts. Raises at the first row with a stray quote or the wrong number of cells."""
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    for _ in range(layout.skip):
        text.readline()
    reader = csv.reader(text, delimiter=delimiter(layout.separator), quotechar=mark, strict=True)
    starts = [layout.skip + 1]
    try:
        for cells in reader:
            if cells and len(cells) != layout.width:
                raise InputError(
                    f"{source}, line {starts[-1]}: expected {layout.width} values but found {len(cells)} "
                    f"({_describe(layout)}). Mend the line, or quote any value that holds the separator."
                )
            starts.append(layout.skip + reader.line_num + 1)
    except csv.Error as error:
        raise InputError(f"{source}, line {starts[-1]}: a quote is not closed properly ({error}).") from None
    return starts[:-1]


def _describe(layout: Layout) -> str:
    name = SEPARATORS.get(layout.separator, repr(layout.separator))
    separated = f"{name}-separated" if layout.separator else "one column"
    return f"{separated}, {'a header' if layout.names else 'no header'}, rows from line {layout.skip + 1}"
