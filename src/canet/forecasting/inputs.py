"""The inputs that a history gives a row, from what was known at the row's origin."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from canet.data.inputs import Frame
from canet.forecasting.calendar.clock import Clock
from canet.forecasting.lags import Cycles, past_inputs
from canet.forecasting.newcomers import likely, pooled
from canet.forecasting.pretrained import Pretrained
from canet.forecasting.readers import LagReader, Paths

LEAST_PERIODS = 6  # A series with fewer is new.
_CELLS_AT_ONCE = 1_000_000  # of history


class HistoryView(Protocol):
    """What inputs are made from: a ``History``."""

    @property
    def cycles(self) -> Cycles: ...
    @property
    def clock(self) -> Clock: ...
    @property
    def ends(self) -> np.ndarray: ...
    @property
    def n_keys(self) -> int: ...
    @property
    def reader(self) -> LagReader: ...
    @property
    def pretrained(self) -> Pretrained | None: ...

    def at(self, series: np.ndarray, periods: np.ndarray) -> np.ndarray: ...


class Forecasts(NamedTuple):
    """What the history says of some rows."""

    inputs: np.ndarray
    frame: Frame

    def after(self, features: np.ndarray, time_input: int) -> np.ndarray:
        """The encoder's inputs and these. The history stands in for the time's own trend."""
        inputs = np.hstack([features, self.inputs])
        inputs[:, time_input] = 0
        return inputs


def forecasts(
    known: HistoryView,
    series: np.ndarray,
    origins: np.ndarray,
    periods: np.ndarray,
    tested: np.ndarray | None = None,
    labels: list[list[Any]] | None = None,
) -> Forecasts:
    """Nothing after a row's origin is read. In a fit, ``tested`` marks the backtests' rows.

    ``labels`` are those of all series, the new ones included.
    """
    paths, path = np.unique(np.column_stack([series, origins]), axis=0, return_inverse=True)
    cycles, steps = known.cycles, known.clock.steps(origins, periods)
    order = np.argsort(path, kind="stable")
    alike = pooled(known.at, len(known.ends), paths[:, 1])
    size, parts = max(_CELLS_AT_ONCE // cycles.reach, 1), []
    for start in range(0, len(paths), size):
        own = slice(start, start + size)
        rows = order[slice(*np.searchsorted(path[order], [start, start + size]))]
        local, ends = path[rows] - start, paths[own, 1]
        values, *past = known.at(paths[own, :1], known.clock.leading_to(ends, cycles.reach))
        if labels and known.reader.starts_from_like_series:
            _start_new(known, labels, paths[own], np.isnan(values).all(1), alike[own])
        ends = known.clock.places(ends)
        found = known.reader.read(Paths(values, ends, alike[own], local, steps[rows]), cycles)
        others = (past_inputs(each[:, -cycles.window :], local, cycles.season) for each in past)
        count = (~np.isnan(values[:, -cycles.window :])).sum(1)[local]
        # Backtests know few series that are this young, and no step past the horizon.
        untested = (count < LEAST_PERIODS) * 4 / (1 + count)
        untested += ((periods - origins)[rows] / cycles.horizon - 1).clip(0)
        frame = np.column_stack([found.forecast, found.scale, np.sqrt(untested)])
        parts.append((np.hstack([found.inputs, *others]), frame))
    inputs, frame = (np.concatenate(part)[np.argsort(order)] for part in zip(*parts, strict=True))
    if known.pretrained:
        places = np.column_stack([series, origins, periods])
        more = known.pretrained.inputs(known.at, places, Frame(*frame.T), cycles.horizon, tested)
        inputs = np.hstack([inputs, more])
    return Forecasts(inputs, Frame(*frame.T))


def _start_new(
    known: HistoryView,
    labels: list[list[Any]],
    paths: np.ndarray,
    new: np.ndarray,
    alike: np.ndarray,
) -> None:
    """Writes into ``alike``, for the paths that are ``new``."""
    every, back = np.arange(len(known.ends))[:, None], np.arange(max(known.cycles.season, 4))
    for origin in np.unique(paths[new, 1]):
        own, latest = new & (paths[:, 1] == origin), known.at(every, origin - back + 0 * every)[0]
        if (found := likely(latest, labels, known.n_keys, paths[own, 0])) is not None:
            alike[own] = found
