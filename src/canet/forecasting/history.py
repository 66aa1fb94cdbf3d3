"""Each series' recent values, from which its next periods are forecast."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from canet import limits
from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Boolean, Category, Date, Quantity
from canet.data.tables.names import find_column
from canet.data.tables.novelty import Novelty
from canet.errors import CaNetError, setting
from canet.forecasting.calendar.clock import Clock
from canet.forecasting.ended import have_ended
from canet.forecasting.inputs import LEAST_PERIODS, Forecasts, forecasts
from canet.forecasting.labels import Labels, series_numbers
from canet.forecasting.lags import Cycles
from canet.forecasting.past import past_labels, past_values
from canet.forecasting.planned import refuse_blanks, seldom_blank
from canet.forecasting.pretrained import Pretrained
from canet.forecasting.readers import LagReader, SmoothingReader
from canet.forecasting.shaping.unsummed import refuse_within_periods, unsummed
from canet.forecasting.wild import bounded
from canet.saving.format import record


class Places(NamedTuple):
    """Where some rows stand."""

    series: np.ndarray  # each one's number, which for a new series is past the known ones
    periods: np.ndarray
    labels: list[list[Any]]  # of the new series, in ``History.columns``


class Known(NamedTuple):
    """What the history holds when each of some rows is forecast."""

    origins: np.ndarray
    counts: np.ndarray  # of the series' outcomes
    end: np.ndarray | int  # the last period of any series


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
    past_labels: dict[str, Category | Boolean] = field(default_factory=dict)
    # The columns known ahead that were seldom blank, each with its share of blanks.
    planned: dict[str, float] = field(default_factory=dict)
    # The series, the period and the given value of each wild outcome that ``values`` has bounded.
    doubted: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    pretrained: Pretrained | None = None
    reader: LagReader = field(default_factory=LagReader)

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
        series = series_numbers(table, keys, encoder.reader(table.columns))
        others = [c.name for c in encoder.columns if c.name != time]
        fixed = [n for n in others if (table[n].groupby(series).nunique(dropna=False) == 1).all()]
        labels = past_labels(table, encoder)
        layers = 1 + len(past_values(table[:1], encoder, past, labels))
        empty = np.empty((layers, 0, 0)), np.empty(0, int)
        start = cls(
            time, clock, rules.horizon, season, long, keys + fixed, len(keys), past, [], *empty
        )
        planned = seldom_blank(table, encoder, [name for name in others if name not in fixed])
        found = replace(start, past_labels=labels, planned=planned).extended(table, y, encoder)
        reader = SmoothingReader.fit(clock, column, found.values[0], found.end, rules.holidays)
        return replace(found, reader=reader)

    @property
    def cycles(self) -> Cycles:
        return Cycles(self.horizon, self.season, self.long)

    @property
    def end(self) -> int:
        return int(self.ends.max())

    @property
    def series_labels(self) -> Labels:
        return Labels(self.columns, self.n_keys, self.labels)

    def period_column(self, encoder: Encoder) -> Quantity:
        column = encoder.column(self.time)
        assert isinstance(column, Quantity)
        return column

    def times(self, periods: np.ndarray, encoder: Encoder) -> pd.Series:
        return self.clock.times(self.period_column(encoder), periods)

    def places(self, table: pd.DataFrame, encoder: Encoder) -> Places:
        series = self.series_labels.numbers(table, encoder.reader(table.columns))
        column, times = self.period_column(encoder), encoder.values(table, self.time)
        if encoder.rules.every and isinstance(column, Date):
            refuse_within_periods(column, times, encoder.rules.every)
        new = self.series_labels.of_new(table, series)
        return Places(series, self.clock.periods(column, times), new)

    @property
    def keys(self) -> list[str]:
        return self.columns[: self.n_keys]

    def describe_place(self, places: Places, row: int, encoder: Encoder) -> str:
        cells = [*self.labels, *places.labels][places.series[row]]
        named = [f"{name}={cell}" for name, cell in zip(self.keys, cells, strict=False)]
        time = self.times(places.periods[[row]], encoder).iloc[0]
        return ", ".join([*named, f"{self.time}={self.period_column(encoder).spell(time)}"])

    def refuse_repeats(self, places: Places, encoder: Encoder) -> None:
        again = pd.DataFrame({"series": places.series, "period": places.periods}).duplicated()
        if again.any():
            place = self.describe_place(places, int(again.argmax()), encoder)
            if encoder.rules.every:
                raise unsummed(f"there are two rows for {place}", encoder.rules.every)
            raise CaNetError(
                f"there are two rows for {place}; name every column that tells series apart in "
                f"{setting('data.series')}, or sum such rows by period with {setting('data.every')}"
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
        past = past_values(table, encoder, self.past, self.past_labels)
        values[:, series, length - 1 - lags] = [y, *past]
        given = pd.MultiIndex.from_arrays([series, periods])
        mended = pd.MultiIndex.from_arrays(self.doubted.T[:2].astype(int)).isin(given)
        labels, doubted = self.labels + labels, self.doubted[~mended]
        return replace(self, labels=labels, values=values, ends=ends, doubted=doubted)

    def after(self, table: pd.DataFrame, y: np.ndarray, encoder: Encoder) -> "History":
        """With new outcomes. A wild one is bounded until it is corrected, or borne out."""
        new, given = self.extended(table, y, encoder), self.places(table, encoder)
        series, periods = np.hstack([new.doubted.T[:2].astype(int), given[:2]])
        outcomes, y = new.values[0], np.append(new.doubted[:, 2], y)
        places = outcomes.shape[1] - 1 + periods - new.ends[series]
        series, periods, places, y = (each[places >= 0] for each in (series, periods, places, y))
        unchecked = np.zeros(outcomes.shape, bool)
        outcomes[series, places], unchecked[series, places] = y, True
        for own in np.unique(series):
            outcomes[own] = bounded(outcomes[own], unchecked[own])
        doubted = np.column_stack([series, periods, y])[outcomes[series, places] != y]
        return replace(new, doubted=doubted).trimmed()

    @property
    def kept_periods(self) -> int:
        return max(self.cycles.reach, self.pretrained.context if self.pretrained else 0)

    def trimmed(self) -> Self:
        return replace(self, values=self.values[..., -self.kept_periods :].copy())

    def emptied(self) -> Self:
        values, ends, doubted = self.values[:, :0, :0], self.ends[:0], self.doubted[:0]
        return replace(self, labels=[], values=values, ends=ends, doubted=doubted)

    def at(self, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
        """``(1 + past columns, ...)``: the values, and NaN where there are none."""
        series, last = np.broadcast_to(series, periods.shape), len(self.ends) - 1
        places = self.values.shape[2] - 1 + periods - self.ends[series.clip(max=last)]
        known = (series <= last) & (places >= 0) & (places < self.values.shape[2])
        return np.where(known, self.values[:, series * known, places * known], np.nan)

    def known(self, series: np.ndarray, periods: np.ndarray) -> Known:
        at, counts = series.clip(max=len(self.ends)), (~np.isnan(self.values[0])).sum(1)
        return Known(np.append(self.ends, self.end)[at], np.append(counts, 0)[at], self.end)

    def windows(self, periods: np.ndarray) -> list[np.ndarray]:
        """The rows of each horizon after the end."""
        numbers = (periods - self.end - 1).clip(0) // self.horizon
        return [np.flatnonzero(numbers == number) for number in np.unique(numbers)]

    def in_turn(self, periods: np.ndarray) -> Iterator[tuple[np.ndarray, "History"]]:
        """Rows, with the history that they are forecast from."""
        yield np.arange(len(periods)), self

    @property
    def at_start(self) -> "History":
        """Before any rows that it replays."""
        return self

    def read(self, table: pd.DataFrame, encoder: Encoder, novelty: Novelty) -> Forecasts:
        """For new rows, each from its series' latest history."""
        series, periods, _ = places = self.places(table, encoder)
        origins, counts, end = self.known(series, periods)
        for wrong, why in (
            (periods <= origins, "is not after the history's end; forecasts are for later periods"),
            (
                periods > end + self.horizon,
                f"is more than {self.horizon} periods past the history's end; add the outcomes "
                f"since then with task=update, or fit with a longer {setting('data.horizon')}",
            ),
        ):
            if wrong.any():
                row = self.describe_place(places, int(wrong.argmax()), encoder)
                raise CaNetError(f"the row for {row} {why}")
        refuse_blanks(table, encoder, self.planned)
        young = dict.fromkeys(self.keys or [self.time], counts < LEAST_PERIODS)
        novelty.add(Novelty.count(0, {"young": young}))
        if not len(table):
            return self.no_forecasts()
        return forecasts(self, series, origins, periods, labels=self.labels + places.labels)

    def no_forecasts(self) -> Forecasts:
        """For no rows, but with every input. Only a forecast shows how many those are."""
        one = forecasts(self, *np.array([[0], [self.end], [self.end + 1]]))
        return Forecasts(one.inputs[:0], one.frame[:0])

    @property
    def ended(self) -> np.ndarray:
        """A mask of the series."""
        return have_ended(self.values[0], self.ends)

    def name_of(self, series: int | np.integer) -> str:
        return ", ".join(map(str, self.labels[series][: self.n_keys]))

    def future_rows(self, encoder: Encoder, chosen: np.ndarray | None = None) -> pd.DataFrame:
        """The same periods for each of the chosen series, by default all that have not ended."""
        chosen = np.flatnonzero(~self.ended) if chosen is None else chosen
        series, step = chosen.repeat(self.horizon), np.tile(np.arange(self.horizon), len(chosen))
        rows = pd.DataFrame(self.labels, columns=self.columns).iloc[series].reset_index(drop=True)
        rows[self.time] = self.times(self.end + step + 1, encoder)
        return rows[[name for name in encoder.names if name in rows]]
