"""Which columns are moving averages, or other weighted sums, of the target's recent values."""

import numpy as np
import pandas as pd

from canet.data.sampling import sample_rows
from canet.data.tables.encoding import Encoder
from canet.forecasting.detection.layout import Layout
from canet.forecasting.detection.target_lags import number_columns

_LONGEST, _FEWEST_LAGS, _MOST_LEADS = 400, 4, 15  # rows of a series
_CHECKED = 2_000
_SPARE = 20  # rows, beyond one for each weight
# Of the squared error, what the recent values leave. Any real cause of the target leaves more.
_MOST_LEFT = 0.01


def find_means(
    table: pd.DataFrame, y: np.ndarray, encoder: Encoder, layout: Layout, horizon: int
) -> list[str]:
    """Those that take in an outcome of fewer than ``horizon`` periods ago.

    Each column is regressed on its series' outcomes around the row. They are counted in rows and
    not in periods, as a spreadsheet's formula counts them.
    """
    order = np.lexsort((layout.periods, layout.series))
    rows, series = layout.rows[order], layout.series[order]
    lengths = np.bincount(series)[series]
    longest = min(_LONGEST, int(np.median(lengths)) // 2, len(rows) // 5)
    if longest < _FEWEST_LAGS:
        return []
    lags = np.arange(-min(_MOST_LEADS, longest // 6), longest + 1)
    place = np.arange(len(rows)) - np.searchsorted(series, series)
    at = np.flatnonzero((place >= longest) & (place - lags[0] < lengths))
    at = at[sample_rows(len(at), _CHECKED)]
    around, some = y[rows[at[:, None] - lags]], table.iloc[rows[at]]
    reader = encoder.reader(table.columns)
    cells = pd.DataFrame({n: reader.numbers(some[n]) for n in number_columns(table, encoder)})
    cells = cells.astype(float).loc[:, cells.nunique() > 2]
    # Columns with the same blanks share one regression.
    alike: dict[bytes, list[str]] = {}
    for name in cells:
        alike.setdefault(cells[name].notna().to_numpy().tobytes(), []).append(name)
    found = []
    for names in alike.values():
        known = cells[names[0]].notna().to_numpy()
        if known.sum() >= len(lags) + _SPARE:
            values = cells[names].to_numpy()[known]
            made = _are_made_of(around[known], values, lags, min(horizon, longest // 2))
            found += [name for name, is_made in zip(names, made, strict=True) if is_made]
    return found


def _are_made_of(
    outcomes: np.ndarray, columns: np.ndarray, lags: np.ndarray, recent: int
) -> np.ndarray:
    weights, left = _regression(outcomes, columns)
    # What is known at the origin does not explain it, nor does the row's own outcome, as it would
    # a price that all but sets the sales.
    older, own = (
        _regression(outcomes[:, some], columns)[1] for some in (lags >= recent, lags == 0)
    )
    others = np.minimum(older, own)
    # A cause whose effect lingers is also a sum of outcomes, but with weights of both signs.
    total = weights.sum(0)
    mean = (np.abs(total) > 0.6 * np.abs(weights).sum(0)) & (left < _MOST_LEFT * others)
    exact = left < 1e-6 * others
    # Whole numbers, say, hide a mean up to the error of rounding.
    unit = np.array([np.diff(np.unique(column)).min() for column in columns.T]).clip(max=1)
    rounded = (np.abs(total - 1) < 0.05) & (left < np.minimum(unit**2 / 9, others / 3))
    made: np.ndarray = (mean | exact | rounded) & (others > 1e-9 * columns.var(0))
    return made


def _regression(inputs: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and the variance that they leave of each column."""
    inputs, columns = inputs - inputs.mean(0), columns - columns.mean(0)
    weights = np.linalg.lstsq(inputs.T @ inputs, inputs.T @ columns)[0]
    left = np.square(columns - inputs @ weights).sum(0) / (len(inputs) - inputs.shape[1] - 1)
    return weights, left
