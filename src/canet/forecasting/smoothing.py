"""Exponential smoothing of each path, averaged over many settings as their own errors favour.

It follows growth by an amount or by a share, and knows how far it erred at each step.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from canet.forecasting.lags import Cycles
from canet.forecasting.means import fading_mean, moving_mean

# For each: the level's gain, the trend's least gain, and what is left of a trend a period on.
_SMOOTHERS = np.array(
    [(gain, 0, 0) for gain in (0.03, 0.1, 0.25, 0.5, 1)]
    + [(gain, 0.02, 1) for gain in (0.1, 0.25, 0.5, 1)]
    + [(gain, 0.15, 0.89) for gain in (0.25, 0.5, 1)]
    + [(1, 0.5, 0.85)],
    np.float32,
).T[:, :, None]
_PERIODS = 120  # that are smoothed, or three horizons
_MEMORY, _SEASONS = 40, 6  # over which errors fade, and the season's shape
_SHARPNESS = 0.4  # what a period's error counts for, where an independent one would count 1
_PATHS_AT_ONCE = 256  # which keeps their arrays in the cache


class Smoothed(NamedTuple):
    """For each row, in the outcomes' units."""

    forecast: np.ndarray
    error: np.ndarray  # the mean size of its earlier errors at the row's step
    recent_error: np.ndarray
    doubt: np.ndarray  # how far the smoothers disagree
    trend: np.ndarray  # the part of the forecast that is owed to a trend


