"""A table's cells to ids and numbers. Each distinct cell is converted and checked once."""

from typing import Any

import numpy as np
import pandas as pd

from common.data.ids import as_text, merge_spellings
from common.data.reading.table import Table
from common.errors import InputError

NULLS = ("na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n")  # how R, SQL, pandas and Excel write a gap


def distinct(table: Table, column: int) -> tuple[np.ndarray, Any]:
    """The column as codes [rows] into its distinct values. An empty cell has the code -1."""
    try:
        codes, values = table.columns[column].factorize()
    except (TypeError, NotImplementedError):
        raise InputError(f"{table.source}, {table.label(column)}: expected one value in each cell.") from None
    if values.dtype.kind not in "M" and not table.from_text:
        values = pd.Index(values.to_numpy(), tupleize_cols=False).infer_objects()  # NumPy's types, whatever held them
    if values.dtype.kind in "biufmM":
        return codes, values
    values = as_text(values)
    values = values.str.strip() if table.from_text else values
    filled = np.asarray(values.str.strip() != "")
    return (codes, values) if filled.all() else (_recoded(codes, filled), values[filled])


def ids(table: Table, column: int, nulls: tuple[str, ...] = ()) -> pd.Categorical:
    """Ids as text, or as int64 if Python gave whole numbers. A gap is null, as are `nulls` among ids with digits."""
    codes, values = distinct(table, column)
    if values.dtype.kind == "f" and (values % 1 == 0).all():  # integers that once shared a column with NaN
        inexact = np.abs(values) > 2.0 ** (np.finfo(values.dtype).nmant + 1)
        table.refuse(inexact, column, "the id {} is a float that has lost digits. Load ids as text.", codes)
        values = values.astype(np.int64)
    if table.in_memory and values.dtype.kind in "iu" and values.to_numpy().max(initial=0) < 2**63:
        return pd.Categorical.from_codes(codes, values.astype(np.int64), validate=False)
    text = as_text(values)
    if (null := text.str.lower().isin(nulls)).any() and text[~null].str.contains(r"\d").mean() >= 0.9:
        codes, text = _recoded(codes, ~null), text[~null]
    if table.from_text:
        table.refuse(text.str.contains("\n"), column, "the id {} spans lines. Is a quote left open?", codes)
        table.refuse(text.str.fullmatch(r"\d\.\d{1,5}E\+\d\d"), column, "a spreadsheet has cut the id {} short.", codes)
    merged, text = merge_spellings(text)
    return pd.Categorical.from_codes(np.append(merged, -1).astype(np.int32)[codes], text, validate=False)


def present(table: Table, column: int, read: pd.Categorical | None = None) -> pd.Categorical:
    """The ids of a column that must have one in every row."""
    read = ids(table, column) if read is None else read
    table.refuse(read.codes < 0, column, "the id is missing.")
    return read


def numbers(table: Table, column: int, what: str, advice: str = "") -> np.ndarray:
    """Finite numbers, with a decimal point or comma, and NaN for a gap: float32 [rows]."""
    codes, values = distinct(table, column)
    if values.dtype.kind not in "biuf":
        text = as_text(values).str.normalize("NFKC").str.strip().str.lower().str.replace("\N{MINUS SIGN}", "-")
        codes, text = _recoded(codes, ~text.isin(NULLS)), text[~text.isin(NULLS)]
        grouped = text.str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+")
        if grouped.sum() == text.str.contains(",").sum():
            table.refuse(grouped, column, "the comma in {} could mark thousands or decimals. Leave it out.", codes)
        text = text.str.replace(",", ".").str.replace("^true$", "1", regex=True).str.replace("^false$", "0", regex=True)
        values = pd.to_numeric(text, errors="coerce")
    parsed = values.to_numpy(np.float64)
    bad = ~(np.abs(parsed) <= np.finfo(np.float32).max)
    table.refuse(bad, column, f"the {what} {{}} is not a finite number.{advice}", codes)
    return np.append(parsed, np.nan).astype(np.float32)[codes]


def _recoded(codes: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Codes into the values that are `kept`, with -1 for the others."""
    return codes if kept.all() else np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[codes]
