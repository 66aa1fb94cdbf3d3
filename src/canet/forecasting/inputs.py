"""The inputs that a history gives a row, from what was known at the row's origin."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from canet.data.inputs import Frame
from canet.data.schemes import sample_rows
from canet.forecasting.lags import frames, lag_inputs, past_inputs

_CELLS_AT_ONCE = 1_000_000  # of history


class Reader(Protocol):
    """Of further inputs."""


class Forecasts(NamedTuple):
    """What the history says of some rows."""

    inputs: np.ndarray
    frame: Frame

    def after(self, features: np.ndarray, time_input: int) -> np.ndarray:
        """The encoder's inputs and these. The history stands in for the time's own trend."""
        inputs = np.hstack([features, self.inputs])
        inputs[:, time_input] = 0
        return inputs


def _pooled(self: Any, origins: np.ndarray) -> np.ndarray:
    """At each origin, the mean and the spread of all series' latest values."""
    moments, which = np.unique(origins, return_inverse=True)
    some, pooled = sample_rows(len(self.ends), 200)[:, None], []
    for moment in moments:
        latest = self.at(some, moment - np.arange(4) + 0 * some)[0]
        latest = latest[~np.isnan(latest)] if not np.isnan(latest).all() else np.zeros(1)
        pooled.append((latest.mean(), np.hypot(latest.std(), 0.2 * latest.mean()) or 1))
    found: np.ndarray = np.array(pooled)[which]
    return found


def forecasts(
    self: Any,
    series: np.ndarray,
    origins: np.ndarray,
    periods: np.ndarray,
    tested: np.ndarray | None = None,
) -> Forecasts:
    """Nothing after a row's origin is read. In a fit, ``tested`` marks the backtests' rows."""
    paths, path = np.unique(np.column_stack([series, origins]), axis=0, return_inverse=True)
    cycles, steps, order = self.cycles, periods - origins, np.argsort(path, kind="stable")
    size, pooled, parts = max(_CELLS_AT_ONCE // cycles.reach, 1), _pooled(self, paths[:, 1]), []
    for start in range(0, len(paths), size):
        own, rows = (
            paths[start : start + size],
            order[slice(*np.searchsorted(path[order], [start, start + size]))],
        )
        history, *past = self.at(own[:, :1], own[:, 1:] + np.arange(1 - cycles.reach, 1))
        window, local = history[:, -cycles.window :], path[rows] - start
        frame = frames(window, self.season, pooled[start : start + size])
        forecast, own_inputs = lag_inputs(history, frame, local, steps[rows], cycles)
        inputs = [
            own_inputs,
            *(past_inputs(each[:, -cycles.window :], local, self.season) for each in past),
        ]
        level, scale = frame[local].T
        count = (~np.isnan(window)).sum(1)[local]
        # Backtests know few series that are this young, and no step past the horizon.
        untested = (count < self.least_periods) * 4 / (1 + count) + (
            steps[rows] / self.horizon - 1
        ).clip(0)
        own_frame = np.column_stack([level + scale * forecast, scale, np.sqrt(untested)])
        parts.append((np.hstack(inputs), own_frame))
    features, frame = (np.concatenate(part)[np.argsort(order)] for part in zip(*parts, strict=True))
    found = Forecasts(features, Frame(*frame.T))
    if not self.pretrained:
        return found
    places = np.column_stack([series, origins, periods])
    more = self.pretrained.inputs(self.at, places, found.frame, self.horizon, tested)
    return found._replace(inputs=np.hstack([found.inputs, more]))
