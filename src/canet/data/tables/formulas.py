"""Text that a spreadsheet would run: it is written after an apostrophe, and read without it."""

import re

import pandas as pd

_START = r"\s*[=+\-@]|[\t\r]"
_FORMULA, _ESCAPED = re.compile(_START), re.compile(f"^'({_START})")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def escaped(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescaped(text: str) -> str:
    return text[1:] if _ESCAPED.match(text) else text


def unescaped_cells(text: pd.Series) -> pd.Series:
    if not text.str.startswith("'", na=False).any():
        return text
    return text.str.replace(_ESCAPED.pattern, r"\1", regex=True)


def as_inert(table: pd.DataFrame) -> pd.DataFrame:
    """With its names and its cells of text escaped."""

    def inert(cell: object) -> object:
        return escaped(cell) if isinstance(cell, str) else cell

    table = table.rename(columns=inert)
    for place, kind in enumerate(table.dtypes):
        if kind.kind in "OU":
            cells = list(map(inert, table.iloc[:, place].tolist()))
            table.isetitem(place, pd.Series(cells, table.index, object))
    return table
