"""The step that every table with outcomes passes, before a fit and before an update."""

import warnings
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from canet.data.tables.cells import CellReader
from canet.data.tables.conventions import Notation
from canet.data.tables.kinds import Date, Number, Quantity, Time
from canet.data.tables.markers import find_markers, refuse_markers
from canet.data.tables.names import find_column, match_column
from canet.data.tables.rules import ColumnRules
from canet.data.tables.shaped import Shaped, Target
from canet.errors import CaNetError, CaNetWarning, listed, setting
from canet.forecasting.calendar.clock import Clock
from canet.forecasting.shaping import wide
from canet.forecasting.shaping.rows import LongRows
from canet.forecasting.shaping.siblings import refuse_siblings
from canet.forecasting.shaping.spans import period_numbers, period_starts
from canet.forecasting.shaping.summaries import find_summaries
from canet.forecasting.shaping.sums import Sums
from canet.forecasting.shaping.zeros import Zeros, refuse_unexplained_gaps
from canet.saving.format import record


@record("shaping")
@dataclass(frozen=True)
class Shaping:
    rules: ColumnRules  # with the columns that it adds, and the notations of the user's own table
    target: str
    names: list[str]  # of the shaped table's other columns
    by_headers: bool = False  # whether the headers were periods
    sums: Sums | None = None
    zeros: Zeros | None = None
    summaries: list[str] = field(default_factory=list)  # a wide table's totals and averages

    def later(
        self, table: pd.DataFrame, target: str | None, given: ColumnRules, semicolons: bool = False
    ) -> Shaped:
        """New rows, as wide as the training table or else long. ``given`` says how to read them."""
        own = self.rules
        rules = replace(
            own,
            # Sums look for stray times by period. A night parts a batch's receipts as widely.
            horizon=None if self.sums else own.horizon,
            missing=own.missing + given.missing,
            real=own.real + given.real,
            **{key: getattr(given, key) for key in ("decimal", "dayfirst", "yearfirst")},
            earliest_year=given.earliest_year or own.earliest_year,
        )
        reader = CellReader(rules, semicolons, own.notations)
        summaries = {match_column(name, table) for name in self.summaries} - {target}
        table = table.drop(columns=[name for name in table if name in summaries])
        known = {match_column(name, table): name for name in self.names}
        table = table.rename(columns={k: v for k, v in known.items() if k and k != target})
        if own.target and own.series[-1] not in table:
            table = wide.from_series_columns(table, self.target, reader)
        elif self.by_headers and own.time not in table:
            if (periods := wide.period_headers(table, reader, known=True)) is None:
                raise CaNetError(f"no header is a period, and there is no column {own.time!r}")
            table = wide.from_period_columns(table, periods, self.target, reader)
        else:
            table = table.rename(columns={find_column(target or self.target, table): self.target})
        rows = _parsed(table, self.target, reader)
        shaping, rows = self._applied(rows)
        return shaping._result(rows)

    def _applied(self, rows: LongRows) -> tuple[Self, LongRows]:
        new, lost, waiting = self, np.empty(0, "datetime64[us]"), False
        if self.sums:
            sums, rows, lost, waiting = self.sums.summed(rows)
            new = replace(new, sums=sums)
        if (rows.rules.absent or ("zero" if self.sums else "unknown")) == "zero":
            zeros = self.zeros or Zeros.fit(rows, *_clock(rows))
            zeros, rows = zeros.filled(rows, waiting, bool(self.sums))
            new = replace(new, zeros=zeros)
        if self.sums:
            partial = rows.times.isin(lost) | (waiting & (rows.times == rows.times.max()))
            rows = rows.with_table(rows.table[~partial])
        return new, rows

    def _result(self, rows: LongRows) -> Shaped:
        for message in rows.reader.messages():
            warnings.warn(message, CaNetWarning, stacklevel=2)
        table, rules = rows.table[~np.isnan(rows.y)].reset_index(drop=True), self.rules
        notations = dict(rules.notations)
        if self.sums:  # Periods are of the local clock, and are written as plain dates.
            kept = notations.get(rows.time, {}).items()
            notations[rows.time] = {k: v for k, v in kept if k not in ("format", "zoned")}
        # A column that a rule names has to be there.
        named = [*rules.drop, *rules.numbers, *rules.categories, *rules.dates, *rules.texts]
        absent = [*self._left_out, *self._unfilled, *self.summaries]
        blank = (match_column(name, absent) for name in named)
        table = table.assign(**dict.fromkeys(filter(None, blank), np.nan))
        return Shaped(table, self.target, replace(rules, notations=notations), self)

    @property
    def _left_out(self) -> list[str]:
        return [name for part in (self.sums, self.zeros) if part for name in part.left_out]

    @property
    def _unfilled(self) -> list[str]:
        return self.zeros.unfilled if self.zeros else []

    def waiting(self) -> list[str]:
        """A sentence, if the last period has rows to come."""
        return self.sums.waiting() if self.sums else []

    def describe(self) -> list[str]:
        lines = ["The headers are read as periods."] if self.by_headers else []
        if names := self.rules.target:
            lines.append(
                f"Each of {listed(names, 8)} is a series, named in {self.rules.series[-1]!r}."
            )
        if self.sums:
            lines += [f"Rows are summed by {self.rules.every} (data.every).", *self.waiting()]
        if self.zeros:
            lines.append("From a series' first row on, a period with no row is zero (data.absent).")
        if self._left_out:
            lines.append(
                f"Columns that describe single rows are left out: {listed(self._left_out, 8)}. "
                "Name one in data.past or data.ahead to use it."
            )
        if self._unfilled:
            lines.append(
                "Columns whose values are unknown in periods with no row are left out: "
                f"{listed(self._unfilled, 8)}. Name one in data.ahead if it keeps its value until "
                "the series' next row, or else in data.past."
            )
        if self.summaries:
            lines.append(
                f"Sums and means of the outcomes are left out: {listed(self.summaries, 8)}. "
                "Name one in data.ahead if it is neither."
            )
        return lines


