"""The spacing of a time column, which numbers its periods."""

import datetime
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import pandas as pd

from canet.data.tables.days import DAYS_IN_YEAR
from canet.data.tables.kinds import Date, Quantity
from canet.errors import CaNetError, setting
from canet.forecasting.calendar.fiscal import FiscalPeriods
from canet.forecasting.calendar.months import DaysOfMonth
from canet.forecasting.calendar.opening import OpeningTimes
from canet.saving.format import record

_TOLERANCE = 0.03  # of a period, since decimal years are rounded
_NEVER = -(2**40)


class Calendar(Protocol):
    """Periods that are not evenly spaced. Times are days since 1970, by the local clock."""

    @property
    def tolerance(self) -> float:
        """How far from its period's time a row may be."""

    @property
    def cycles(self) -> tuple[int, int]: ...

    def first_from(self, times: np.ndarray) -> np.ndarray:
        """The number of the first period at or after each time."""

    def times(self, numbers: np.ndarray) -> np.ndarray: ...

    @property
    def unbroken(self) -> Self:
        """Without its closures and exceptions."""

    def including(self, times: np.ndarray) -> Self:
        """With these times as periods, if it makes exceptions."""

    def places(self, numbers: np.ndarray) -> np.ndarray:
        """As ``unbroken`` numbers these periods."""

    def numbers(self, places: np.ndarray, closed: int) -> np.ndarray:
        """Of the periods at these places, and ``closed`` where there is none."""

    def describe(self) -> str: ...


