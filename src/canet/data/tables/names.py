"""How a name that the user gives is matched to a column or a category."""

import unicodedata
from collections.abc import Iterable

from canet.data.tables.formulas import unescaped
from canet.errors import CaNetError, listed, suggestion


def fold(text: str) -> str:
    """The form in which names and categories are compared: no letter case, no stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", unescaped(text)).casefold().split())


def match_column(name: str, columns: Iterable[str]) -> str | None:
    """The column of that name, or else the only one that differs in letter case and spaces."""
    names = list(columns)
    if name in names:
        return name
    alike = [column for column in names if fold(column) == fold(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str, columns: Iterable[str], where: str = "the table") -> str:
    names = list(columns)
    found = match_column(name, names)
    if found is None:
        hint = suggestion(name, names) or f"; its columns are {listed(names, 8)}"
        raise CaNetError(f"{where} has no column {name!r}{hint}")
    return found
