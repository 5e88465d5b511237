"""Writing tables of results: CSV, Parquet or text for a terminal."""

import csv
import unicodedata
from pathlib import Path

import pandas as pd

from common.errors import InputError, unknown
from common.files import new_file

# A spreadsheet runs a cell that starts like this, unless the cell is just a number.
_FORMULA = r"\s*[=+\-@＝＋－＠]|[\t\r]"
_NUMBER = r"[+-]?[0-9]+(?:\.[0-9]+)?"
_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def check_format(path: Path) -> None:
    if path.suffix.lower() not in (*_SEPARATORS, ".parquet"):
        raise unknown("output format", path.suffix, (*_SEPARATORS, ".parquet"))


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Writes the whole file or nothing. In CSV, an apostrophe goes before text that would run as a formula."""
    check_format(path)
    with new_file(path) as partial:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(partial, index=False)
        else:
            texts = {name: _inert(table[name]) for name in table.select_dtypes(exclude=["number", "bool"])}
            # Python's writer quotes a carriage return only where that ends its own lines.
            has_return = any(text.str.contains("\r", regex=False).any() for text in texts.values())
            quoting = csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
            table.assign(**texts).to_csv(partial, sep=_SEPARATORS[path.suffix.lower()], index=False, quoting=quoting)


def check_empty(folder: Path) -> None:
    if folder.is_file() or any(folder.glob("*")):
        raise InputError(f"{folder} is not empty. Choose a new or empty folder.")


def as_text(table: pd.DataFrame) -> str:
    """A table for the terminal, with control characters spelt out so that an id cannot steer it."""
    if table.empty:
        return "No rows."
    texts = {name: table[name].fillna("").map(_visible) for name in table.select_dtypes(exclude=["number", "bool"])}
    return table.assign(**texts).to_string(index=False, float_format="{:.4f}".format, na_rep="")


def _inert(column: pd.Series) -> pd.Series:
    text = column.astype("string[pyarrow]")
    runs = text.str.match(f"(?:{_FORMULA})", na=False) & ~text.str.fullmatch(_NUMBER, na=False)
    return text.mask(runs, "'" + text) if runs.any() else text


def _visible(text: object) -> str:
    return "".join(repr(letter)[1:-1] if unicodedata.category(letter) == "Cc" else letter for letter in str(text))
