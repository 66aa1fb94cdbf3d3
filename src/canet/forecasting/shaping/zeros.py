"""Periods that have no row because nothing was sold."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from canet import limits
from canet.data.tables.kinds import Date, Number, Quantity
from canet.data.tables.rules import ROLES
from canet.errors import CaNetError, CaNetWarning, setting
from canet.forecasting.calendar.clock import Clock
from canet.forecasting.shaping.rows import LongRows, Stored
from canet.saving.format import record

# Shares of the rows that a gap follows.
_MANY, _SOME = 0.15, 0.02
_FEWEST_GAPS = 8


def refuse_unexplained_gaps(
    rows: LongRows, column: Quantity, clock: Clock, periods: np.ndarray
) -> None:
    """An outage counts as one gap, and a time at which a series never has a row as none."""
    y, series = rows.y[~np.isnan(rows.y)], rows.series()
    if not len(y) or (y == 0).any() or (y < 0).mean() > 0.05:
        return
    order = np.lexsort([periods, series])
    before = order[:-1][(np.diff(series[order]) == 0) & (np.diff(periods[order]) > 1)]
    if len(before) < _FEWEST_GAPS:
        return
    season = clock.cycles[0] if 1 < clock.cycles[0] < np.ptp(periods) / 4 else 1
    slots = series * season + periods % season
    gaps = np.isin(series[before] * season + (periods[before] + 1) % season, slots).sum()
    # Counts that often fall to one must sometimes fall to zero.
    small = (y % 1 == 0).all() and (y == 1).mean() >= _SOME
    if gaps >= max(_FEWEST_GAPS, (_SOME if small else _MANY) * len(y)):
        raise CaNetError(
            f"{rows.target!r} is never 0, and the series have {gaps:,} gaps in {column.name!r}; "
            f"set {setting('data.absent', 'zero')} if a period with no row had none, or "
            f"{setting('data.absent', 'unknown')} if it was not recorded"
        )


@record("zeros")
@dataclass(frozen=True)
class Zeros:
    column: Quantity
    clock: Clock
    pause: int  # More periods than these with no row of any series show that a batch was missed.
    shared: list[str]  # the columns in which all series agree, such as a holiday
    left_out: list[str]  # those that describe single rows, and so would tell which are added
    end: int | None = None  # the last period that is settled
    latest: Stored = field(default_factory=dict)  # each series' last row, without its time
    # The columns whose value in an added row is unknown. A stale one would tell which are added.
    unfilled: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, rows: LongRows, column: Quantity, clock: Clock) -> Self:
        periods = clock.periods(column, rows.times)
        gaps = np.diff(np.unique(periods))
        series, others = rows.series(), rows.table[rows.others]
        by_period, by_series = others.groupby(periods), others.groupby(series)
        varying = [name for name in others if by_series[name].nunique(dropna=False).max() > 1]
        shared = [name for name in varying if by_period[name].nunique().max() <= 1]
        rules = rows.rules
        asked = rows.among([*rules.past, *rules.ahead, *rules.numbers, rules.weight])
        left_out = [n for n in rows.others if n not in asked and _names_rows(rows, n, n in shared)]
        pause = max(3 * int(gaps.max(initial=1)), rules.horizon or 0)
        settled = {*left_out, *_carried(rows), *rows.among([*rules.past, *rules.drop])}
        settled.update(shared if gaps.max(initial=1) == 1 else [])
        wanted = (periods.max() + 1 - pd.Series(periods).groupby(series).min()).sum()
        unfilled = [name for name in varying if name not in settled] if wanted > len(series) else []
        return cls(column, clock, pause, shared, left_out, unfilled=unfilled)

    def filled(self, rows: LongRows, waiting: bool, summed: bool) -> tuple[Self, LongRows]:
        """From each series' first row on. ``waiting`` says that the last period is not over."""
        unread = [*self.left_out, *self.unfilled]
        rows = rows.with_table(rows.table.drop(columns=unread, errors="ignore"))
        rows = rows.with_numbers(rows.others)
        periods, known = self.clock.periods(self.column, rows.times), pd.DataFrame(self.latest)
        start, end = periods.min() if self.end is None else self.end + 1, int(periods.max())
        if end < start:
            return self, rows
        # Sums know by themselves whether a batch has been missed.
        if not summed and (gap := periods[periods >= start].min() - start) > self.pause:
            message = f"no series has a row in the {gap:,} periods before these, which stay unknown"
            warnings.warn(message, CaNetWarning, stacklevel=2)
            start += gap
        n_known = len(known)
        whole = rows.after(known.assign(**{rows.time: rows.times.iloc[0]}))
        series = whole.series()
        periods = np.append(np.full(n_known, np.iinfo(np.int32).min), periods)

        firsts = pd.Series(periods).groupby(series).min().clip(lower=start).to_numpy()
        sizes = end + 1 - firsts
        if sizes.sum() > limits.MAX_ROWS:
            raise CaNetError(
                f"with their zeros, the series have {sizes.sum():,} rows, and the limit is "
                f"{limits.MAX_ROWS:,}; choose longer periods in {setting('data.every')}"
            )
        own = np.repeat(np.arange(len(sizes)), sizes)
        grid = pd.MultiIndex.from_arrays([own, np.arange(len(own)) - sizes.cumsum()[own] + end + 1])
        absent = grid[~grid.isin(pd.MultiIndex.from_arrays([series, periods]))]
        series, periods = (
            np.append(given, absent.get_level_values(at)).astype(int)
            for at, given in enumerate((series, periods))
        )
        table = self._with_zeros(whole, series, periods)
        latest = table.iloc[pd.Series(periods).groupby(series).idxmax()]
        new = replace(self, end=end - waiting, latest=rows.stored(latest.drop(columns=rows.time)))
        return new, rows.with_table(table.iloc[np.lexsort([series, periods])[n_known:]])

    def _with_zeros(self, rows: LongRows, series: np.ndarray, periods: np.ndarray) -> pd.DataFrame:
        """The new rows come last. Each starts as a copy of its series' latest row before it."""
        n_rows = len(rows.table)
        places, order = np.arange(len(series)), np.lexsort([periods, series])
        given = pd.Series(places).where(places < n_rows)
        earlier = given.iloc[order].ffill().sort_index().to_numpy(int)
        table, new = rows.table.iloc[earlier].reset_index(drop=True), places >= n_rows
        if not new.any():
            return table
        beside = given.groupby(periods).transform("first")
        alone, beside = beside.isna().to_numpy(), beside.fillna(pd.Series(earlier))
        for name in rows.among(self.shared):
            table[name] = rows.table[name].array.take(np.where(new, beside, places).astype(int))
        for name in set(rows.among([*rows.rules.past, *self.shared])) - set(_carried(rows)):
            table[name] = table[name].mask(alone if name in self.shared else new)
        distinct, which = np.unique(periods[new], return_inverse=True)
        times = self.clock.times(self.column, distinct).iloc[which]
        table[rows.time] = _joined(rows.times, times)
        table[rows.target] = table[rows.target].mask(new, 0.0)
        return table


def _carried(rows: LongRows) -> list[str]:
    """The columns that keep a series' latest value, by the user's word or as a row needs one."""
    return rows.among([*rows.rules.ahead, *(getattr(rows.rules, role) for role in ROLES)])


def _names_rows(rows: LongRows, name: str, shared: bool) -> bool:
    """Such as an order's number, or a note."""
    cells = rows.table[name]
    if rows.holds_numbers(name):
        return not shared and Number.is_identifier(rows.reader.numbers(cells), False)
    return bool(rows.reader.text(cells).nunique() > max(len(cells) / 2, 20))


def _joined(given: pd.Series, new: pd.Series) -> pd.Series:
    typed = new.astype(given.dtype) if Date.has_type(given) else new
    return pd.concat([given, typed], ignore_index=True)
