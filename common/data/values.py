"""A table's cells to ids, numbers and times. Each distinct cell is converted and checked once."""

from typing import Any

import numpy as np
import pandas as pd

from common.data.table import Table, is_blank

_NO_TIMES = "Write dates as 2024-01-31, or set data.time_column=none to do without times."
_DAY_AND_MONTH = r"^(\d{1,2})([-/.]) ?(\d{1,2})[-/.] ?(\d{4}|\d{2})\b"


def ids(table: Table, column: int) -> pd.Categorical:
    """Ids as text, or as int64 if Python gave whole numbers."""
    codes, values = _distinct(table, column, "the id is missing.")
    if values.dtype.kind == "f" and (values % 1 == 0).all():  # integers that once shared a column with NaN
        inexact = np.abs(values.to_numpy()) > 2.0 ** (np.finfo(values.to_numpy().dtype).nmant + 1)
        if inexact.any():
            raise table.error(inexact[codes], column, "the id {} is a float that has lost digits. Load ids as text.")
        values = values.astype(np.int64)
    if table.in_memory and values.dtype.kind in "iu" and values.max() < 2**63:
        return pd.Categorical.from_codes(codes, values.astype(np.int64), validate=False)
    text = values.astype(str)
    if table.from_text and (broken := np.asarray(text.str.contains("\n", regex=False))).any():
        raise table.error(broken[codes], column, "the id {} spans lines. Is a quote left open?")
    merged, text = text.factorize()
    return pd.Categorical.from_codes(merged.astype(np.int32)[codes], text, validate=False)


def numbers(table: Table, column: int, what: str, advice: str = "") -> np.ndarray:
    """Finite numbers, with a decimal point or comma: float32 [rows]."""
    codes, values = _distinct(table, column, f"the {what} is missing.{advice}")
    if values.dtype.kind not in "biuf":
        text = values.astype(str).str.normalize("NFKC").str.strip().str.lower().str.replace("\N{MINUS SIGN}", "-")
        grouped = np.asarray(text.str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+"))
        if grouped.any() and grouped.sum() == text.str.contains(",").sum():
            problem = "the comma in {} could mark thousands or decimals. Save numbers with no thousands separator."
            raise table.error(grouped[codes], column, problem)
        text = text.str.replace(",", ".").str.replace("^true$", "1", regex=True).str.replace("^false$", "0", regex=True)
        values = pd.to_numeric(text, errors="coerce")
    parsed = values.to_numpy(np.float64)
    if (bad := ~(np.abs(parsed) <= np.finfo(np.float32).max)).any():
        raise table.error(bad[codes], column, f"the {what} {{}} is not a finite number.{advice}")
    return parsed.astype(np.float32)[codes]


def times(table: Table, column: int) -> np.ndarray:
    """Numbers that sort as the dates or epoch times do: [rows]."""
    cells = table.columns[column]
    if cells.dtype.kind in "iu" or (table.from_text and cells.str.fullmatch("[0-9]{1,18}").all()):
        if (blank := is_blank(cells)).any():
            raise table.error(blank, column, "the time is missing. Set data.time_column=none to do without times.")
        return cells.astype("int64[pyarrow]").to_numpy(np.int64)  # mostly distinct, so nothing to gain from _distinct
    codes, values = _distinct(table, column, "the time is missing. Set data.time_column=none to do without times.")
    if values.dtype.kind not in "fM":
        text = pd.Series(values.astype(str))
        is_number = text.str.fullmatch(r"-?\d+([.,]\d+)?([eE]\+?\d+)?").to_numpy()
        if is_number.all():
            return pd.to_numeric(text.str.replace(",", ".")).to_numpy(np.float64)[codes]
        values = _dates(_year_first(table, column, text, codes).mask(is_number))
    if (bad := np.asarray(pd.isna(values))).any():
        raise table.error(bad[codes], column, f"{{}} is not a date like the others. {_NO_TIMES}")
    return (values.to_numpy() if values.dtype.kind == "f" else pd.DatetimeIndex(values).as_unit("us").asi8)[codes]


def _dates(text: pd.Series) -> pd.Index:
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    rest = text[dates.isna() & text.str.contains(r"\d{4}", na=False)]  # with no year, pandas would assume one
    return pd.Index(dates.fillna(pd.to_datetime(rest, format="mixed", utc=True, errors="coerce").dt.as_unit("us")))


def _year_first(table: Table, column: int, text: pd.Series, codes: np.ndarray) -> pd.Series:
    """Rewrites 31/01/2024 and 1/31/24 as 2024-01-31, with one order of day and month for the whole column."""
    matches = text.str.match(_DAY_AND_MONTH).to_numpy()
    if not matches.any():
        return text
    parts = text[matches].str.extract(_DAY_AND_MONTH + "(.*)")
    first, second, year = (parts[part].astype(int) for part in (0, 2, 3))
    day_first, month_first = (first > 12).any() or (parts[1] == ".").all(), (second > 12).any()
    if day_first == month_first and (first != second).any():
        unclear = text.index.isin(parts.index[second > 12 if month_first else first != second])
        raise table.error(unclear[codes], column, f"cannot tell the day from the month in {{}}. {_NO_TIMES}")
    day, month = (parts[0], parts[2]) if day_first else (parts[2], parts[0])
    year += np.select([year < 69, year < 100], [2000, 1900], 0)
    return text.mask(matches, year.astype(str) + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[4])


def _distinct(table: Table, column: int, if_missing: str) -> tuple[np.ndarray, Any]:
    """The column as codes [rows] into its distinct values, none of which is missing."""
    values: Any
    try:
        codes, values = table.columns[column].factorize()
    except TypeError:
        raise table.error(np.ones(1, bool), column, "expected one value in each cell, but found {}.") from None
    if isinstance(values, pd.CategoricalIndex):
        values = values.astype(values.categories.dtype)
    if table.from_text:
        values = values.astype(str).str.strip()
    elif values.dtype == object:
        values = values.infer_objects()
    blank = np.zeros(len(values), bool) if values.dtype.kind in "biufmM" else np.asarray(values == "")
    if (missing := np.append(blank, True)[codes]).any():  # null has the code -1
        raise table.error(missing, column, if_missing)
    return codes, values
