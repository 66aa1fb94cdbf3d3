"""Where the table is in a file: its separator, and the line that names its columns."""

import re
from collections import Counter
from collections.abc import Sequence

from canet import limits
from canet.data.tables.delimited import Row, split_rows
from canet.data.tables.names import match_column
from canet.errors import CaNetError

SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
_NO_SEPARATOR = "\0"
_VALUE = re.compile(r"[+\-−(]?[$€£¥₹]? ?[.,]?\d[\d.,:/ T-]*([eE][+-]?\d+)? ?[%)$€£]?")
_NO_WORD = re.compile(r"(?i)#?<?n[/.]?a[.>]?|nan|nat|null|none|[-–—?.]*|[<>~+-]? ?\d.*")


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _values(cells: Sequence[str]) -> list[bool]:
    return [bool(_VALUE.fullmatch(cell.strip())) for cell in cells]


def _first_rows(lines: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    try:
        for row in split_rows(lines, separator):
            if len(row[1]) > limits.MAX_COLUMNS:  # It will be refused; a part of it shows enough.
                return [*rows, (row[0], row[1][: limits.MAX_COLUMNS])]
            if filled(row[1]):
                rows.append(row)
    except CaNetError:
        pass  # The sample may end inside quotes. Reading the whole file will tell.
    return rows


def count_comments(lines: list[str], named: bool) -> int:
    """The lines at the top that start with #, except one that may name the columns."""
    mark = "#" if named else ("# ", "##")
    count = next((n for n, x in enumerate(lines) if x.strip() and not x.startswith(mark)), 0)
    comments = [place for place in range(count) if lines[place].strip()]
    if not comments:
        return 0
    below = _first_rows(lines[count:], find_separator(lines[count:]))
    names_follow = below and not any(_NO_WORD.fullmatch(c.strip()) for c in below[0][1] if c)
    return count if not named or (names_follow and not any(_values(below[0][1]))) else comments[-1]


def find_separator(lines: list[str]) -> str:
    """The one that gives most lines the same number of cells, with names above values."""
    ranks = {}
    for order, separator in enumerate(SEPARATORS.values()):
        rows = _first_rows(lines, separator)
        sizes = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        if not sizes:
            continue
        size, count = sizes.most_common(1)[0]
        start = next(place for place, (_, cells) in enumerate(rows) if len(cells) > 1)
        table = [cells for _, cells in rows if abs(len(cells) - size) <= (size > 2)]
        named = not any(_values(table[0])) and any(any(_values(cells)) for cells in table[1:4])
        if separator == " " and not (named or len(rows[0][1]) == size):
            continue
        steady = count >= 0.6 * (len(rows) - start)
        # One column of decimal commas, or of dates with times, has a name with no separator.
        only_values = start and all(_values([separator.join(c) for _, c in rows[start:]][:5]))
        if only_values and size == 2 and all(_values(table[0])):
            continue
        if separator != " " or steady:
            ranks[separator] = (steady, separator != " " and named, named, -order)
    return max(ranks, key=ranks.__getitem__, default=_NO_SEPARATOR)


def find_header(rows: list[Row], known: Sequence[str] = ()) -> int:
    """The place among the non-empty ``rows`` of the names. Titles above them are shorter.

    The names of ``known`` columns mark a line whose other names are periods.
    """
    widths = Counter(filled(cells) for _, cells in rows)
    usual = max(widths, key=lambda width: (widths[width], width))

    def is_data(cells: list[str]) -> bool:
        return filled(cells) >= 0.6 * usual and any(_values(cells))

    fullest = max(widths)
    first_data = next((place for place, (_, c) in enumerate(rows) if is_data(c)), len(rows))
    above = [filled(cells) for _, cells in rows[:first_data]]
    if above and max(above) >= max(min(usual, 2), 0.6 * usual):
        place = above.index(max(above))
        _refuse_second_header(rows[place:])
        return place
    # Either some names are numbers, such as years, or there are no names.
    place = next(p for p, (_, cells) in enumerate(rows) if filled(cells) >= min(usual, fullest - 1))
    (line, names), below = rows[place], [cells for _, cells in rows[place + 1 : place + 6]]
    numeric = [any(column) for column in zip(*map(_values, below), strict=False)]
    if any(match_column(name, names) for name in known):
        return place
    words = [
        bool(re.search(r"[^\W\d_]", name)) and name.upper() not in ("NA", "NAN") for name in names
    ]
    if any(n and w and not v for n, w, v in zip(numeric, words, _values(names), strict=False)):
        return place
    raise CaNetError(
        f"line {line} looks like values, not column names; set data.header=false to number the "
        f"columns from 1, or data.header={line} if these are the names"
    )


def _refuse_second_header(rows: list[Row]) -> None:
    """Words right under the names are units, or else the real names under a wide title."""
    if len(rows) < 3 or any(_values(rows[1][1])):
        return
    (first, _), (second, cells), *below = rows
    columns = zip(*(row for _, row in below if len(row) >= len(cells)), strict=False)
    for cell, column in zip(cells, columns, strict=False):
        numeric = sum(_values(column)) > 0.8 * filled(column)
        if numeric and cell not in column and not _NO_WORD.fullmatch(cell.strip()):
            raise CaNetError(
                f"line {second} has words such as {cell[:40]!r} above columns of numbers; set "
                f"data.header=[{first},{second}] if they are units, data.header={second} if they "
                f"are the names, or data.header={first} if they are data"
            )
