"""The regular spacing of a time column, which numbers its periods."""

import datetime
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from canet.data.tables.kinds import Date, Quantity
from canet.errors import CaNetError, setting
from canet.saving.format import record

_TOLERANCE = 0.03  # of a period, since decimal years are rounded
_YEAR = 365.2425


@record("clock")
@dataclass(frozen=True)
class Clock:
    """Period ``k`` begins at ``start + k * step``."""

    # "months", "days" by the local clock, "instants" in days of UTC, or the column's own "numbers".
    measure: str
    start: float
    step: float
    day: int = 1  # of the month; 31 stands for the last

    @classmethod
    def fit(cls, column: Quantity, values: pd.Series, holidays: str | None = None) -> Self:
        values, measure, day = values.drop_duplicates(), "numbers", 1
        if isinstance(column, Date):
            gap = np.diff(np.unique(_measured("days", column, values))).min(initial=np.inf)
            local = column.local(values).dt
            ends = bool(local.is_month_end.all())
            monthly = gap >= 28 and (ends or local.day.nunique() == 1)
            measure = "months" if monthly else "days" if gap >= 1 else "instants"
            day = 31 if ends else int(local.day.max())
        places = np.unique(_measured(measure, column, values))
        gaps, counts = np.unique(np.diff(places).round(9), return_counts=True)
        usual = gaps[counts.argmax()]
        # Over the whole span, rounding in single gaps cancels.
        step = np.ptp(places) / max(np.round(np.diff(places) / usual).sum(), 1)
        exact = measure != "numbers" or abs(step / usual - 1) > _TOLERANCE
        clock = cls(measure, float(places[0]), float(_whole_seconds(usual) if exact else step), day)
        clock.periods(column, values)
        return clock

    def periods(self, column: Quantity, values: pd.Series) -> np.ndarray:
        places = (_measured(self.measure, column, values) - self.start) / self.step
        if (off := ~(np.abs(places - places.round()) < _TOLERANCE)).any():
            stray = values[off].iloc[0]
            raise CaNetError(
                f"{setting('data.horizon')} needs a regular clock, but {column.name!r} "
                + ("is blank in a row" if pd.isna(stray) else f"holds {column.spell(stray)}")
                + f", off its usual steps of {self.describe()}; sum or average the rows by period"
            )
        periods: np.ndarray = places.round().astype(int)
        return periods

    def times(self, column: Quantity, periods: np.ndarray) -> pd.Series:
        """As the training table would hold them."""
        places = self.start + self.step * periods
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
        if self.measure == "instants":
            return (daily := max(round(1 / self.step), 1)), 7 * daily
        if self.measure == "days":
            return (7, 364) if self.step == 1 else (max(round(_YEAR / self.step), 1), 0)
        per_year = (12 if self.measure == "months" else 1) / self.step
        whole = abs(per_year - round(per_year)) < _TOLERANCE * per_year and per_year < 60
        return max(round(per_year), 1) if whole else 1, 0

    def describe(self) -> str:
        if self.measure == "instants":
            return f"{self.step * 1440:g} minutes"
        return f"{self.step:g} {self.measure.removesuffix('numbers')}".strip()


def _measured(measure: str, column: Quantity, values: pd.Series) -> np.ndarray:
    if not isinstance(column, Date) or measure == "instants":
        return column.numbers(values)[0]
    local = column.local(values)
    if measure == "months":
        return ((local.dt.year - 1970) * 12 + local.dt.month - 1).to_numpy(float, na_value=np.nan)
    return Date.numbers(local)[0]


def _whole_seconds(days: float) -> float:
    return round(days * 86_400) / 86_400 or days
