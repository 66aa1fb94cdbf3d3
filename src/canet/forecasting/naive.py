"""Seasonal naive, the yardstick of a forecaster."""

import numpy as np

from canet.forecasting.history import History

_CELLS_AT_ONCE = 1_000_000


def seasonal_naive(
    history: History, series: np.ndarray, periods: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lower bound, the upper bound and the prediction; NaN where the history is too short.

    The prediction is the latest known value at the same place in the season. Around it lies the
    size that ``level`` of the series' seasonal changes stayed within, which grows as a random
    walk's does with the number of seasons skipped.
    """
    found = np.empty((3, len(series)))
    for rows, then in history.in_turn(periods):
        found[:, rows] = _from_the_end(then, series[rows], periods[rows], level)
    return found[0], found[1], found[2]


def _from_the_end(
    history: History, series: np.ndarray, periods: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    season, clock, every = history.season, history.clock, np.arange(len(history.ends))[:, None]
    values = history.at(every, clock.leading_to(history.ends, history.values.shape[2]))[0]
    steps = clock.steps(history.known(series, periods).origins, periods)
    seasons, prediction = (steps - 1) // season, np.full(len(series), np.nan)
    for _ in range(values.shape[1] // season + 1):
        if not len(lost := np.flatnonzero(np.isnan(prediction) & (series < len(values)))):
            break
        seasons[lost] += 1
        places = values.shape[1] - 1 + steps[lost] - seasons[lost] * season
        prediction[lost] = np.where(places >= 0, values[series[lost], places.clip(0)], np.nan)
    blocks = np.array_split(values, values.size // _CELLS_AT_ONCE + 1)
    sizes = np.concatenate([*(_usual_change(own, season, level) for own in blocks), [np.nan]])
    known = series.clip(max=len(values))
    half = sizes[known] * np.sqrt(seasons)
    # Our bounds stop at zero for a series that does, so the yardstick's may too.
    floor = np.where(np.append((values < 0).any(1), True)[known], -np.inf, 0)
    return np.maximum(prediction - half, floor), prediction + half, prediction


def _usual_change(values: np.ndarray, season: int, level: float) -> np.ndarray:
    changes = np.abs(values[:, season:] - values[:, :-season])
    counts = (~np.isnan(changes)).sum(1)
    ordered = np.sort(np.column_stack([changes, np.full(len(values), np.nan)]), axis=1)
    return ordered[np.arange(len(values)), np.ceil(level * counts).astype(int) - 1]
