"""Quarters of thirteen weeks, each in periods of 4, 4 and 5 weeks in some order."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from canet.data.tables.days import DAYS_IN_YEAR
from canet.forecasting.calendar.unbroken import Unbroken
from canet.saving.format import record

_QUARTERS = ((4, 4, 5), (4, 5, 4), (5, 4, 4))
_WEEKS_IN_YEAR = DAYS_IN_YEAR / 7
_FEWEST = 7


@record("fiscal periods")
@dataclass(frozen=True)
class FiscalPeriods(Unbroken):
    """Year ``n`` begins ``floor(phase + n * year)`` weeks after ``start``."""

    start: int  # days since 1970
    quarter: list[int]  # its periods' weeks
    year: float = 52  # More, if a year's last period at times has a 53rd week.
    phase: float = 0

    # In days. A 53rd week that the table has not yet shown moves all later dates.
    tolerance = 7.99

    @classmethod
    def find(cls, times: np.ndarray) -> Self | None:
        """``times`` are local days in order."""
        dates = np.floor(times).astype(int)
        gaps = np.diff(dates)
        if len(dates) < _FEWEST or (gaps % 7).any() or gaps.min() < 28 or np.median(gaps) > 35:
            return None
        years = [(52.0, 0.0), *((_WEEKS_IN_YEAR, phase / 28) for phase in range(28))]
        for (year, phase), quarter, place in itertools.product(years, _QUARTERS, range(12)):
            start = int(dates[0]) - 7 * sum((quarter * 4)[:place])
            found = cls(start, list(quarter), year, phase)
            if (found.times(found.first_from(dates)) == dates).all():
                return found
        return None

    def first_from(self, times: np.ndarray) -> np.ndarray:
        first, last = (np.array([times.min(), times.max()]) - self.start) // (7 * self.year)
        numbers = np.arange(12 * (int(first) - 1), 12 * (int(last) + 2))
        return numbers[np.searchsorted(self.times(numbers), times)]

    def times(self, numbers: np.ndarray) -> np.ndarray:
        years, place = np.divmod(numbers, 12)
        weeks = np.floor(self.phase + years * self.year) + np.cumsum([0, *self.quarter * 4])[place]
        days: np.ndarray = self.start + 7 * weeks
        return days

    @property
    def cycles(self) -> tuple[int, int]:
        return 12, 0

    def describe(self) -> str:
        return "periods of {}, {} and {} weeks".format(*self.quarter)
