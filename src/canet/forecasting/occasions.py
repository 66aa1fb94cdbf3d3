"""Days that stand out: those of the month or the year, holidays, and the days around a holiday.

A series' own earlier occasions give each one's effect, which goes into the simple forecast. A
learner that shares the blend with others could not carry so large an effect on so few rows.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from canet.data.tables.holidays import holidays_in
from canet.data.tables.kinds import Date
from canet.forecasting.calendar.clock import Clock
from canet.forecasting.lags import Cycles
from canet.forecasting.means import fading_mean
from canet.saving.format import record

_AROUND = (0, -1, 1, -2, 2, -3, 3)  # days from a holiday, the nearest first
_LAST_DAYS = 2  # of a month, which are counted from its end
_EARLIER_SEASONS = 3


@record("occasions")
@dataclass(frozen=True)
class Occasions:
    clock: Clock
    column: Date
    place: str | None  # as in ``data.holidays``
    holidays: list[str]  # those in the training periods, which have an input each
    daily: bool

    @classmethod
    def fit(cls, clock: Clock, column: Date, periods: np.ndarray, place: str | None) -> Self:
        found = cls(clock, column, place, [], False)
        days = found._days(np.arange(periods.min(), periods.max() + 2))
        known = found._holidays(days)
        names = [
            name for name in known if np.any((days[0] <= known[name]) & (known[name] < days[-1]))
        ]
        return cls(clock, column, place, names, bool(np.quantile(np.diff(days), 0.25) == 1))

    def _days(self, periods: np.ndarray) -> np.ndarray:
        """Since 1970, of the day on which each period begins."""
        local = self.column.local(self.clock.times(self.column, periods))
        days: np.ndarray = local.to_numpy("datetime64[D]").astype(int)
        return days

    def _holidays(self, days: np.ndarray) -> dict[str, np.ndarray]:
        years = days[[0, -1]].astype("datetime64[D]").astype("datetime64[Y]")
        first, last = 1970 + years.astype(int)
        return holidays_in(self.place, int(first) - 1, int(last) + 1) if self.place else {}

    def inputs(self, periods: np.ndarray, cycles: Cycles) -> np.ndarray:
        """Whether each holiday is in a row's period, less how often it was in like periods before.

        From these, learners find what all series share, and the effects on weeks or on months.
        """
        if not self.holidays:
            return np.empty((len(periods), 0))
        lags = cycles.season * np.arange(1, _EARLIER_SEASONS + 1)
        first = periods.min() - lags[-1]
        days = self._days(np.arange(first, periods.max() + 2))
        known, starts, ends = self._holidays(days), days[:-1], np.maximum(days[1:], days[:-1] + 1)
        ends = starts + 1 if self.daily else ends
        every = np.sort(np.concatenate(list(known.values())))
        wanted = [
            *(known.get(name, every[:0]) for name in self.holidays),
            every - 1,
            every,
            every + 1,
        ]
        held = np.column_stack(
            [own.searchsorted(ends) > own.searchsorted(starts) for own in wanted]
        )
        at = periods - first
        inputs: np.ndarray = held[at] - held[at[:, None] - lags].mean(1)
        return inputs

    def _kinds(self, days: np.ndarray) -> list["_Kind"]:
        """A later kind's effect takes the place of an earlier one's."""
        dates = pd.DatetimeIndex(days.astype("datetime64[D]"))
        day, left = dates.day.to_numpy(), (dates.days_in_month - dates.day).to_numpy()
        day = np.where(left < _LAST_DAYS, 32 + left, day)
        kinds = [
            _Kind(day, 3.5, rests=False, few=False),
            _Kind(dates.month.to_numpy() * (32 + _LAST_DAYS) + day, 4.0, rests=True, few=True),
        ]
        if not (known := self._holidays(days)):
            return kinds
        numbers, on_any = np.full(len(days), -1), np.isin(days, np.hstack(list(known.values())))
        for offset in _AROUND[::-1]:
            for at, own in enumerate(known.values()):
                numbers[np.isin(days - offset, own)] = at * len(_AROUND) + _AROUND.index(offset)
        # What all holidays have in common serves one that the series has yet to see.
        common = _Kind(np.where(on_any, 0, -1), 1.5, rests=True, few=False)
        return [*kinds, common, _Kind(numbers, 2.0, rests=True, few=True)]

    def effects(
        self, logs: np.ndarray, origins: np.ndarray, path: np.ndarray, step: np.ndarray, season: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """A mask of the days that stood out, and what each row's occasion adds to its logarithm.

        ``logs`` is ``(paths, days)`` up to ``origins``, and a row is ``step`` past its path's end.
        """
        length, first = logs.shape[1], origins.min() - logs.shape[1] + 1
        days = self._days(np.arange(first, (origins[path] + step).max() + 1))
        excess, weekday = logs - _usual(logs, season), _against_week(logs, season)
        rows, columns = np.nonzero(~np.isnan(excess))
        noise = (1.25 * fading_mean(np.abs(excess), empty=1)[:, None]) ** 2
        values, shapes = excess[rows, columns].astype(float), weekday[rows, columns % season]
        places, today = (
            (origins - origins.min())[rows] + columns,
            weekday[path, (length - 1 + step) % season],
        )
        stood_out, effect = np.zeros(logs.shape, dtype=bool), np.zeros(len(path))
        for numbers, needed, rests, few in self._kinds(days):
            size = numbers.max() + 2  # The first is for the days that are no such occasion.
            cells = rows * size + (numbers + 1)[places]
            count, sums, squares, shape = (
                np.bincount(cells, each, len(logs) * size).reshape(-1, size)
                for each in (None, values, values**2, shapes)
            )
            mean = sums / count.clip(1)
            variance = np.maximum(noise, (squares - sums * mean) / (count - 1).clip(1))
            # A fall need not show on a quiet weekday, and a single rise may be an accident.
            if few:
                variance = np.where(mean < 0, noise, variance * np.where(count < 2, needed, 1))
            odds = np.square(np.square(count * mean**2 / variance.clip(1e-12) / needed**2))
            trust = odds / (1 + odds) * (np.arange(size) > 0)
            stood_out[rows, columns] |= trust.ravel()[cells] > 0.5
            at = path, numbers[origins[path] + step - first] + 1
            found = mean[at]
            if rests:  # A day that is quiet anyway falls no lower than the others did.
                lowest = found + shape[at] / count[at].clip(1) - today
                found = np.where(found < 0, np.clip(lowest, found, 0), found)
            effect += trust[at] * (found - effect)
        return stood_out, effect


class _Kind(NamedTuple):
    numbers: np.ndarray  # of each day's occasion, or -1
    # By how many standard errors an effect must stand out. The more days are tried, the more.
    needed: float
    rests: bool  # whether people may rest on it
    few: bool  # whether it comes but once a year


def _usual(values: np.ndarray, season: int) -> np.ndarray:
    """The median of the values one and two seasons before and after each."""
    padded = np.pad(values, ((0, 0), (2 * season, 2 * season)), constant_values=np.nan)
    a, b, c, d = (padded[:, at * season :][:, : values.shape[1]] for at in (0, 1, 3, 4))
    usual: np.ndarray = (
        np.fmax(np.fmin(a, b), np.fmin(c, d)) + np.fmin(np.fmax(a, b), np.fmax(c, d))
    ) / 2
    return usual


def _against_week(values: np.ndarray, season: int) -> np.ndarray:
    """``(paths, season)``: how far each place in the season lies above the others."""
    means = np.column_stack(
        [fading_mean(values[:, at::season], empty=np.nan) for at in range(season)]
    )
    shape: np.ndarray = np.nan_to_num(means - fading_mean(means)[:, None])
    return shape