@record("clock")
@dataclass(frozen=True)
class Clock:
    """Period ``k`` begins at ``start + k * step``, or is the calendar's ``k``-th from ``start``."""

    # "months", "days" by the local clock, "instants" in days of UTC, or the column's own "numbers".
    measure: str
    start: float
    step: float
    day: int = 1  # of the month; 31 stands for the last
    calendar: Calendar | None = None

    @classmethod
    def fit(cls, column: Quantity, values: pd.Series, holidays: str | None = None) -> Self:
        values = values.drop_duplicates()
        clock = cls._even(column, values.dropna())
        if isinstance(column, Date) and clock.measure != "months":
            times = np.sort(_measured("days", column, values.dropna()))
            even = not clock._read(column, values.dropna())[1].any()
            if calendar := _find_calendar(times, clock.step if even else None, holidays):
                clock = replace(clock, measure="days", start=float(times[0]), calendar=calendar)
        clock.periods(column, values)
        return clock

    @classmethod
    def _even(cls, column: Quantity, values: pd.Series) -> Self:
        measure, day = "numbers", 1
        if isinstance(column, Date):
            gap = np.diff(np.unique(_measured("days", column, values))).min(initial=np.inf)
            local = column.local(values).dt
            day = 31 if local.is_month_end.all() else int(local.day.max())
            monthly = gap >= 28 and (local.day == local.days_in_month.clip(upper=day)).all()
            measure = "months" if monthly else "days" if gap >= 1 else "instants"
        places = np.unique(_measured(measure, column, values))
        gaps, counts = np.unique(np.diff(places).round(9), return_counts=True)
        usual = gaps[counts.argmax()]
        # Over the whole span, rounding in single gaps cancels.
        step = np.ptp(places) / max(np.round(np.diff(places) / usual).sum(), 1)
        exact = measure != "numbers" or abs(step / usual - 1) > _TOLERANCE
        return cls(measure, float(places[0]), float(_whole_seconds(usual) if exact else step), day)

    def periods(self, column: Quantity, values: pd.Series) -> np.ndarray:
        periods, off = self._read(column, values)
        if not off.any():
            return periods
        stray = values[off].iloc[0]
        holds = "is blank in a row" if pd.isna(stray) else f"holds {column.spell(stray)}"
        if self.calendar:
            raise CaNetError(
                f"{column.name!r} {holds}, but the training rows' periods are {self.describe()}; "
                "leave such rows out, or train again with them among the training rows"
            )
        how = f" with {setting('data.every')}" if isinstance(column, Date) else ""
        raise CaNetError(
            f"{setting('data.horizon')} needs a regular clock, but {column.name!r} {holds}, off "
            f"its usual steps of {self.describe()}; sum the rows by period{how}"
        )

    def _read(self, column: Quantity, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Each value's period, and whether it is in none."""
        measured = _measured(self.measure, column, values)
        known = np.where(np.isfinite(measured), measured, self.start)
        if self.calendar:
            tolerance = self.calendar.tolerance
            numbers = self.calendar.first_from(np.append(known, self.start) - tolerance)
            periods = numbers[:-1] - numbers[-1]
        else:
            tolerance = _TOLERANCE * self.step
            periods = ((known - self.start) / self.step).round().astype(int)
        return periods, ~(np.abs(self._starts(periods) - measured) < tolerance)

    def _starts(self, periods: np.ndarray) -> np.ndarray:
        if not self.calendar:
            return self.start + self.step * periods
        return self.calendar.times(self._first + periods)

    @property
    def _first(self) -> int:
        """The calendar's number for period 0."""
        assert self.calendar
        return int(self.calendar.first_from(np.array([self.start - self.calendar.tolerance]))[0])

    def including(self, column: Quantity, values: pd.Series, after: int) -> Self:
        """With periods for those rows after that one which fall on a day or an hour off."""
        if not self.calendar:
            return self
        times = _measured(self.measure, column, values)[self._read(column, values)[1]]
        steps = (times - self.start) / min(self.step, 1)
        own = (times > self._starts(np.array([after]))) & (np.abs(steps - steps.round()) < 1e-3)
        return replace(self, calendar=self.calendar.including(times[own]))

    @property
    def unbroken(self) -> Self:
        """With every week alike: it counts the holidays, and no exceptions."""
        if not self.calendar:
            return self
        return replace(self, calendar=self.calendar.unbroken)

    def places(self, periods: np.ndarray) -> np.ndarray:
        """As ``unbroken`` numbers them."""
        if not self.calendar:
            return periods
        return self.calendar.places(self._first + periods) - self.unbroken._first

    def steps(self, origins: np.ndarray, periods: np.ndarray) -> np.ndarray:
        """How far the season moves on between them. It does so over a holiday too."""
        return np.maximum(self.places(periods) - self.places(origins), 1)

    def leading_to(self, origins: np.ndarray, count: int) -> np.ndarray:
        """``(origins, count)``: the latest periods, in step with the season.

        In a holiday's place stands a period that no history has.
        """
        back = np.arange(1 - count, 1)
        if not self.calendar:
            return origins[:, None] + back
        distinct, which = np.unique(origins, return_inverse=True)
        places = self.calendar.places(self._first + distinct)[:, None] + back
        periods: np.ndarray = self.calendar.numbers(places, _NEVER)[which] - self._first
        return periods

    def times(self, column: Quantity, periods: np.ndarray) -> pd.Series:
        """As the training table would hold them."""
        places = self._starts(periods)
        if not isinstance(column, Date):
            return pd.Series(places.astype(int) if not (places % 1).any() else places.round(9))
        if self.measure == "months":
            firsts = pd.Series(places.round().astype("datetime64[M]").astype("datetime64[us]"))
            days = firsts.dt.days_in_month.clip(upper=self.day) - 1
            times = firsts + pd.to_timedelta(days, unit="D")
        else:
            times = pd.Series(pd.to_datetime((places * 86_400).round(), unit="s"))
        if not column.notation.get("zoned"):
            return times
        offset = datetime.timedelta(minutes=column.offsets[-1] if column.offsets else 0)
        zone = column.zone or datetime.timezone(offset)
        if self.measure == "instants":
            return times.dt.tz_localize("UTC").dt.tz_convert(zone)
        return times.dt.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")

    @property
    def cycles(self) -> tuple[int, int]:
        """The periods in the usual season, and in a longer cycle or else 0."""
        if self.calendar:
            return self.calendar.cycles
        if self.measure == "instants":
            return (daily := max(round(1 / self.step), 1)), 7 * daily
        if self.measure == "days":
            return (7, 364) if self.step == 1 else (max(round(DAYS_IN_YEAR / self.step), 1), 0)
        per_year = (12 if self.measure == "months" else 1) / self.step
        whole = abs(per_year - round(per_year)) < _TOLERANCE * per_year and per_year < 60
        return max(round(per_year), 1) if whole else 1, 0

    def describe(self) -> str:
        if self.calendar:
            return self.calendar.describe()
        if self.measure == "instants":
            return f"{self.step * 1440:g} minutes"
        return f"{self.step:g} {self.measure.removesuffix('numbers')}".strip()


def _find_calendar(times: np.ndarray, step: float | None, holidays: str | None) -> Calendar | None:
    """``step`` is that of an even clock that has all the times, if there is one."""
    weekly = OpeningTimes.find(times, step, holidays)
    # Quarters' last working days are nearly even, but drift.
    if weekly or (step and (step < 28 or not (np.diff(times).round(3) % step).any())):
        return weekly
    return FiscalPeriods.find(times) or DaysOfMonth.find(times, holidays)


def _measured(measure: str, column: Quantity, values: pd.Series) -> np.ndarray:
    if not isinstance(column, Date) or measure == "instants":
        return column.numbers(values)[0]
    local = column.local(values)
    if measure == "months":
        return ((local.dt.year - 1970) * 12 + local.dt.month - 1).to_numpy(float, na_value=np.nan)
    return Date.numbers(local)[0]


def _whole_seconds(days: float) -> float:
    return round(days * 86_400) / 86_400 or days
