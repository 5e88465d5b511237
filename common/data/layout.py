"""How a text table is laid out, judged from its first lines: the separator, the header and where the rows start."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from common.data.names import is_never_an_id, key
from common.errors import InputError

SEPARATORS = {"::": "'::'", "\t": "tab", ";": "semicolon", ",": "comma", "|": "'|'", " ": "space"}  # by priority
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_ONE_CHARACTER = "\x1f"  # stands for "::", and for no separator: CSV readers take one character


@dataclass(frozen=True)
class Layout:
    separator: str  # "" if each line is one cell
    names: list[str] | None
    width: int
    skip: int  # lines above the first row


class _Line(NamedTuple):
    number: int  # from 1
    cells: list[str]


def delimiter(separator: str) -> str:
    """The character that separates cells after `plain_csv`."""
    return separator if len(separator) == 1 else _ONE_CHARACTER


def quote(data: bytes, separator: str) -> str | None:
    """The character that wraps cells, if any. In MovieLens' "::" files, quotes are part of the titles."""
    return '"' if separator != "::" or data.startswith(b'"') else None


def plain_csv(data: bytes, separator: str) -> bytes:
    """The same lines, with one character between cells and nothing on the lines that hold no value."""
    if separator == "::":
        data = data.replace(b"::", _ONE_CHARACTER.encode())
    elif separator == " ":
        data = data.replace(b"\t", b" ")
        if b"  " in data:
            data = b'"'.join(part if i % 2 else re.sub(b"  +", b" ", part) for i, part in enumerate(data.split(b'"')))
        data = data.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")
    mark = delimiter(separator).encode()
    spaced = data.find(mark + b' "') if b'"' in data else -1
    if spaced >= 0 and data.count(b'"', 0, spaced) % 2 == 0:  # Arrow sees a quote only right after a separator
        data = data.replace(mark + b' "', mark + b'"')
    return re.sub(rb"\n[ \t%s]+(?=\n|\Z)" % re.escape(mark), b"\n", data)


def find_layout(source: str, data: bytes, known: set[str], separator: str, *, is_list: bool) -> Layout:
    """Judges the layout of UTF-8 text.

    Args:
        source: How messages name the file.
        data: The text.
        known: The keys of the header names to expect.
        separator: The user's choice, or "".
        is_list: Whether a line may be a single id, spaces and all.
    """
    head = b"\n".join(data[: 2**20].split(b"\n", 200)[:200])
    separator = separator or _find_separator(head, known, is_list)
    lines = _lines(head, separator)
    if not lines:
        raise InputError(f"{source} is empty.")
    header = _known_header(lines, known)
    start = header
    if start is None:
        start = 0 if is_list else _first_row(lines)
        if not is_list and _is_header(lines[start].cells, [line.cells for line in lines[start + 1 :]]):
            header = start
    if header is None:
        return Layout(separator, None, _usual_width(lines[start:]), lines[start].number - 1)

    names, body = lines[header].cells, lines[header + 1 :]
    if not body:
        raise InputError(f"{source} has a header but no rows.")
    for line in lines[:header]:
        if _is_like(line.cells, body[0].cells) and any(map(_NUMBER.fullmatch, line.cells)):
            raise InputError(f"{source}, line {line.number}: a row stands above the header.")
    width = _usual_width(body)
    if any(names[width:]) or any(any(line.cells[len(names) :]) for line in body):  # more than a trailing separator
        width = len(names)
    return Layout(separator, (names + [""] * width)[:width], width, body[0].number - 1)


def _lines(head: bytes, separator: str) -> list[_Line]:
    """The lines that hold a value."""
    text = plain_csv(head, separator).decode(errors="replace")  # the head may end inside a character
    reader = csv.reader(text.split("\n"), delimiter=delimiter(separator), quotechar=quote(head, separator))
    lines, number = [], 1
    for cells in reader:
        lines.append(_Line(number, [cell.strip() for cell in cells]))
        number = reader.line_num + 1
    return [line for line in lines if any(line.cells)]


def _find_separator(head: bytes, known: set[str], is_list: bool) -> str:
    """The separator that gives a known header, or else rows of one width. Spaces come last: ids may hold them."""
    merits = {}
    for separator in SEPARATORS:
        lines = _lines(head, separator)
        if not lines or (is_list and separator == " "):
            continue
        width, header = _usual_width(lines), _known_header(lines, known)
        named = header is not None and len(lines[header].cells) > 1
        share = sum(len(line.cells) > 1 for line in lines) / len(lines)
        if (named and separator != " ") or share >= (1 if is_list else 0.5):
            regular = sum(len(line.cells) == width > 1 for line in lines) >= 0.9 * len(lines)
            merits[separator] = (named and (regular or separator != " "), separator != " ", regular)
    return max(merits, key=merits.__getitem__, default="")


def _usual_width(lines: list[_Line]) -> int:
    return Counter(len(line.cells) for line in reversed(lines)).most_common(1)[0][0]


def _known_header(lines: list[_Line], known: set[str]) -> int | None:
    """The position of the line with the most known names, if they are too telling to be ids."""
    best, most, first_row = None, 0, _first_row(lines)
    for position, (_, cells) in enumerate(lines[:30]):
        names = {key(cell) for cell in cells} & known
        if any(name[-1].isdigit() for name in names) and _has_numbered_users(lines[:position] + lines[position + 1 :]):
            continue  # "user1" is a name above "alice", but an id among "user2" and "user3"
        at_top = position == first_row and not any(map(_NUMBER.fullmatch, cells))
        signs = at_top + (len(names) > 1) + any(map(is_never_an_id, names)) + any(n.endswith("id") for n in names)
        if signs >= 2 and len(names) > most:
            best, most = position, len(names)
    return best


def _has_numbered_users(lines: list[_Line]) -> bool:
    return any(re.fullmatch(r"user\d+", key(cell)) for line in lines for cell in line.cells)


def _first_row(lines: list[_Line]) -> int:
    """The position of the first line that is not a title or a comment."""
    width, last = _usual_width(lines), lines[-1].cells
    for position, (_, cells) in enumerate(lines):
        fills_width = len(cells) == width and (width == 1 or any(cells[1:]))
        if cells[0] not in ("#", "%") and (fills_width or _is_like(cells, last)):
            return position
    return 0


def _is_like(cells: list[str], row: list[str]) -> bool:
    """Whether a line may be a row, if a damaged one: it has numbers and digits where `row` has."""
    pairs = [(_kind(cell), _kind(other)) for cell, other in zip(cells, row, strict=False) if cell]
    return all(mine == theirs for mine, theirs in pairs) and (len(pairs) > 1 or _kind(cells[0]) == 2)


def _is_header(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a line with no known name is a header: words above numbers, or pandas' ",0,1,2"."""
    if len(cells) > 2 and cells == ["", *map(str, range(len(cells) - 1))]:
        return True
    if not below or any(map(_NUMBER.fullmatch, cells)):
        return False
    columns = zip(cells, zip(*below, strict=False), strict=False)
    stands_out = [bool(name) and _kind(name) < min(map(_kind, filter(None, rest)), default=0) for name, rest in columns]
    # The first two columns hold ids, where one odd value among a few proves nothing.
    return all(stands_out) or any(stands_out[0 if len(below) >= 5 else 2 :])


def _kind(cell: str) -> int:
    """2 for a number, 1 for other text with a digit, 0 for the rest."""
    return 2 if _NUMBER.fullmatch(cell) else int(any(map(str.isdigit, cell)))
