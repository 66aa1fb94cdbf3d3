"""Set days of the month: the 1st and the 15th, the last working day, or the third Friday."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from canet.data.tables.days import DAYS_IN_YEAR, weekday
from canet.forecasting.calendar.closures import closed_days
from canet.forecasting.calendar.unbroken import Unbroken
from canet.saving.format import record

_DAYS = (31, 1, 15, *range(2, 15), *range(16, 31))  # Of two that fit equally well, the first.
_MONTH = DAYS_IN_YEAR / 12
_MOST_DAYS, _FEWEST_MONTHS = 4, 4
_LEAST_EXACT = 0.75  # of dates that move to working days. Holidays move the others further.
_LEAST_FILLED = 0.7


@record("days of the month")
@dataclass(frozen=True)
class DaysOfMonth(Unbroken):
    days: list[int]  # 31 stands for the last
    every: int = 1  # months
    first: int = 0  # a month that has them, counted from 1970
    # A date that is not on a working day moves to the one before or after it.
    working: str = "1111111"  # from Monday
    roll: Literal["backward", "forward"] = "backward"
    closed: list[int] = field(default_factory=list)  # days since 1970

    @classmethod
    def find(cls, times: np.ndarray, holidays: str | None) -> Self | None:
        """``times`` are local days in order."""
        dates = np.floor(times).astype(int)
        if np.diff(dates).min() < 3:
            return None
        every = max(round(float(np.median(np.diff(dates))) / _MONTH), 1)
        seen = "".join(str(int(day in weekday(dates))) for day in range(7))
        weeks = ["1111100", seen] if seen.endswith("00") else [seen]
        ways = [
            cls([]),
            *(cls([], 1, 0, w, roll) for w in weeks for roll in ("backward", "forward")),
        ]
        fitted = [way._fitted(dates, every) for way in ways]
        if not (found := [each for each in fitted if each and each._fits(dates)]):
            return None
        best = max(found, key=lambda each: (each._exact(dates).sum(), -len(each.days)))
        due = best.times(best._numbers(dates))
        return replace(best, closed=closed_days(due[due != dates], dates, holidays))

    def _fitted(self, dates: np.ndarray, every: int) -> Self | None:
        """With the days of the month that give the most of these dates."""
        months = np.arange(_month(dates[0]) - 1, _month(dates[-1]) + 2)
        hits = np.array([self._on(months, np.array(day)) for day in _DAYS])
        left, days, first = dates, list[int](), 0
        while len(days) < _MOST_DAYS:
            found = np.isin(hits, left)
            best = int(found.sum(1).argmax())
            if found[best].sum() < max(_FEWEST_MONTHS, len(months) / every / 3):
                break
            days, first = [*days, _DAYS[best]], int(months[found[best].argmax()])
            left = np.setdiff1d(left, hits[best])
        return replace(self, days=sorted(days), every=every, first=first) if days else None

    def _fits(self, dates: np.ndarray) -> bool:
        numbers = self._numbers(dates)
        near = np.abs(self.times(numbers) - dates) <= self.tolerance
        filled = len(numbers) >= _LEAST_FILLED * (np.ptp(numbers) + 1)
        exact = self._exact(dates).mean() >= _LEAST_EXACT
        return bool(near.all() and np.diff(numbers).all() and filled and exact)

    def _numbers(self, dates: np.ndarray) -> np.ndarray:
        return self.first_from(dates - self.tolerance)

    def _exact(self, dates: np.ndarray) -> np.ndarray:
        exact: np.ndarray = self.times(self._numbers(dates)) == dates
        return exact

    @property
    def tolerance(self) -> float:
        """In days. It allows for the time of day, and for holidays that nobody named."""
        return 4.99 if "0" in self.working else 0.99

    def first_from(self, times: np.ndarray) -> np.ndarray:
        turns = (_month(np.array([times.min(), times.max()])) - self.first) // self.every
        numbers = np.arange((turns[0] - 1) * len(self.days), (turns[1] + 3) * len(self.days))
        return numbers[np.searchsorted(self.times(numbers), times)]

    def times(self, numbers: np.ndarray) -> np.ndarray:
        turns, place = np.divmod(numbers, len(self.days))
        return self._on(self.first + turns * self.every, np.array(self.days)[place])

    def _on(self, months: np.ndarray, days: np.ndarray) -> np.ndarray:
        starts, ends = (
            (months + n).astype("datetime64[M]").astype("datetime64[D]") for n in (0, 1)
        )
        dates, closed = np.minimum(starts + (days - 1), ends - 1), np.array(self.closed, "M8[D]")
        return np.busday_offset(dates, 0, self.roll, self.working, closed).astype(int)

    @property
    def cycles(self) -> tuple[int, int]:
        return (1 if 12 % self.every else 12 // self.every) * len(self.days), 0

    def describe(self) -> str:
        days = " and ".join("the last day" if day == 31 else f"day {day}" for day in self.days)
        months = "each month" if self.every == 1 else f"one month in {self.every}"
        side = "before" if self.roll == "backward" else "after"
        moved = f", or the table's usual weekday {side} it" if "0" in self.working else ""
        return f"{days} of {months}{moved}"


def _month(days: np.ndarray) -> np.ndarray:
    return np.floor(days).astype(int).astype("datetime64[D]").astype("datetime64[M]").astype(int)