def shape(table: pd.DataFrame, target: Target, reader: CellReader) -> Shaped | None:
    """A training table as one row for each series and period, or None if it needs no change."""
    rules = reader.rules
    if isinstance(target, list):
        rules = ColumnRules.parse(asdict(rules) | {"target": target})
    if not rules.horizon:
        return None
    headers, summaries = None, []
    if isinstance(target, list):
        target = wide.free_name(wide.VALUE, table)
        reader = CellReader(wide.with_series_column(rules, table), reader.semicolons)
        summaries = find_summaries(table, [find_column(n, table) for n in rules.target], reader)
        table = wide.from_series_columns(table.drop(columns=summaries), target, reader)
    elif not any(match_column(name, table) for name in (target, rules.time) if name):
        time = rules.time or wide.free_name(wide.PERIOD, table)
        reader = CellReader(replace(rules, time=time), reader.semicolons)
        if (headers := wide.period_headers(table, reader, known=False)) is None:
            return None
        target = target or wide.free_name(wide.VALUE, table)
        summaries = find_summaries(table, headers.index, reader)
        table = wide.from_period_columns(table.drop(columns=summaries), headers, target, reader)
    elif not (target and (target := match_column(target, table))):
        return None
    else:
        reader = CellReader(replace(rules, target=[]), reader.semicolons)
    reader.rules.forced_kinds(table)
    if reader.rules.roles(table)["time"] == target or not _may_be_numbers(table[target], reader):
        return None  # The fit refuses these.

    rows, rules = _parsed(table, target, reader), reader.rules
    sums = Sums.fit(rows) if rules.every else None
    shaping, rows = Shaping(rules, target, [], headers is not None, sums)._applied(rows)
    if rows.times.nunique() > 1:
        column, clock = _clock(rows)
        periods = clock.periods(column, rows.times)
        if not (rules.absent or sums):
            refuse_unexplained_gaps(rows, column, clock, periods)
        refuse_siblings(rows, periods, clock.cycles[0])
    elif sums:
        raise CaNetError(
            f"the rows cover fewer than two whole periods of a {rules.every}; choose shorter ones "
            f"in {setting('data.every')}"
        )
    if not (rules.target or headers is not None or sums or shaping.zeros):
        return None
    notations: dict[str, Notation] = {name: reader.notation(name) for name in table}
    rules = replace(rules, notations=notations | rules.notations)
    names = [name for name in table if name != target]
    return replace(shaping, rules=rules, names=names, summaries=summaries)._result(rows)


def _may_be_numbers(cells: pd.Series, reader: CellReader) -> bool:
    return reader.rules.names_a_number(str(cells.name)) or reader.kind(cells) == Number.kind


def _parsed(table: pd.DataFrame, target: str, reader: CellReader) -> LongRows:
    """Rows after the last outcome, such as plans, say nothing of what was sold."""
    rows = LongRows.parse(table, find_column(str(reader.rules.time), table), target, reader)
    if (blank := np.isnan(rows.y)).all():
        raise CaNetError(f"{target!r} is blank in every row; add the outcomes")
    # A sum would hide a marker. A pile of large rows is more likely to be of whole boxes.
    if reader.rules.every and min(find_markers(rows.y, reader.rules), default=0) < -1:
        refuse_markers(rows.y, reader.rules)
    if not blank.any():
        return rows
    order = _column(rows).numbers(rows.times)[0]
    return rows.with_table(rows.table[order <= order[~blank].max()])


def _column(rows: LongRows) -> Quantity:
    times = rows.times.drop_duplicates()
    kind = next((kind for kind in (Time, Number) if kind.has_type(times)), Date)
    return kind.learn(times, {"zoned": kind is Date and times.iloc[0].tzinfo is not None})


def _clock(rows: LongRows) -> tuple[Quantity, Clock]:
    """Few rows may not show the calendar. If they are sums, every period is then kept."""
    column, times, every = _column(rows), rows.times.drop_duplicates(), rows.rules.every
    if not every:
        return column, Clock.fit(column, times, rows.rules.holidays)
    if every in ("hour", "day") and len(times) > 1:
        with suppress(CaNetError):
            return column, Clock.fit(column, times, rows.rules.holidays)
    first = period_numbers(times.to_numpy(), every).min()
    return column, Clock.fit(column, pd.Series(period_starts(first + np.arange(30), every)))