def smooth(
    window: np.ndarray, path: np.ndarray, step: np.ndarray, cycles: Cycles, frame: np.ndarray
) -> Smoothed:
    """``window`` is ``(paths, whole seasons)``. A row is ``step`` periods past its path's end."""
    found = np.empty((len(Smoothed._fields), len(path)))
    for start in range(0, len(window), _PATHS_AT_ONCE):
        rows = np.flatnonzero(path // _PATHS_AT_ONCE == start // _PATHS_AT_ONCE)
        own = window[start : start + _PATHS_AT_ONCE]
        found[:, rows] = _averaged(own, path[rows] - start, step[rows], cycles)
    # With a few values, the path's level and scale in ``frame`` say more.
    count = (~np.isnan(window)).sum(1)[path]
    own, (level, scale) = count**4 / (count**4 + 5**4), frame[path].T
    plain = np.array([level, scale, scale, 0 * scale, 0 * scale])
    return Smoothed(*(plain + own * (found - plain)))


def _averaged(window: np.ndarray, path: np.ndarray, step: np.ndarray, cycles: Cycles) -> Smoothed:
    positive = ~np.any(window <= 0, axis=1)
    logs = np.log(np.where(positive[:, None], window, np.nan))
    plain, logged = (_Smoothers.run(each, path, step, cycles) for each in (window, logs))
    # An error in the logarithm is a share of the value.
    costs = np.vstack([plain.cost, logged.cost + fading_mean(logs, _MEMORY) + 1e3 * ~positive])
    count = (~np.isnan(window)).sum(1).clip(max=2 * _MEMORY)
    weights = softmax(-_SHARPNESS * count * costs, 0)[:, path]
    most = np.log(20 * np.nan_to_num(np.fmax.reduce(window, 1)).clip(1e-300))[path]
    # A mean of logarithms falls short of the mean, and that adds up in a total.
    smearing = (logged.noise**2 / 2).clip(max=0.3)[:, path]
    grown = np.exp(np.minimum(logged.forecast + smearing, most))
    forecasts = np.vstack([plain.forecast, grown])
    forecast = (weights * forecasts).sum(0)
    error, recent, trend = (
        (weights * np.vstack([one, other * grown])).sum(0)
        for one, other in zip(plain[3:], logged[3:], strict=True)
    )
    doubt = (weights * np.abs(forecasts - forecast)).sum(0)
    return Smoothed(forecast, error, recent, doubt, trend)


class _Smoothers(NamedTuple):
    cost: np.ndarray  # (smoothers, paths): the logarithm of the mean error
    noise: np.ndarray  # the standard deviation of one step's error
    forecast: np.ndarray  # (smoothers, rows), as are the others
    error: np.ndarray
    recent_error: np.ndarray
    trend: np.ndarray

    @classmethod
    def run(
        cls, window: np.ndarray, path: np.ndarray, step: np.ndarray, cycles: Cycles
    ) -> "_Smoothers":
        horizon, season, _ = cycles
        shape = _seasonal_shape(window, season)
        adjusted = window - np.tile(shape, window.shape[1] // season)
        adjusted = adjusted[:, -max(_PERIODS, 3 * horizon) :]
        middle = fading_mean(adjusted)
        size = fading_mean(np.abs(adjusted - middle[:, None])) + 1e-9 * np.abs(middle) + 1e-30
        values = np.ascontiguousarray(((adjusted - middle[:, None]) / size[:, None]).T, np.float32)
        there = ~np.isnan(values)
        start = min(there.any(1).argmax(), len(values) - 1)
        values, there = np.nan_to_num(values[start:]), there[start:]
        levels, trends = _filtered(values, there)
        damping = _SMOOTHERS[2]
        reach = np.cumsum(damping ** np.arange(1, max(step.max(initial=1), horizon) + 1), 1)
        tested = np.unique([1, max(horizon // 3, 1), horizon])
        begun, errors = np.cumsum(there, 0) > 2, list[np.ndarray]()
        for ahead in tested:
            missed = levels[:-ahead] + reach[:, [ahead - 1]].astype(np.float32) * trends[:-ahead]
            missed -= values[ahead:, None]
            np.abs(missed, out=missed)
            ages = np.arange(len(missed))[::-1, None] / [_MEMORY, max(horizon / 2, 6)]
            counts = np.exp(-ages.T[..., None], dtype=np.float32) * (there[ahead:] & begun[:-ahead])
            # Until a step has been tested, its error is taken to grow as a random walk's does.
            prior = errors[-1] * np.sqrt(ahead / tested[len(errors) - 1]) if errors else 1
            worth = 1 if errors else 0.01
            sums = np.einsum("mtp,tgp->mgp", counts, missed) + worth * prior
            errors.append(sums / (counts.sum(1)[:, None] + worth))
        logs = np.log(np.array(errors) + 1e-4) + np.log(size)
        place = np.interp(np.log(step), np.log(tested), np.arange(len(tested)))
        below = place.astype(int)
        low, high = (logs[at, :, :, path] for at in (below, np.minimum(below + 1, len(tested) - 1)))
        between = low + (place - below)[:, None, None] * (high - low)
        error, recent = np.exp(between).transpose(1, 2, 0)
        trend = size[path] * reach[:, step - 1] * trends[-1][:, path]
        level = middle[path] + size[path] * levels[-1][:, path]
        forecast = level + trend + shape[path, (step - 1) % season]
        return cls(logs[:2, 0].mean(0), 1.25 * np.exp(logs[0, 0]), forecast, error, recent, trend)


def _filtered(values: np.ndarray, there: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From ``(periods, paths)``, the levels and the trends as ``(periods, smoothers, paths)``."""
    gain, trend_gain, damping = _SMOOTHERS
    levels, trends = np.zeros((2, len(values) + 1, len(gain), values.shape[1]), np.float32)
    # The first values are simply averaged, so that no starting state has to be chosen.
    counts = np.cumsum(there, 0, dtype=np.float32).clip(1)
    for at, (value, seen, count) in enumerate(zip(values, there, counts, strict=True)):
        trend = damping * trends[at]
        level = levels[at] + trend
        change = (value - level) * seen * np.maximum(gain, 1 / count)
        levels[at + 1] = level + change
        trends[at + 1] = trend + change * np.maximum(trend_gain, 1 / count) * (count > 1)
    return levels[1:], trends[1:]


def _seasonal_shape(window: np.ndarray, season: int) -> np.ndarray:
    """``(paths, season)``, shrunk as far as it may be noise."""
    if season == 1:
        return np.zeros((len(window), 1))
    trend = moving_mean(window, season)
    if season % 2 == 0:
        trend[:, :-1] = (trend[:, :-1] + trend[:, 1:]) / 2
    trend[:, : season // 2] = trend[:, window.shape[1] - season // 2 :] = np.nan
    by_place = (window - trend).reshape(len(window), -1, season).swapaxes(1, 2)
    shape = fading_mean(by_place, _SEASONS)
    shape -= shape.mean(1, keepdims=True)
    seasons = (~np.isnan(by_place)).sum(2).mean(1).clip(max=2 * _SEASONS)
    scatter = fading_mean((by_place - shape[..., None]) ** 2, _SEASONS).mean(1)
    noise = scatter / (seasons - 1).clip(0.2)
    signal = (shape**2).mean(1)
    return shape * (1 - noise / (signal + 1e-300)).clip(0)[:, None]
