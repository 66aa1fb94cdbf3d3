"""Whether a table is made of series, judged by its values alone."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from canet.data.sampling import sample_rows
from canet.data.tables.cells import CellReader
from canet.data.tables.days import LIKELY_YEARS
from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Category, Date, Number
from canet.data.tables.names import match_column
from canet.errors import CaNetError
from canet.forecasting.calendar.clock import Clock

_MOST_ROWS, _MOST_CELLS, _MOST_COLUMNS = 100_000, 1_000_000, 60
_MOST_TIMES, _MOST_KEYS = 4, 4
_FEWEST_PERIODS = 12  # of a series, on average
_FEWEST_COUNTED = 24  # periods, if they are plain numbers, as doses and ages are too
# Of the periods in a series' span. A random test share has been taken out of them.
_LEAST_FILLED = 0.5
_LEAST_MEMORY = 0.3  # the correlation of an outcome with an earlier one


class Layout(NamedTuple):
    """One row for each series and period. In a large table, only of the latest periods."""

    time: str
    keys: list[str]
    season: int
    rows: np.ndarray  # their places in the table
    series: np.ndarray
    periods: np.ndarray

    def earlier(self, lags: np.ndarray, at: np.ndarray) -> np.ndarray:
        """``(at, lags)``: the table's row so many periods before each of ``rows[at]``, or -1."""
        places = self.series * (np.ptp(self.periods) + lags.max() + 1) + self.periods
        found = pd.Index(places).get_indexer((places[at, None] - lags).ravel())
        return np.append(self.rows, -1)[found].reshape(len(at), len(lags))


def find_layout(table: pd.DataFrame, y: np.ndarray, encoder: Encoder) -> Layout | None:
    """The time and the series, if an outcome's own past says something of it."""
    times, best, most = list(_times(table, encoder)), None, 0.0
    for name, periods, season, dated in sorted(times, key=lambda time: not time[3])[:_MOST_TIMES]:
        rows = _latest(periods, table.shape[1])
        if not (found := _keys(table.iloc[rows], name, periods[rows], encoder)):
            continue
        layout = Layout(name, found[0], season, rows, found[1], periods[rows])
        # A lone counter is as likely to number the rows of a sorted table.
        if not (dated or layout.keys):
            continue
        memory = _memory(layout, y, pooled=dated)
        if encoder.rules.horizon or (dated and memory):
            return layout
        if memory > most:
            best, most = layout, memory
    return best


def _times(table: pd.DataFrame, encoder: Encoder) -> Iterator[tuple[str, np.ndarray, int, bool]]:
    """For each regular clock: its name, periods and season, and whether it surely tells time."""
    declared = encoder.rules.roles(table).get("time")
    for name in [declared] if declared else _free_columns(table, encoder, dropped=True):
        cells = table[name]
        if pd.api.types.is_float_dtype(cells) and not declared and (cells[:50] % 1 != 0).any():
            continue
        codes, distinct = pd.factorize(cells)
        if codes.min() < 0 or len(distinct) < _FEWEST_PERIODS:
            continue
        values = pd.Series(distinct, name=name)
        # Small numbers spell no period, and asking the reader costs too much in a wide table.
        if not declared and Number.has_type(values) and values.abs().max() < 10_000:
            years, gaps = bool(values.between(*LIKELY_YEARS).all()), np.diff(np.sort(values))
            counts = (gaps % 1 == 0).all() and np.median(gaps) == 1
            if counts and (years or len(values) >= _FEWEST_COUNTED):
                yield name, (values - values.min()).to_numpy(int)[codes], 1, years
            continue
        try:
            reader = CellReader(replace(encoder.rules, time=name))
            kind = encoder.column(name).kind if declared else reader.kind(values[:200])
            if kind not in (Date.kind, Number.kind):
                continue
            values = reader.parse(values.to_frame(), {name: kind})[name]
            column = (Date if kind == Date.kind else Number).learn(values, {})
            clock = Clock.fit(column, values, encoder.rules.holidays)
            periods = clock.periods(column, values)
        except CaNetError:
            continue
        dated = bool(declared) or kind == Date.kind
        if dated or (clock.step == 1 and len(values) >= _FEWEST_COUNTED):
            yield name, periods[codes], clock.cycles[0], dated


