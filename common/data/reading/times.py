"""A table's cells to times. The order of day and month is one for the whole column."""

import numpy as np
import pandas as pd

from common.data.reading.table import Table
from common.data.reading.values import distinct

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = (
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|(\d\d?[ -]{_MONTH}|{_MONTH} \d\d?),?[ -]\d{{2,4}})"
)
DATE = rf"([a-z]+,? |[\d:]+ )*{_DAY}([ ,T].*)?"  # a weekday or a time of day may come first
EPOCH = r"[1-9]\d{7,18}(\.\d*)?|[1-9]\.\d+e\+?(0?[89]|1\d)"  # 20240131 counts too

_DAY_AND_MONTH = r"^(.*?)(?<![\d/.-])(\d{1,2})([-/.]) ?(\d{1,2})[-/.] ?(\d{4}|\d{2})\b(.*)"
_ORDERS = {"day_first": True, "month_first": False}
_ADVICE = "Set data.time_format to day_first, month_first or a pattern, or data.time_column=none to do without times."
_YEAR_5000 = 1e11  # in Unix seconds: larger numbers are in a finer unit


def times(table: Table, column: int, form: str, day_first: bool | None) -> tuple[np.ndarray, bool | None]:
    """Seconds as float64 [rows], and whether days stand before months.

    `form` is `data.time_format`, and `day_first` the order to take where the column allows both.
    """
    cells = table.columns[column]
    if table.from_text and "%" not in form and cells.str.fullmatch("[0-9]{9,18}").all():
        return _in_seconds(cells.astype("int64[pyarrow]").to_numpy(np.float64)), day_first  # too many to factorise
    codes, values = distinct(table, column)
    if (codes < 0).any():
        raise table.error(codes < 0, column, "the time is missing. Set data.time_column=none to do without times.")
    if values.dtype.kind == "M":
        dates = pd.to_datetime(values, utc=True)
    else:
        text = pd.Series(values.astype(str))
        is_number = text.str.fullmatch(r"-?\d+([.,]\d+)?([eE]\+?\d+)?")
        if form and form not in _ORDERS:
            dates = pd.to_datetime(text, format=form, utc=True, errors="coerce") if "%" in form else text.map({})
        elif text.str.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d").all():
            dates = pd.to_datetime(text, format="%Y%m%d", utc=True, errors="coerce")
        elif is_number.all():
            return _in_seconds(pd.to_numeric(text.str.replace(",", ".")).to_numpy(np.float64))[codes], day_first
        else:
            text, day_first = _year_first(table, column, text, codes, _ORDERS.get(form), day_first)
            dates = _dates(text.mask(is_number))
    if (bad := np.asarray(pd.isna(dates))).any():
        raise table.error(bad[codes], column, f"{{}} is not a date like the others. {_ADVICE}")
    return (pd.DatetimeIndex(dates).as_unit("us").asi8 / 1e6)[codes], day_first


def _in_seconds(numbers: np.ndarray) -> np.ndarray:
    while numbers.max() > _YEAR_5000:
        numbers = numbers / 1000
    return numbers


def _dates(text: pd.Series) -> pd.Series:
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    rest = text[dates.isna() & text.str.contains(r"(?i)\d{4}|-[a-z]{3}-\d\d", na=False)]  # else pandas assumes a year
    # JavaScript writes GMT+0100 (CET) for an hour ahead, which pandas would take for an hour behind.
    rest = rest.str.replace(r"(?:GMT|UTC)(?=[-+]\d)| \(.*\)$", "", regex=True)
    return dates.fillna(pd.to_datetime(rest, format="mixed", utc=True, errors="coerce").dt.as_unit("us"))


def _year_first(
    table: Table, column: int, text: pd.Series, codes: np.ndarray, given: bool | None, usual: bool | None
) -> tuple[pd.Series, bool | None]:
    """Rewrites 31/01/2024 and 1/31/24 as 2024-01-31, wherever they stand in a cell."""
    parts = text[~text.str.match(r"\d{4}-")].astype(object).str.extract(_DAY_AND_MONTH).dropna()
    if parts.empty:
        return text, usual
    first, second, year = (parts[part].astype(int) for part in (1, 3, 4))
    can_be_day, can_be_month = (second <= 12).all(), (first <= 12).all() and not (parts[2] == ".").all()
    day_first = given
    if given is None and can_be_day != can_be_month:
        day_first = bool(can_be_day)
    elif given is None and can_be_day:
        day_first = usual
    if day_first is None and (first != second).any():
        unclear = text.index.isin(parts.index[first != second if can_be_day else second > 12])
        raise table.error(unclear[codes], column, f"cannot tell the day from the month in {{}}. {_ADVICE}")
    day, month = (parts[1], parts[3]) if day_first else (parts[3], parts[1])
    year += np.select([year < 69, year < 100], [2000, 1900], 0)  # POSIX's rule for years of two digits
    dated = parts[0] + year.astype(str) + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[5]
    return text.mask(text.index.isin(parts.index), dated.mask(month.astype(int) > 12, "")), day_first
