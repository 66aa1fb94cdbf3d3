"""From paths of a series' values to a simple forecast, and to inputs for the learners."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from canet.data.tables.kinds import Date, Quantity
from canet.errors import CaNetError, setting
from canet.forecasting.calendar.clock import Clock
from canet.forecasting.demand import Demand
from canet.forecasting.lags import Cycles, frames, lag_inputs
from canet.forecasting.means import fading_mean
from canet.forecasting.occasions import Occasions
from canet.forecasting.smoothing import smooth
from canet.forecasting.yearly import time_of_year
from canet.saving.format import record

SIGNS = 4  # the inputs that say how hard a row is, which come first
_LEAST_ERROR = 0.03  # in a row's own scale


class Paths(NamedTuple):
    """Some series, each up to an origin, and the rows that are forecast from them."""

    values: np.ndarray  # (paths, periods)
    origins: np.ndarray
    pooled: np.ndarray  # (paths, 2): the mean and the spread of the series that are like each
    path: np.ndarray  # of each row
    step: np.ndarray


class Reading(NamedTuple):
    inputs: np.ndarray
    forecast: np.ndarray  # a simple one, in the outcomes' units
    scale: np.ndarray


class InputPlaces(NamedTuple):
    """Where each part of a forecast's features stands."""

    table: range
    signs: range
    demand: range  # empty unless the series are often zero
    lags: int  # the first of them


@record("lag reader")
@dataclass(frozen=True)
class LagReader:
    """Reads the latest values as they stand, as the models of formats 2 and 3 do."""

    starts_from_like_series: ClassVar[bool] = False

    def places(self, after: int) -> InputPlaces:
        """Of its inputs, which come ``after`` so many of the table's."""
        return InputPlaces(range(after), range(after, after), range(after, after), after)

    def read(self, paths: Paths, cycles: Cycles) -> Reading:
        frame = frames(paths.values[:, -cycles.window :], cycles.season, paths.pooled)
        forecast, inputs = lag_inputs(paths.values, frame, paths.path, paths.step, cycles)
        level, scale = frame[paths.path].T
        return Reading(inputs, level + scale * forecast, scale)


@record("smoothing reader")
@dataclass(frozen=True)
class SmoothingReader(LagReader):
    """Starts from exponential smoothing of the ordinary periods, with the calendar's effects."""

    occasions: Occasions | None
    demand: Demand | None

    starts_from_like_series = True

    @classmethod
    def fit(
        cls, clock: Clock, time: Quantity, values: np.ndarray, end: int, holidays: str | None
    ) -> Self:
        """``values`` is ``(series, periods)``, up to ``end``."""
        if holidays and not isinstance(time, Date):
            raise CaNetError(f"{setting('data.holidays')} needs dates in {time.name!r}")
        occasions = None
        if isinstance(time, Date):
            periods = clock.places(end + 1 - np.array([values.shape[1], 1]))
            occasions = Occasions.fit(clock.unbroken, time, periods, holidays)
        return cls(occasions, Demand.fit(values))

    def places(self, after: int) -> InputPlaces:
        signs = range(after, after + SIGNS)
        demand = range(signs.stop, signs.stop + (self.demand.n_inputs if self.demand else 0))
        return InputPlaces(range(after), signs, demand, demand.stop)

    def _calendar(self, paths: Paths, cycles: Cycles) -> "_Calendar":
        values, origins, _, path, step = paths
        least = np.minimum(np.nan_to_num(np.fmin.reduce(values, 1)), 0)
        below = 0.2 * fading_mean(values - least[:, None]) + 1e-6 * -least + 1e-30
        floor = (least - below)[:, None]
        ordinary, effect = values, np.zeros(len(path))
        course = np.zeros((len(values), cycles.window + step.max()))
        if self.occasions and self.occasions.daily:
            logs = np.log(values - floor).astype(np.float32)
            stood_out, effect = self.occasions.effects(logs, origins, path, step, cycles.season)
            ordinary, logs[stood_out] = np.where(stood_out, np.nan, values), np.nan
            course = time_of_year(logs, step.max(), cycles) if cycles.long else course
        so_far, ahead = course[:, : cycles.window], course[path, cycles.window + step - 1]
        return _Calendar(
            ordinary[:, -cycles.window :], floor, *map(np.exp, (so_far, ahead, effect))
        )

    def read(self, paths: Paths, cycles: Cycles) -> Reading:
        values, origins, pooled, path, step = paths
        window, floor, so_far, ahead, occasion = self._calendar(paths, cycles)
        frame = frames(window, cycles.season, pooled)
        smoothed = smooth((window - floor) / so_far + floor, path, step, cycles, frame)
        (level, scale), floor = frame[path].T, floor[path, 0]
        start = ((smoothed.forecast - floor) * ahead + floor - level) / scale
        # The long cycle's inputs keep the occasions, for the learners to correct their effects.
        older = values[:, : -cycles.window]
        local, lagged = lag_inputs(np.hstack([older, window]), frame, path, step, cycles, start)
        forecast = level + scale * local
        effect = (forecast - floor) * (occasion - 1)

        errors = ahead * np.array([smoothed.error, smoothed.recent_error, smoothed.doubt])
        inputs = [np.log(np.abs([*errors, effect]) / scale + _LEAST_ERROR).T]
        if self.demand:
            inputs.append(self.demand.inputs(values, path, step, cycles.season))
        parts = smoothed.trend / scale, effect / scale, start - local
        inputs += [lagged, np.column_stack(parts).clip(-100, 100)]
        if self.occasions:
            reach = np.minimum(np.abs(forecast) / scale, 10)[:, None]
            inputs.append(self.occasions.inputs(origins[path] + step, cycles) * reach)
        return Reading(np.hstack(inputs, dtype=np.float32), forecast + effect, scale)


class _Calendar(NamedTuple):
    """Its factors multiply the distance from a floor, which lies a little below a path's values."""

    window: np.ndarray  # with the days that stood out as missing
    floor: np.ndarray
    so_far: np.ndarray  # the time of year, in the window
    ahead: np.ndarray  # and for each row
    occasion: np.ndarray  # for each row
