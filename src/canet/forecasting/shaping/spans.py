"""The periods of ``data.every``, and whether rows cover the first and the last of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from canet.data.tables.days import weekday
from canet.saving.format import record

_FREQUENCIES = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_DAY = np.timedelta64(1, "D")


def period_numbers(times: np.ndarray, every: str) -> np.ndarray:
    numbers: np.ndarray = pd.DatetimeIndex(times).to_period(_FREQUENCIES[every]).asi8
    return numbers


def period_starts(numbers: np.ndarray, every: str) -> np.ndarray:
    periods = pd.PeriodIndex.from_ordinals(np.asarray(numbers), freq=_FREQUENCIES[every])
    starts: np.ndarray = periods.start_time.to_numpy("datetime64[us]")
    return starts


@record("period cover")
@dataclass(frozen=True)
class Cover:
    """How near the rows of a whole period come to its two ends. Lengths are in days."""

    every: str
    timed: bool  # whether rows have times of day
    closed: list[bool]  # for each weekday from Monday, whether it never has a row
    # By the weekday on which a period begins: the longest usual time before its first row, and
    # after its last.
    idle: np.ndarray
    fewest: float  # rows in a whole period, where their times cannot show that some are lacking
    pause: float  # Rows that lie further apart have lost some between them.

    @classmethod
    def fit(cls, times: np.ndarray, every: str) -> Self:
        periods, distinct = period_numbers(times, every), np.unique(times)
        days = distinct.astype("datetime64[D]")
        closed = np.bincount(_weekdays(days), minlength=7) == 0
        pause = 1.5 * float((np.diff(distinct) / _DAY).max(initial=0))
        timed = bool((distinct != days).any())
        blank = cls(every, timed, closed.tolist(), np.full((7, 2), 366.0), 0, pause)
        inner = pd.Series(times).groupby(periods).agg(["min", "max", "size"])[1:-1]
        if not len(inner):
            return blank
        idle = blank._idle(inner["min"].to_numpy(), inner["max"].to_numpy())
        starts = period_starts(inner.index.to_numpy(), every)
        weekdays = _weekdays(starts) if every == "day" else np.zeros(len(starts), int) - 1
        limits = []
        for day in range(7):
            own = idle[weekdays == day] if (weekdays == day).sum() >= 4 else idle
            middle, high = np.quantile(own, [0.5, 0.95], axis=0, method="higher")
            limits.append(high + timed * (high - middle) / 2)
        length = (period_starts(periods[:1] + 1, every) - period_starts(periods[:1], every)) / _DAY
        blind = (distinct == period_starts(period_numbers(distinct, every), every)).all()
        fewest = 0.75 * inner["size"][-28:].min() if blind else 0
        return cls(every, timed, closed.tolist(), np.array(limits) + length / 100, fewest, pause)

    def reaches_start(self, first: np.datetime64) -> bool:
        return self._reaches(np.array([first]), 0)

    def reaches_end(self, last: np.datetime64) -> bool:
        return self._reaches(np.array([last]), 1)

    def _reaches(self, time: np.ndarray, side: int) -> bool:
        return bool(self._idle(time, time)[0, side] <= self.idle[_weekdays(time)[0], side])

    def _idle(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        numbers, idle = period_numbers(first, self.every), []
        start, end = (period_starts(numbers + later, self.every) for later in (0, 1))
        for earlier, later in ((start, first), (last, end)):
            days = earlier.astype("datetime64[D]"), later.astype("datetime64[D]")
            shut = np.busday_count(*days, weekmask=self.closed) if any(self.closed) else 0
            idle.append((later - earlier) / _DAY - shut)
        return np.column_stack(idle)


def _weekdays(times: np.ndarray) -> np.ndarray:
    return weekday(times.astype("datetime64[D]").astype(int))
