"""A wide table's totals and averages, which hold the very outcomes that are to be forecast."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from canet.data.tables.cells import CellReader
from canet.data.tables.kinds import Number
from canet.data.tables.names import match_column

_MOST_ROWS = 30  # So many do not agree by chance.


def find_summaries(table: pd.DataFrame, outcomes: Iterable[str], reader: CellReader) -> list[str]:
    """The columns that are the sum or the mean of a run of the columns of ``outcomes``."""
    rules, outcomes = reader.rules, list(outcomes)
    named = (*rules.series, *rules.past, *rules.ahead, *rules.drop, *rules.numbers)
    taken = {*outcomes, *(match_column(name, table) for name in (rules.time or "", *named))}
    others = [n for n in table if n not in taken and reader.kind(table[n]) == Number.kind]
    if not others:
        return []
    numbers = pd.DataFrame({n: reader.numbers(table[n]) for n in (*outcomes, *others)}, dtype=float)
    # A list of targets need not be in the table's order.
    in_order = table.columns[table.columns.isin(outcomes)]
    orders = [numbers[list(names)].to_numpy() for names in {tuple(outcomes), tuple(in_order)}]
    return [n for n in others if any(_sums_up(numbers[n].to_numpy(), each) for each in orders)]


def _sums_up(cells: np.ndarray, values: np.ndarray) -> bool:
    rows = np.argsort(-np.abs(cells), kind="stable")[: np.isfinite(cells).sum()]
    if len(rows) < 2:
        return False
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS)).astype(int)]
    cells, values = cells[rows, None], values[rows]
    slack, unit = _unit(cells) / 2 + 1e-3 * np.abs(cells), _unit(values)
    padded = np.pad(values, ((0, 0), (1, 0)), constant_values=np.nan)
    sums, places = np.nancumsum(padded, 1), np.arange(padded.shape[1])
    # A sum; a mean that skips the blank cells; and one that counts them as zeros.
    for counts in (np.zeros(sums.shape), np.isfinite(padded).cumsum(1), places + 0 * sums):
        for start in places[:-2]:
            ends = places[start + 2 :]
            for some in (slice(1), slice(None)):  # One row rules out most runs.
                divisors = (counts[some, ends] - counts[some, start, None]).clip(1)
                errors = (sums[some, ends] - sums[some, start, None]) / divisors - cells[some]
                # The outcomes may have been rounded after they were added.
                allowed = slack[some] + unit * (ends - start) ** 0.5 / divisors
                close = (np.abs(errors) <= allowed).all(0)
                ends = ends[close]
            # Small numbers, such as a flag's, are all within rounding of each other.
            if len(ends) and errors[:, close].std(0).min() < cells.std() / 2:
                return True
    return False


def _unit(values: np.ndarray) -> float:
    """Of the last decimal place that they are written to."""
    values = values[np.isfinite(values)]
    return next((10.0**-places for places in range(4) if (values.round(places) == values).all()), 0)
