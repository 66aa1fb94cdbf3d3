"""How the errors of forecasts move together: along a path, and across series."""

from dataclasses import replace

import numpy as np
import pandas as pd

from canet.data.tables.strings import TEXT
from canet.forecasting.origins import FromOrigins
from canet.model.errors.copula import MOST_COLUMNS, allowance, shared_covariances
from canet.predictions.totals import SharedError, Ties, crossed, matrix_root


def label_numbers(labels: list[list[object]]) -> np.ndarray:
    """``(series, columns)``: equal cells get one number."""
    cells = pd.DataFrame(labels, dtype=object).astype(TEXT)
    return np.array([pd.factorize(cells[name])[0] for name in cells]).reshape(-1, len(labels)).T


def path_parts(scores: np.ndarray, scheme: FromOrigins, labels: np.ndarray) -> list[SharedError]:
    """Those of all series, of the series with one label, and of each series."""
    path, step = crossed(scheme.origin, scheme.series), scheme.key - scheme.origin - 1
    first, horizon = np.unique(path, return_index=True)[1], int(step.max()) + 1
    paths, seen = np.zeros((2, len(first), horizon))
    paths[path, step], seen[path, step] = scores, 1
    origins, series = scheme.origin[first], scheme.series[first]

    kinds = labels.max(0, initial=0) + 1
    columns = [int(at) for at in np.argsort(kinds) if 1 < kinds[at] < len(labels)][:MOST_COLUMNS]
    parts = [SharedError("all"), *(SharedError("label", columns=[at]) for at in columns)]
    ties = Ties(paths, labels=labels[series])
    groups = [crossed(origins, part.groups(ties)) for part in parts]
    sampled = np.bincount(np.unique(origins, return_inverse=True)[1]).max() / len(labels)
    # Origins less than half a horizon apart have much the same errors.
    apart = min(len(np.unique(origins)), 1 + 2 * np.ptp(origins) / horizon)
    shared = [
        covariance * _believed(paths.sum(1), group, apart / len(np.unique(origins)), sampled)
        for covariance, group in zip(shared_covariances(paths, seen, groups), groups, strict=True)
    ]
    together = paths.T @ paths / (seen.T @ seen).clip(1)
    size = np.sqrt(together.diagonal().clip(1e-6))
    together /= np.outer(size, size)
    np.fill_diagonal(together, 1)
    own = matrix_root(together - sum(shared))
    counts = apart * np.append(1, kinds[columns])
    found = [
        replace(part, root=matrix_root(covariance * allowance(count)))
        for part, covariance, count in zip(parts, shared, counts, strict=True)
        if covariance.any()
    ]
    found.append(SharedError("unit", own))
    spread = np.sqrt(sum((part.root**2).sum(1, keepdims=True) for part in found))
    return [replace(part, root=part.root / spread) for part in found]


def _believed(totals: np.ndarray, group: np.ndarray, separate: float, sampled: float) -> float:
    """The share of a shared variance that is kept, from each path's summed scores.

    Backtests hold a ``sampled`` share of many series. What chance alone lets those share would
    rule a total of all of them, so beyond that share it must stand out.
    """
    sums, own = np.bincount(group, totals), np.bincount(group, totals**2)
    chance = np.sqrt(2 * np.sum(own**2) / separate) + 1e-300
    evidence = max(float(np.sum(sums**2 - own) / chance), 1e-9)
    return max(1 - (2 / evidence) ** 2, sampled**2)
