"""Where a table's header is and where its rows start, judged from the first rows of a text file or a sheet."""

import re
from collections import Counter

from common.data.reading.names import is_never_an_id, key
from common.data.reading.table import Hints
from common.errors import InputError

Sample = dict[int, list[str]]  # the cells of the rows that hold a value, by line number

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_MOST_TITLE_ROWS = 30


def find_header(source: str, rows: Sample, hints: Hints) -> tuple[list[str] | None, int]:
    """The columns' names, if there are any, and the number of the first line of data."""
    if not rows:
        raise InputError(f"{source} is empty.")
    top = min(rows) if hints.one_column else _top_row(rows)
    header = None if hints.header is False else known_header(rows, hints.known)
    if header is None:
        if hints.one_column or not (_is_header(source, rows, top, hints) if hints.header is None else hints.header):
            return None, top
        header = top
    for number, cells in rows.items():
        if number < header and len(cells) > 1 and all(map(_has_digit, cells)):
            raise InputError(f"{source}, line {number}: a row stands above the header.")
    if header == max(rows):
        raise InputError(f"{source} has a header but no rows.")
    return rows[header], min(number for number in rows if number > header)


def usual_width(rows: Sample) -> int:
    return Counter(map(len, reversed(rows.values()))).most_common(1)[0][0]


def known_header(rows: Sample, known: set[str]) -> int | None:
    """The line with the most usual names, if they are too telling to be ids."""
    top, best, most = _top_row(rows), None, 0
    for number, cells in list(rows.items())[:_MOST_TITLE_ROWS]:
        names = {key(cell) for cell in cells} & known
        if any(map(_has_digit, names)) and any(key(row[0]).startswith("user") for n, row in rows.items() if n > number):
            continue  # "user1" is a name above "alice", but an id above "user3"
        sure = any(map(is_never_an_id, names))
        if number == top and not any(map(_NUMBER.fullmatch, cells)):
            telling = sure or len(names) > 1
        else:
            telling = any(name.endswith("id") for name in names) or len(names) > (1 if sure else 2)
        if telling and len(names) > most:
            best, most = number, len(names)
    return best


def _top_row(rows: Sample) -> int:
    """The first line that is no title or comment. A row that is cut short counts, so that it is reported."""
    width, first_cells = usual_width(rows), Counter(cells[0] for cells in rows.values())
    for number, cells in rows.items():
        is_full = len(cells) == width and (width == 1 or any(cells[1:]))
        is_cut_short = len(cells) > 1 and (all(map(_has_digit, cells)) or (cells[0] and first_cells[cells[0]] > 1))
        if not re.match(r"[#%]( |$)", cells[0]) and (is_full or is_cut_short or _NUMBER.fullmatch(cells[0])):
            return number
    return min(rows)


def _is_header(source: str, rows: Sample, top: int, hints: Hints) -> bool:
    """Whether a line with no usual name is a header. Where nothing shows that, the user has to say."""
    cells = rows[top]
    below = [row for number, row in rows.items() if number > top and row != cells]
    if len(cells) > 2 and cells == ["", *map(str, range(len(cells) - 1))]:  # pandas' names for unnamed columns
        return True
    columns = [(cell, rest) for cell, rest in zip(cells, zip(*below, strict=False), strict=False) if cell]
    if not below or any(_NUMBER.fullmatch(cell) or cell in rest for cell, rest in columns):  # an id may come again
        return False
    if any(all(_NUMBER.fullmatch(other) for other in rest if other) and any(rest) for _, rest in columns):
        return True
    if all(map(_has_digit, cells[:2])) or hints.doubt_means_row:
        return False
    advice = "Give them usual names such as user and item or, for the ratings, set data.header to true or false."
    raise InputError(f"{source}, line {top}: cannot tell whether {', '.join(cells)[:60]!r} names the columns. {advice}")


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))
