"""Where a series starts that has no values of its own: at those of the series that are like it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from canet.data.sampling import sample_rows
from canet.data.tables.names import fold
from canet.forecasting.means import fading_mean

# From series and periods to their values, as ``History.at``.
Values = Callable[[np.ndarray, np.ndarray], np.ndarray]

_MOST_SERIES, _FEWEST_SERIES = 500, 4
_PENALTIES = np.geomspace(1e-3, 100, 11)


def pooled(values: Values, n_series: int, origins: np.ndarray) -> np.ndarray:
    """At each origin, the mean and the spread of all series' latest values."""
    moments, which = np.unique(origins, return_inverse=True)
    some, found = sample_rows(n_series, 200)[:, None], []
    for moment in moments:
        latest = values(some, moment - np.arange(4) + 0 * some)[0]
        latest = latest[~np.isnan(latest)] if not np.isnan(latest).all() else np.zeros(1)
        found.append((latest.mean(), np.hypot(latest.std(), 0.2 * latest.mean()) or 1))
    each: np.ndarray = np.array(found)[which]
    return each


def likely(
    latest: np.ndarray, labels: list[list[Any]], n_keys: int, new: np.ndarray
) -> np.ndarray | None:
    """The mean and the spread of each of the ``new`` series, if the labels tell them.

    It is a ridge from the other series' labels to their ``latest`` values.
    """
    means = fading_mean(latest, empty=np.nan)
    known = np.flatnonzero(~np.isnan(means))
    known = known[sample_rows(len(known), _MOST_SERIES)]
    if len(known) < _FEWEST_SERIES:
        return None
    means, count = means[known], len(known)
    noise, logged = fading_mean(np.abs(latest[known] - means[:, None])), bool((means > 0).all())
    design = _design(pd.DataFrame([labels[at] for at in (*known, *new)]), n_keys, count)
    y, fits = np.log(means) if logged else means, []
    kernel = design @ design[:count].T + 1e4  # The constant is hardly shrunk.
    for penalty in _PENALTIES:
        inverse = np.linalg.inv(kernel[:count] + penalty * np.eye(count))
        duals = inverse @ (y - y.mean())
        left_out = duals / inverse.diagonal()  # each series' error, in a fit without it
        fits.append((np.sqrt(np.mean(left_out**2)), duals))
    error, duals = min(fits, key=lambda fit: fit[0])
    if error > 0.8 * y.std():
        return None
    mean = y.mean() + kernel[count:] @ duals
    if logged:
        return np.outer(np.exp(mean), [1, np.hypot(error, np.mean(noise / means))])
    return np.column_stack([mean, np.full(len(new), np.hypot(error, noise.mean()))])


def _design(labels: pd.DataFrame, n_keys: int, n_known: int) -> np.ndarray:
    """An indicator for each label that known series share; and of numbers, their size.

    The first ``n_keys`` labels name a series, and a shop's number is no size.
    """
    columns = [np.zeros((len(labels), 1))]
    for at, (_, cells) in enumerate(labels.items()):
        names = cells.astype(str).map(fold)
        counts = names[:n_known].value_counts()
        columns.append(names.to_numpy()[:, None] == counts.index[counts > 1].to_numpy())
        numbers = pd.to_numeric(cells, errors="coerce").astype(float)
        if at >= n_keys and numbers[:n_known].notna().all() and numbers[:n_known].std() > 0:
            numbers = np.log(numbers) if not (numbers <= 0).any() else numbers
            scaled = (numbers - numbers[:n_known].mean()) / numbers[:n_known].std()
            columns.append(scaled.fillna(0).clip(-4, 4).to_numpy()[:, None])
    return np.hstack(columns, dtype=float)
