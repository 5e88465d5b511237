"""A table's cells to times. The order of day and month is one for the whole column."""

from typing import Any

import numpy as np
import pandas as pd

from common.data.reading.table import Table
from common.data.reading.values import distinct

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = rf"(\d{{4}}([-/.]\d\d?){{2}}|(\d\d?[-/.]){{2}}(\d\d){{1,2}}|(\d\d?[ -]{_MONTH}|{_MONTH} \d\d?),?[ -]\d\d+)"
DATE = rf"([a-z]+,? |[\d:]+ )*{_DAY}([ ,T].*)?"  # a weekday or a time of day may come first
EPOCH = r"[1-9]\d{7,18}(\.\d*)?|[1-9]\.\d+e\+?(0?[89]|1\d)"  # 20240131 counts too

_DAY_AND_MONTH = r"^(.*?)(?<![\d/.-])(\d{1,2})([-/.]) ?(\d{1,2})[-/.] ?(\d{4}|\d{2})\b(.*)"
_ORDERS = {"day_first": True, "month_first": False}
_ADVICE = "Set data.time_format to day_first, month_first or a pattern, or data.time_column=none to do without times."
_YEAR_5000 = 1e11  # in Unix seconds: larger numbers are in a finer unit


def times(table: Table, column: int, form: str, day_first: bool | None) -> tuple[np.ndarray, bool | None]:
    """Seconds [rows] by `data.time_format`, and whether days come first. `day_first` decides if both orders fit."""
    cells = table.columns[column]
    if table.from_text and "%" not in form and cells.str.fullmatch("[0-9]{9,18}").all():
        return _in_seconds(cells.astype("int64[pyarrow]").to_numpy(np.float64)), day_first  # too many to factorise
    codes, values = distinct(table, column)
    table.refuse(codes < 0, column, "the time is missing. Set data.time_column=none to do without times.")
    if values.dtype.kind == "M":
        dates = pd.to_datetime(values, utc=True)
    else:
        text = pd.Series(values.astype(str))
        is_number = text.str.fullmatch(r"-?\d+([.,]\d+)?([eE]\+?\d+)?")
        if "%" in form:  # a later file may still be in ISO 8601
            dates = _parsed(text, form).fillna(_parsed(text.mask(is_number), "ISO8601"))
        elif text.str.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d").all():
            dates = _parsed(text, "%Y%m%d")
        elif is_number.all():
            return _in_seconds(pd.to_numeric(text.str.replace(",", ".")).to_numpy(np.float64))[codes], day_first
        else:
            text, day_first = _year_first(table, column, text, codes, _ORDERS.get(form), day_first)
            dates = _dates(text.mask(is_number))
    table.refuse(pd.isna(dates), column, f"{{}} is not a date like the others. {_ADVICE}", codes)
    return (pd.DatetimeIndex(dates).as_unit("us").asi8 / 1e6)[codes], day_first


def _in_seconds(numbers: np.ndarray) -> np.ndarray:
    while numbers.max() > _YEAR_5000:
        numbers = numbers / 1000
    return numbers


def _parsed(text: pd.Series, form: str) -> pd.Series:
    """Dates with an offset are parsed apart, since pandas 2 would carry it over to those that have none."""
    zoned = text.str.contains(r":\d\d(?:\.\d+)? ?[-+Z]", na=False)
    parts = (pd.to_datetime(text.where(rows), format=form, utc=True, errors="coerce") for rows in (zoned, ~zoned))
    return next(parts).dt.as_unit("us").fillna(next(parts).dt.as_unit("us"))


def _dates(text: pd.Series) -> pd.Series:
    dates = _parsed(text, "ISO8601")
    rest = text[dates.isna() & text.str.contains(r"(?i)\d{4}|-[a-z]{3}-\d\d", na=False)]  # else pandas assumes a year
    # JavaScript writes GMT+0100 (CET) for an hour ahead, which pandas would take for an hour behind.
    return dates.fillna(_parsed(rest.str.replace(r"(?:GMT|UTC)(?=[-+]\d)| \(.*\)$", "", regex=True), "mixed"))


def _year_first(table: Table, column: int, text: pd.Series, codes: np.ndarray, given: Any, usual: Any) -> Any:
    """Rewrites 31/01/2024 and 1/31/24 as 2024-01-31, wherever they stand in a cell, and says which came first."""
    parts = text[~text.str.match(r"\d{4}-")].astype(object).str.extract(_DAY_AND_MONTH).dropna()
    if parts.empty:
        return text, usual
    first, second, year = (parts[part].astype(int) for part in (1, 3, 4))
    can_be_day, can_be_month = (second <= 12).all(), (first <= 12).all() and not (parts[2] == ".").all()
    found = bool(can_be_day) if can_be_day != can_be_month else usual if can_be_day else None
    day_first = found if given is None else given
    if day_first is None and (first != second).any():
        unclear = text.index.isin(parts.index[first != second if can_be_day else second > 12])
        table.refuse(unclear, column, f"cannot tell the day from the month in {{}}. {_ADVICE}", codes)
    day, month = (parts[1], parts[3]) if day_first else (parts[3], parts[1])
    year += np.select([year < 69, year < 100], [2000, 1900], 0)  # POSIX's rule for years of two digits
    dated = parts[0] + year.astype(str) + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[5]
    return text.mask(text.index.isin(parts.index), dated.mask(month.astype(int) > 12, "")), day_first