def _free_columns(table: pd.DataFrame, encoder: Encoder, dropped: bool = False) -> list[str]:
    """Those with no role, the dates and the labels first."""
    rules, read = encoder.rules, {column.name: column for column in encoder.columns}
    taken = {*rules.roles(table).values(), *(match_column(name, table) for name in rules.drop)}
    names = [name for name in table if name not in taken and (dropped or name in read)]
    return sorted(names, key=lambda name: isinstance(read.get(name), Number))[:_MOST_COLUMNS]


def _latest(periods: np.ndarray, n_columns: int) -> np.ndarray:
    most = min(_MOST_ROWS, _MOST_CELLS // min(n_columns, _MOST_COLUMNS))
    start = np.partition(periods, -most)[-most] if len(periods) > most else periods.min()
    return np.flatnonzero(periods >= min(start, periods.max() - 2 * _FEWEST_PERIODS))


def _keys(
    table: pd.DataFrame, time: str, periods: np.ndarray, encoder: Encoder
) -> tuple[list[str], np.ndarray] | None:
    """The columns that leave one row for each series and period, and each row's series.

    Each round takes the column that tells most rows apart and still leaves series with few gaps.
    """
    series, periods = np.zeros(len(table), int), periods - periods.min()
    if encoder.rules.horizon:
        keys = [str(match_column(name, table)) for name in encoder.rules.series]
        series = table.groupby(keys, dropna=False).ngroup().to_numpy() if keys else series
        return keys, series
    keys, (told, filled) = [], _fill(series, periods)
    labels = {} if told == len(table) else dict(_labels(table, time, encoder))
    while told < len(table) and len(keys) < _MOST_KEYS and filled >= _LEAST_FILLED:
        options = []
        for name, codes in labels.items():
            finer = pd.factorize(series * (codes.max() + 1) + codes)[0]
            if (finer.max() + 1) * _FEWEST_PERIODS <= len(table):
                count, share = _fill(finer, periods)
                if count > told and share >= _LEAST_FILLED:
                    options.append((count, share, name, finer))
        if not options:
            return None
        told, filled, name, series = max(options, key=lambda option: option[:2])
        keys.append(name)
        labels = {other: labels[other] for _, _, other, _ in options if other != name}
    if told < len(table) or filled < _LEAST_FILLED:
        return None
    return [name for name in table if name in keys], series


def _labels(table: pd.DataFrame, time: str, encoder: Encoder) -> Iterator[tuple[str, np.ndarray]]:
    """The columns that may name series. A label comes before a number, such as a shop's size."""
    numbers = {}
    for name in _free_columns(table, encoder):
        column, cells = encoder.column(name), table[name]
        if name == time or isinstance(column, Date):
            continue
        if isinstance(column, Category) or not Number.has_type(cells):
            yield name, pd.factorize(cells, use_na_sentinel=False)[0]
        elif (cells % 1 == 0).all():
            numbers[name] = cells.abs().max()
    for name in sorted(numbers, key=numbers.__getitem__):
        yield name, pd.factorize(table[name])[0]


def _fill(series: np.ndarray, periods: np.ndarray) -> tuple[int, float]:
    """How many pairs of series and period there are, and their share of the series' spans."""
    count = len(pd.unique(series * (periods.max() + 1) + periods))
    first, last = np.full(series.max() + 1, periods.max()), np.zeros(series.max() + 1, int)
    np.minimum.at(first, series, periods)
    np.maximum.at(last, series, periods)
    return count, count / (last - first + 1).sum()


def _memory(layout: Layout, y: np.ndarray, pooled: bool) -> float:
    """The correlation with the last period or season, or 0 if it is weak or may be chance.

    With ``pooled``, it also counts that series keep levels of their own.
    """
    ranks, most = pd.Series(y[layout.rows]).rank(), 0.0
    at = sample_rows(len(ranks), 20_000)
    earlier = layout.earlier(np.unique([1, layout.season]), at)
    centred = ranks - ranks.groupby(layout.series).transform("mean")
    for own in [centred, ranks] if pooled else [centred]:
        values = np.full(len(y) + 1, np.nan)
        values[layout.rows] = own
        for before in earlier.T:
            now, then = own.to_numpy()[at][before >= 0], values[before[before >= 0]]
            if len(now) >= _FEWEST_PERIODS and now.std() and then.std():
                memory = float(np.corrcoef(now, then)[0, 1])
                most = max(most, memory * (memory >= max(_LEAST_MEMORY, 4 / len(now) ** 0.5)))
    return most
