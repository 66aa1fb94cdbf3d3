"""Rows such as receipts, summed into periods, in however many batches they come."""

import warnings
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from canet.data.tables.kinds import Date
from canet.data.tables.stray_times import refuse_stray_times
from canet.errors import CaNetError, CaNetWarning, setting
from canet.forecasting.shaping.rows import LongRows, Stored
from canet.forecasting.shaping.spans import Cover, period_numbers, period_starts
from canet.saving.format import record

_MOSTLY = 0.9


class Summed(NamedTuple):
    sums: "Sums"
    rows: LongRows
    lost: np.ndarray  # the starts of the periods that rows cover only in part, and never will
    waiting: bool  # whether the last period has rows to come


@record("last period")
@dataclass(frozen=True)
class LastPeriod:
    """What the next batch may continue."""

    rows: Stored  # each series' sum so far, and the time of its latest row
    latest: str  # the time of the latest row of all
    at_latest: list[float]  # how many rows had that time, and their sum
    begun: bool  # whether its rows reach its start
    ended: bool

    @property
    def time(self) -> np.datetime64:
        return np.datetime64(self.latest, "us")

    def table(self, time: str) -> pd.DataFrame:
        return pd.DataFrame(self.rows | {time: np.array(self.rows[time], "datetime64[us]")})


@record("period sums")
@dataclass(frozen=True)
class Sums:
    cover: Cover
    column: Date  # the rows' own times
    left_out: list[str]  # the columns that describe single rows
    once: bool  # whether a series has at most one row at any time
    # Each period that has had rows, and how many.
    periods: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    counts: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    last: LastPeriod | None = None

    @classmethod
    def fit(cls, rows: LongRows) -> Self:
        rules = rows.rules
        assert rules.every
        if rows.times.dtype.kind in "iufm":
            raise CaNetError(
                f"{setting('data.every')} needs dates, but {rows.time!r} holds numbers; say how "
                f"they are written in {setting('data.time_format')}, or leave it out"
            )
        column = Date.learn(rows.times, {})
        times = column.local(rows.times).to_numpy("datetime64[us]")
        cells = _cells(rows, period_numbers(times, rules.every))
        shared = np.bincount(cells)[cells] > 1
        asked = rows.among([*rules.past, *rules.ahead, rules.weight])
        left_out = [
            name
            for name in rows.others
            if name not in asked and _varies(rows.table[name][shared], cells[shared])
        ]
        once = pd.DataFrame({"cell": cells, "time": times}).duplicated().mean() < 0.01
        return cls(Cover.fit(times, rules.every), column, left_out, bool(once))

    def summed(self, rows: LongRows) -> Summed:
        table = rows.table.drop(columns=self.left_out, errors="ignore")
        local = self.column.local(rows.times).astype("datetime64[us]")
        rows = rows.with_table(table.assign(**{rows.time: local}))
        rows, continued = rows.with_numbers(rows.others), False
        if self.last and self._are_sums(rows):
            return self._replaced(rows)
        if self.last:
            rows, continued = self._placed(rows, self.last)
        times, periods = rows.times.to_numpy(), self._periods(rows)
        lost, counts = self._lost(times, periods, continued), pd.Series(periods).value_counts()
        earlier, at_latest = pd.Series(self.counts, self.periods), _at(rows, times.max())
        if self.last and continued:
            rows = rows.after(self.last.table(rows.time))
            counts = counts.add(earlier.iloc[-1:], fill_value=0)
        counts = counts.combine_first(earlier).sort_index()
        new = replace(self, periods=counts.index.to_numpy(int), counts=counts.to_numpy(int))
        rows, waiting = _sum(rows, self._periods(rows)), False
        if periods.max() == new.periods[-1]:
            latest, own = rows.times.to_numpy().max(), self._periods(rows) == periods.max()
            waiting = not self.cover.reaches_end(latest) or bool(new.counts[-1] < self.cover.fewest)
            begun = periods.max() not in lost
            last = LastPeriod(
                rows.stored(rows.table[own]), str(latest), at_latest, begun, not waiting
            )
            new = replace(new, last=last)
        starts = self._starts(self._periods(rows))
        rows = rows.with_table(rows.table.assign(**{rows.time: starts}))
        if self.last and len(lost):
            span = " to that of ".join(dict.fromkeys(map(self._named, (lost.min(), lost.max()))))
            message = f"rows are lacking from the {self.cover.every} of {span}; that stays unknown"
            warnings.warn(f"{message} until an update gives it in full", CaNetWarning, stacklevel=2)
        return Summed(new, rows, self._starts(lost), waiting)

    def _periods(self, rows: LongRows) -> np.ndarray:
        return period_numbers(rows.times.to_numpy(), self.cover.every)

    def _starts(self, periods: np.ndarray) -> np.ndarray:
        return period_starts(periods, self.cover.every)

    def _named(self, period: int) -> str:
        return Date.spell(pd.Timestamp(self._starts(np.array([period]))[0]))

    def _lost(self, times: np.ndarray, periods: np.ndarray, continued: bool) -> np.ndarray:
        """The periods that began before the first batch, or that a missed batch had rows of."""
        first, last = periods.min(), self.last
        few = periods.max() > first and (periods == first).sum() < self.cover.fewest
        whole_from = first + (few or not self.cover.reaches_start(times.min()))
        if not last:
            return np.arange(first, whole_from)
        unbegun = self.periods[-1:] if continued and not last.begun else periods[:0]
        if (times.min() - last.time) / np.timedelta64(1, "D") <= self.cover.pause:
            return unbegun
        return np.append(unbegun, np.arange(min(self.periods[-1] + last.ended, first), whole_from))

    def _placed(self, rows: LongRows, last: LastPeriod) -> tuple[LongRows, bool]:
        """The rows to sum, and whether they go on from the last period's sums.

        A period that comes again in full replaces itself, as when two exports overlap.
        """
        times, periods, current = rows.times.to_numpy(), self._periods(rows), self.periods[-1]
        spelt = rows.times.iloc[np.arange(len(times) + len(self.periods)).clip(max=len(times) - 1)]
        refuse_stray_times(spelt, np.append(periods, self.periods).astype(float))
        given = pd.Series(periods[times <= last.time]).value_counts().sort_index()
        had = pd.Series(self.counts, self.periods).reindex(given.index, fill_value=0)
        short, goes_on = list(given.index[given < _MOSTLY * had]), current not in given.index
        kept = np.ones(len(times), bool)
        if list(given.index) == [current]:
            further = self._further(rows, last, bool(short))
            if further is not None:
                kept, short, goes_on = further, [], True
        elif len(given) > 1 and short == [given.index[0]]:  # The overlap begins within a period.
            kept, short = periods != short[0], []
        if short:
            every, latest = self.cover.every, str(pd.Timestamp(last.time)).removesuffix(" 00:00:00")
            raise CaNetError(
                f"the model has summed {had[short[0]]:,} rows for the {every} of "
                f"{self._named(short[0])}, and these hold {given[short[0]]:,} that may or may not "
                f"be among them; give that {every} in full, or only the rows after {latest}"
            )
        if not kept.any():
            raise CaNetError(f"all {len(kept):,} rows have been summed; give rows that are new")
        if not kept.all():
            message = f"{(~kept).sum():,} of {len(kept):,} rows have been summed, and are skipped"
            warnings.warn(message, CaNetWarning, stacklevel=2)
        periods = periods[kept]
        touched = current in periods or (not last.ended and periods.max() > current)
        return rows.with_table(rows.table[kept]), goes_on and touched

    def _further(self, rows: LongRows, last: LastPeriod, short: bool) -> np.ndarray | None:
        """A mask of the rows that add to the last period, or None if that cannot be told."""
        times, everything = rows.times.to_numpy(), np.ones(len(rows.table), bool)
        if self.cover.timed and last.time not in times:  # An overlap would hold the latest row.
            return everything if times.max() > last.time else None
        if self.once:
            known = last.table(rows.time)
            series = rows.after(known).series()[len(known) :]
            reached = np.append(known[rows.time].to_numpy(), np.datetime64("NaT"))
            again = times <= reached[series.clip(max=len(known))]
            return ~again if short or not again.any() else None
        # With dates alone, a day's rows may well come in two batches.
        same = _at(rows, last.time) == last.at_latest
        if self.cover.fewest:
            same = last.ended and _at(rows, last.time)[0] == self.counts[-1]
        return None if same or times.min() < last.time else everything

    def _are_sums(self, rows: LongRows) -> bool:
        """Such as the model's own forecasts, with their outcomes."""
        periods = self._periods(rows)
        sure = not self.cover.fewest and (self.cover.timed or periods.min() < periods.max())
        at_starts = sure and (rows.times.to_numpy() == self._starts(periods)).all()
        return bool(at_starts and _cells(rows, periods).max() + 1 == len(periods))

    def _replaced(self, rows: LongRows) -> Summed:
        new, periods = self, self._periods(rows)
        if (final := periods.max()) >= self.periods[-1]:
            end = self._starts(np.array([final + 1]))[0] - np.timedelta64(1, "s")
            own = rows.table[periods == final].assign(**{rows.time: end})
            earlier = self.periods < final
            new = replace(
                self,
                periods=np.append(self.periods[earlier], final),
                counts=np.append(self.counts[earlier], int(np.median(self.counts))),
                last=LastPeriod(rows.stored(own), str(end), [], begun=True, ended=True),
            )
        return Summed(new, rows, self._starts(periods[:0]), waiting=False)

    def waiting(self) -> list[str]:
        if not self.last or self.last.ended:
            return []
        return [
            f"The rows end within the {self.cover.every} of {self._named(self.periods[-1])}, "
            "which is forecast until an update brings the rest of it."
        ]


