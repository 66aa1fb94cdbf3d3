"""Which columns hold the target's own earlier values."""

import numpy as np
import pandas as pd

from canet.data.sampling import sample_rows
from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Number
from canet.data.tables.names import match_column
from canet.forecasting.detection.layout import Layout

_LONGEST = 400  # periods: a year of days, and a little more
_MOST_COLUMNS, _PROBES, _CHECKED, _FEWEST = 200, 100, 2_000, 20
# Of the rows, beyond chance. In the table's order, a random test share has broken many pairs.
_LEAST_EQUAL = 0.5


def find_lags(
    table: pd.DataFrame, y: np.ndarray, encoder: Encoder, layout: Layout | None
) -> dict[str, int]:
    """Each such column's lag, in periods; or without a ``layout``, in rows."""
    if layout is None:
        rows = np.arange(min(len(y), 100_000))
        layout = Layout("", [], 1, rows, 0 * rows, rows)
    at, lags = sample_rows(len(layout.rows), _CHECKED), np.arange(1, _LONGEST + 1)
    rows = layout.rows[at]
    earlier = np.append(y, np.nan)[layout.earlier(lags, at)]
    # A repeated outcome, or the commonest, would match a column that is no lag.
    earlier[(earlier == y[rows, None]) | (earlier == pd.Series(y[rows]).mode()[0])] = np.nan
    some, probes, found = table.iloc[rows], sample_rows(len(rows), _PROBES), {}
    reader, rng = encoder.reader(table.columns), np.random.default_rng(0)
    for name in number_columns(table, encoder):
        values = reader.numbers(some[name]).to_numpy(float)
        best = int(_equal(values[probes, None], earlier[probes]).sum(0).argmax())
        known = ~np.isnan(values + earlier[:, best])
        if known.sum() >= _FEWEST:
            then = earlier[known, best]
            chance = _equal(rng.choice(values, len(then)), then).mean()
            if _equal(values[known], then).mean() - chance >= _LEAST_EQUAL + 1 / len(then) ** 0.5:
                found[name] = int(lags[best])
    return {name: found[name] for name in table if name in found}


def number_columns(table: pd.DataFrame, encoder: Encoder) -> list[str]:
    """Those that the model reads, that have no role, and that ``data.ahead`` does not vouch for."""
    rules = encoder.rules
    taken = {*rules.roles(table).values(), *(match_column(name, table) for name in rules.ahead)}
    names = [c.name for c in encoder.columns if isinstance(c, Number) and c.name not in taken]
    return names[:_MOST_COLUMNS]


def _equal(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Up to single precision, in which a file may hold one of the two."""
    equal: np.ndarray = np.abs(first - second) <= 1e-6 * np.abs(second)
    return equal
