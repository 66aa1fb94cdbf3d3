"""Tables that have a column for each series, or for each period, made long."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from canet.data.tables.cells import CellReader
from canet.data.tables.kinds import Date, Number
from canet.data.tables.names import find_column, match_column
from canet.data.tables.rules import ColumnRules
from canet.errors import CaNetError, setting

# What the new columns are called, unless the user names them.
SERIES, PERIOD, VALUE = "series", "period", "value"
_FEWEST_HEADERS = 4


def free_name(name: str, table: pd.DataFrame) -> str:
    return name if match_column(name, table) is None else free_name(f"{name}_", table)


def with_series_column(rules: ColumnRules, table: pd.DataFrame) -> ColumnRules:
    """The last of ``series`` is then the column that will hold the names in ``target``."""
    label = free_name(SERIES, table)
    return replace(rules, series=[*(name for name in rules.series if name != label), label])


def from_series_columns(table: pd.DataFrame, target: str, reader: CellReader) -> pd.DataFrame:
    found = {find_column(name, table): name for name in reader.rules.target}
    roles = reader.rules.roles(table).values()
    if clash := [name for name in found if name in roles]:
        raise CaNetError(f"{clash[0]!r} has another role; take it out of {setting('data.target')}")
    labels = pd.Series(list(found.values()), name=reader.rules.series[-1])
    return _melted(table, list(found), labels, target, reader)


def period_headers(table: pd.DataFrame, reader: CellReader, known: bool) -> pd.Series | None:
    """The periods that the headers name, by header. ``known`` says that the model's did."""
    rules = reader.rules
    named = {match_column(name, table) for name in (*rules.series, *rules.drop)}
    outlines = {n: _outline(n) for n in table if n not in named and re.search(r"\d", n)}
    if not outlines:
        return None
    usual, count = Counter(outlines.values()).most_common(1)[0]
    headers = [name for name, outline in outlines.items() if outline == usual]
    cells = pd.Series(headers, pd.Index(headers, name="header"), name=rules.time)
    if not (known or count >= _FEWEST_HEADERS):
        return None
    if (kind := reader.kind(cells)) not in (Date.kind, Number.kind):
        return None
    return reader.parse(cells.to_frame(), {str(rules.time): kind})[str(rules.time)]


def from_period_columns(
    table: pd.DataFrame, periods: pd.Series, target: str, reader: CellReader
) -> pd.DataFrame:
    return _melted(table, list(periods.index), periods, target, reader)


def _outline(header: str) -> str:
    """The same for ``Jan 2024`` and ``February 2025``."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", header))


def _melted(
    table: pd.DataFrame, names: list[str], labels: pd.Series, target: str, reader: CellReader
) -> pd.DataFrame:
    values = np.column_stack([reader.numbers(table[name]).to_numpy(float) for name in names])
    rest = table.drop(columns=names)
    rows, columns = np.divmod(np.arange(values.size), len(names))
    new = {str(labels.name): labels.array.take(columns), target: values.ravel()}
    long = rest.iloc[rows].assign(**new)
    return long[long[target].notna()]  # A blank cell is a period with no row.