def _at(rows: LongRows, time: np.datetime64) -> list[float]:
    y = rows.y[rows.times.to_numpy() == time]
    return [len(y), round(float(np.nansum(y)), 6)]


def _cells(rows: LongRows, periods: np.ndarray) -> np.ndarray:
    """A number for each pair of period and series, in that order."""
    series = rows.series()
    places = (periods - periods.min()) * (series.max() + 1) + series
    numbers: np.ndarray = pd.factorize(places, sort=True)[0]
    return numbers


def _varies(cells: pd.Series, groups: np.ndarray) -> bool:
    """A price that changes now and then within a period still describes the period."""
    codes = pd.Series(pd.factorize(cells)[0]).groupby(groups)
    return bool(len(cells) and (codes.min() == codes.max()).mean() < _MOSTLY)


def _sum(rows: LongRows, periods: np.ndarray) -> LongRows:
    """Other numbers are averaged. The time and any labels are those of the latest row."""
    table = rows.table.reset_index(drop=True)
    groups = table.groupby(_cells(rows, periods))
    summed = table.iloc[groups[rows.time].idxmax()].reset_index(drop=True)
    for name in rows.others:
        if table[name].dtype.kind in "iuf" and rows.holds_numbers(name):
            # The mean of equal numbers may differ from them in its last digit.
            low, own = groups[name].min(), groups[name]
            summed[name] = low.astype(float).where(low == own.max(), own.mean())
    summed[rows.target] = groups[rows.target].sum(min_count=1)
    return rows.with_table(summed)
