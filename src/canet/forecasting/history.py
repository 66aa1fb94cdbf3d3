"""Each series' recent values, from which its next periods are forecast."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from canet import limits
from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Category, Quantity
from canet.data.tables.kinds.category import factorize
from canet.data.tables.novelty import Novelty
from canet.data.tables.rules import find_column, match_column
from canet.errors import CaNetError, setting
from canet.forecasting.calendar.clock import Clock
from canet.forecasting.inputs import Forecasts, Reader, forecasts
from canet.forecasting.lags import Cycles
from canet.forecasting.pretrained import Pretrained
from canet.saving.format import record


class Places(NamedTuple):
    """Where some rows stand."""

    series: np.ndarray  # each one's number, which for a new series is past the known ones
    periods: np.ndarray
    labels: list[list[Any]]  # of the new series, in ``History.columns``


@record("history")
@dataclass(frozen=True)
class History:
    """A forecast's origin is its series' last period that has an outcome."""

    time: str
    clock: Clock
    horizon: int
    season: int
    long: int
    columns: list[str]  # those that name a series, and then those that never vary within one
    n_keys: int  # how many of them name it
    past: list[str]
    labels: list[list[Any]]  # for each series, its cells in ``columns``
    # (1 + past columns, series, periods): the outcomes first, and NaN where a period is missing.
    values: np.ndarray
    ends: np.ndarray  # the period of each series' last place in ``values``
    pretrained: Pretrained | None = None
    readers: list[Reader] = field(default_factory=list)  # of further inputs

    @classmethod
    def fit(cls, table: pd.DataFrame, y: np.ndarray, encoder: Encoder) -> Self:
        """With the whole table. ``trimmed`` then keeps what new forecasts need."""
        rules = encoder.rules
        time, keys = rules.roles(table)["time"], [find_column(n, table) for n in rules.series]
        past, column = [find_column(n, table) for n in rules.past], encoder.column(time)
        assert rules.horizon and isinstance(column, Quantity)
        clock = Clock.fit(column, encoder.values(table, time), rules.holidays)
        season, long = clock.cycles
        season, long = rules.season or season, long * (long > (rules.season or season))
        series = _series_numbers(table, keys, [], encoder)[0]
        others = [c.name for c in encoder.columns if c.name != time]
        fixed = [n for n in others if (table[n].groupby(series).nunique(dropna=False) == 1).all()]
        empty = np.empty((1 + len(past), 0, 0)), np.empty(0, int)
        start = cls(
            time, clock, rules.horizon, season, long, keys + fixed, len(keys), past, [], *empty
        )
        return start.extended(table, y, encoder)

    @property
    def cycles(self) -> Cycles:
        return Cycles(self.horizon, self.season, self.long)

    @property
    def end(self) -> int:
        return int(self.ends.max())

    def places(self, table: pd.DataFrame, encoder: Encoder) -> Places:
        keys = [find_column(name, table) for name in self.keys]
        series, first = _series_numbers(table, keys, self.labels, encoder)
        found = [match_column(name, table) for name in self.columns]
        cells = [
            table[name].iloc[first].tolist() if name else [None] * len(first) for name in found
        ]
        labels = [[_plain(each[at]) for each in cells] for at in range(len(first))]
        column = encoder.column(self.time)
        assert isinstance(column, Quantity)
        return Places(series, self.clock.periods(column, encoder.values(table, self.time)), labels)

    @property
    def keys(self) -> list[str]:
        return self.columns[: self.n_keys]

    def describe_place(self, places: Places, row: int, encoder: Encoder) -> str:
        column = encoder.column(self.time)
        assert isinstance(column, Quantity)
        cells = [*self.labels, *places.labels][places.series[row]]
        named = [f"{name}={cell}" for name, cell in zip(self.keys, cells, strict=False)]
        time = self.clock.times(column, places.periods[[row]]).iloc[0]
        return ", ".join([*named, f"{self.time}={column.spell(time)}"])

    def refuse_repeats(self, places: Places, encoder: Encoder) -> None:
        again = pd.DataFrame({"series": places.series, "period": places.periods}).duplicated()
        if again.any():
            place = self.describe_place(places, int(again.argmax()), encoder)
            raise CaNetError(
                f"there are two rows for {place}; name every column that tells series apart in "
                f"{setting('data.series')}, or sum such rows"
            )

    def extended(self, table: pd.DataFrame, y: np.ndarray, encoder: Encoder) -> Self:
        """With these outcomes, which replace any that it has for the same periods."""
        series, periods, labels = places = self.places(table, encoder)
        self.refuse_repeats(places, encoder)
        known, kept = self.values.shape[1:]
        ends = np.append(self.ends, np.full(len(labels), periods.min()))
        np.maximum.at(ends, series, periods)
        moved, lags = ends[:known] - self.ends, ends[series] - periods
        length = max(kept + moved.max(initial=0), lags.max() + 1)
        if len(self.values) * len(ends) * length > limits.MAX_CELLS:
            raise CaNetError(
                f"{len(ends):,} series of {length:,} periods exceed the limit of "
                f"{limits.MAX_CELLS:,} cells; leave out early periods, or check {self.time!r}"
            )
        values = np.full((len(self.values), len(ends), length), np.nan)
        old = (length - kept - moved)[:, None] + np.arange(kept)
        values[:, np.arange(known)[:, None], old] = self.values
        reader, found = encoder.reader(table.columns), (match_column(n, table) for n in self.past)
        past = (reader.numbers(table[name]) if name else np.full(len(y), np.nan) for name in found)
        values[:, series, length - 1 - lags] = [y, *past]
        return replace(self, labels=self.labels + labels, values=values, ends=ends)

    def trimmed(self) -> Self:
        reach = max(self.cycles.reach, self.pretrained.context if self.pretrained else 0)
        return replace(self, values=self.values[..., -reach:].copy())

    def at(self, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
        """``(1 + past columns, ...)``: the values, and NaN where there are none."""
        series, last = np.broadcast_to(series, periods.shape), len(self.ends) - 1
        places = self.values.shape[2] - 1 + periods - self.ends[series.clip(max=last)]
        known = (series <= last) & (places >= 0) & (places < self.values.shape[2])
        return np.where(known, self.values[:, series * known, places * known], np.nan)

    @property
    def least_periods(self) -> int:
        """A series with fewer is new."""
        return 6

    def origins(self, series: np.ndarray) -> np.ndarray:
        return np.append(self.ends, self.end)[series.clip(max=len(self.ends))]

    def read(self, table: pd.DataFrame, encoder: Encoder, novelty: Novelty) -> Forecasts:
        """For new rows, each from its series' latest history."""
        series, periods, _ = places = self.places(table, encoder)
        origins = self.origins(series)
        for wrong, why in (
            (periods <= origins, "is not after the history's end; forecasts are for later periods"),
            (
                periods > self.end + self.horizon,
                f"is more than {self.horizon} periods past the history's end; add the outcomes "
                f"since then with task=update, or fit with a longer {setting('data.horizon')}",
            ),
        ):
            if wrong.any():
                row = self.describe_place(places, int(wrong.argmax()), encoder)
                raise CaNetError(f"the row for {row} {why}")
        counts = np.append((~np.isnan(self.values[0])).sum(1), 0)[series.clip(max=len(self.ends))]
        young = dict.fromkeys(self.keys or [self.time], counts < self.least_periods)
        novelty.add(Novelty.count(0, {"young": young}))
        if not len(table):
            one = forecasts(self, *np.array([[0], [self.end], [self.end + 1]]))
            return Forecasts(one.inputs[:0], one.frame[:0])
        return forecasts(self, series, origins, periods)

    def future_rows(self, encoder: Encoder) -> pd.DataFrame:
        series, step = np.divmod(np.arange(len(self.ends) * self.horizon), self.horizon)
        rows = pd.DataFrame(self.labels, columns=self.columns).iloc[series].reset_index(drop=True)
        column = encoder.column(self.time)
        assert isinstance(column, Quantity)
        rows[self.time] = self.clock.times(column, self.ends[series] + step + 1)
        return rows[[name for name in encoder.names if name in rows]]


def _series_numbers(
    table: pd.DataFrame, keys: list[str], known: list[list[Any]], encoder: Encoder
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's series, and the first row of each that is not among the ``known`` labels."""
    reader, codes = encoder.reader(table.columns), [np.zeros(len(known) + len(table), int)]
    for place, name in enumerate(keys):
        cells = pd.Series([labels[place] for labels in known], dtype=object, name=name)
        (old, old_labels), (new, labels) = (
            factorize(Category.parse(each, reader)) for each in (cells, table[name])
        )
        merged = pd.factorize(np.array([*old_labels, *labels], dtype=object))[0]
        codes.append(merged[np.append(old, new + len(old_labels))])
    numbers = pd.DataFrame(dict(enumerate(codes)))
    series = numbers.groupby(list(numbers), sort=False).ngroup().to_numpy()[len(known) :]
    found, first = np.unique(series, return_index=True)
    return series, first[found >= len(known)]


def _plain(cell: Any) -> Any:
    """As JSON can hold it."""
    return None if pd.isna(cell) else cell if isinstance(cell, str | int | float) else str(cell)
