"""The days of the week, and the times of the day, that a table keeps."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import bdtr, comb

from canet.data.tables.days import weekday
from canet.forecasting.calendar.closures import closed_days
from canet.saving.format import record

DAY = 86_400
_WEEK = 7 * DAY
_MONDAY = -3 * DAY  # the last before 1970
_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MOST_CELLS = 5_000_000
_FULL = 0.8  # of its periods, in a table that is not sparse
_RARE = 0.2  # of its turns, at which a day or an hour is an exception in such a table
_CHANCE = 1e-3


@record("opening times")
@dataclass(frozen=True)
class OpeningTimes:
    """The same times in each week, less the days that are closed, and with a few exceptions."""

    slots: list[int]  # in seconds since Monday began
    tolerance: float  # in days
    closed: list[int] = field(default_factory=list)  # days since 1970
    extra: list[int] = field(default_factory=list)  # seconds since 1970

    @classmethod
    def find(cls, times: np.ndarray, step: float | None, holidays: str | None) -> Self | None:
        """``times`` are local days in order, and ``step`` is that of a regular clock that fits."""
        seconds, spacing = (times * DAY).round().astype(int), round((step or 0) * DAY)
        if spacing and DAY % spacing:
            return None
        if spacing:
            steps = (seconds - seconds[0]) / spacing
            if np.abs(steps - steps.round()).max() > 0.1:  # The clocks were changed.
                return None
            seconds = seconds[0] + spacing * steps.round().astype(int)
            hours = np.arange(seconds[0] % spacing, DAY, spacing)
        else:
            hours = np.unique(seconds % DAY)
        days = np.arange(seconds[0] // DAY, seconds[-1] // DAY + 1)
        if len(days) * len(hours) > _MOST_CELLS or (np.diff(seconds) <= 0).any():
            return None
        grid = days[:, None] * DAY + hours
        there, inside = np.isin(grid, seconds), (seconds[0] <= grid) & (grid <= seconds[-1])
        kept = _kept(there, inside, weekday(days))
        usual = kept[weekday(days)] & inside
        extra = grid[there & ~usual]
        if kept.all() if spacing else (len(extra) or there[usual].mean() < _FULL or len(days) < 4):
            return None
        slots = (np.arange(7)[:, None] * DAY + hours)[kept]
        closed = closed_days(days[usual.any(1) & ~there.any(1)], days[there.any(1)], holidays)
        least = np.diff(slots, append=slots[0] + _WEEK).min(initial=spacing or DAY)
        return cls(slots.tolist(), 0.03 * float(least) / DAY, closed, extra.tolist())

    def first_from(self, times: np.ndarray) -> np.ndarray:
        seconds = (times * DAY).round().astype(int)
        places = self._place_from(seconds)
        skipped, added = np.searchsorted(self._closed, places), np.searchsorted(self.extra, seconds)
        numbers: np.ndarray = places - skipped + added
        return numbers

    def times(self, numbers: np.ndarray) -> np.ndarray:
        extra = np.array(self.extra, int)
        own = self.first_from(extra / DAY)
        before = np.searchsorted(own, numbers)
        ranks = numbers - before
        places = ranks + np.searchsorted(
            self._closed - np.arange(len(self._closed)), ranks, "right"
        )
        return np.where(np.isin(numbers, own), np.append(extra, 0)[before], self._at(places)) / DAY

    def including(self, times: np.ndarray) -> Self:
        """With these times, which it lacks, as periods. Earlier ones keep their numbers."""
        seconds = (times * DAY).round().astype(int)
        usual = np.isin((seconds - _MONDAY) % _WEEK, self.slots)
        closed = np.setdiff1d(self.closed, seconds[usual] // DAY).astype(int)
        extra = np.union1d(self.extra, seconds[~usual]).astype(int)
        return replace(self, closed=closed.tolist(), extra=extra.tolist())

    @property
    def unbroken(self) -> Self:
        return replace(self, closed=[], extra=[])

    def places(self, numbers: np.ndarray) -> np.ndarray:
        """Counted as if every week were alike. An exception has the place before it."""
        return self._place_from((self.times(numbers) * DAY).round().astype(int) + 1) - 1

    def numbers(self, places: np.ndarray, closed: int) -> np.ndarray:
        """Of the periods at these places, and ``closed`` where there is none."""
        return np.where(
            np.isin(places, self._closed), closed, self.first_from(self._at(places) / DAY)
        )

    def _at(self, places: np.ndarray) -> np.ndarray:
        weeks, slot = np.divmod(places, len(self.slots))
        seconds: np.ndarray = _MONDAY + weeks * _WEEK + np.array(self.slots)[slot]
        return seconds

    def _place_from(self, seconds: np.ndarray) -> np.ndarray:
        """Counted as if every week were alike."""
        weeks, within = np.divmod(seconds - _MONDAY, _WEEK)
        places: np.ndarray = weeks * len(self.slots) + np.searchsorted(self.slots, within)
        return places

    @cached_property
    def _closed(self) -> np.ndarray:
        """The places on the closed days."""
        days = np.array(self.closed, int)
        starts, ends = self._place_from(days * DAY), self._place_from((days + 1) * DAY)
        return np.concatenate([days[:0], *map(np.arange, starts, ends)])

    @property
    def cycles(self) -> tuple[int, int]:
        weekly, daily = (
            len(self.slots),
            np.unique(np.array(self.slots) // DAY, return_counts=True)[1],
        )
        if daily.max() == 1:
            return weekly, 52 * weekly
        # With a short Saturday, only the week repeats itself.
        return (weekly, 0) if np.ptp(daily) or len(daily) == 1 else (int(daily[0]), weekly)

    def describe(self) -> str:
        days, hours = map(np.unique, np.divmod(self.slots, DAY))
        names = [_NAMES[day] for day in days]
        run = len(days) > 2 and np.ptp(days) < len(days)
        words = f"{names[0]} to {names[-1]}" if run else " and ".join(names)
        if len(hours) > 1:
            first, last = (f"{hour // 3600:02}:{hour // 60 % 60:02}" for hour in hours[[0, -1]])
            words += f", at set times from {first} to {last}"
        return words + (", except on holidays" if self.closed else "")


def _kept(there: np.ndarray, inside: np.ndarray, weekdays: np.ndarray) -> np.ndarray:
    """``(7, times of day)``, from which cells of ``(days, times of day)`` have rows."""
    n_hours, worked = there.shape[1], np.asarray(there.any(1))
    hour = np.broadcast_to(np.arange(n_hours), there.shape)
    days = _usual(weekdays, worked, 7)
    cells = inside & (worked & days[weekdays])[:, None]
    hours = _usual(hour[cells], there[cells], n_hours)
    cells &= hours
    slot = weekdays[:, None] * n_hours + hour
    slots = _usual(slot[cells], there[cells], 7 * n_hours).reshape(7, n_hours)
    kept: np.ndarray = days[:, None] & hours & slots
    return kept


def _usual(groups: np.ndarray, there: np.ndarray, n_groups: int) -> np.ndarray:
    """Which groups are kept: all, unless some have far fewer rows than chance would leave them."""
    turns, hits = np.bincount(groups, minlength=n_groups), np.bincount(groups, there, n_groups)
    # A day that has lately been added, such as Saturday, is no exception.
    latest = slice(-4 * np.count_nonzero(turns), None)
    lately = np.bincount(groups[latest], there[latest], n_groups) >= 3
    for most, least_filled in ((_RARE, _FULL), (0, 0)):
        rare = (turns > 0) & (hits <= most * turns) & ~lately
        filled = (hits[~rare].sum() + 1) / (turns[~rare].sum() + 2)
        # In a sparse table, a quiet day is not a closed one.
        distinct = hits[~rare & (turns > 0)].min(initial=np.inf) >= 2
        chance = bdtr(hits[rare].sum(), int(turns[rare].sum()), filled)
        ways = min(comb(np.count_nonzero(turns), rare.sum()), 1e300)
        if rare.any() and distinct and filled >= least_filled and chance * ways < _CHANCE:
            return ~rare
    return np.ones(n_groups, bool)
