"""Columns that look like further series beside the target, and would pass for known ahead."""

import numpy as np
import pandas as pd
from scipy.stats import f_oneway

from canet.errors import CaNetError, listed, setting
from canet.forecasting.shaping.rows import LongRows

_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 24, 2_000, 200


def refuse_siblings(rows: LongRows, periods: np.ndarray, season: int) -> None:
    """One such column may be anything, unless it keeps the target's week, as no weather does."""
    rules, series = rows.rules, rows.series()
    settled = rows.among([*rules.past, *rules.ahead, rules.weight, rules.forecast])
    own = np.flatnonzero((series == np.bincount(series).argmax()) & ~np.isnan(rows.y))
    own = own[np.argsort(periods[own], kind="stable")][-_MOST_ROWS:]
    if len(own) < _FEWEST_ROWS:
        return
    some, y, days = rows.with_table(rows.table.iloc[own]), rows.y[own], periods[own] % season
    names = [name for name in rows.others if name not in settled][:_MOST_COLUMNS]
    week = _week(y, days) if 5 <= season <= 7 else None
    alike = {}
    for name in filter(some.holds_numbers, names):
        values = rows.reader.numbers(some.table[name]).to_numpy(float)
        if _alike(values, y) and (week is None or _same_week(_week(values, days), week)):
            alike[name] = values
    if not (found := _peers(pd.DataFrame(alike), y) if alike and week is None else list(alike)):
        return
    them = "them" if len(found) > 1 else "it"
    everything = [*(rules.target or [rows.target]), *found]
    raise CaNetError(
        f"{listed(found, 4)} may be further series, but would count as known ahead; set "
        f"{setting('data.target', everything)} to forecast each, or name {them} in "
        f"{setting('data.past')} or {setting('data.drop')}, or in {setting('data.ahead')} if you "
        f"will know {them} for the coming periods"
    )


def _alike(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether both are amounts of one kind, which move about as much from period to period."""
    values = values[~np.isnan(values)]
    if len(values) < _FEWEST_ROWS or min(values.min(), y.min()) < 0:
        return False
    if (values % 1 == 0).all() != (y % 1 == 0).all() or not (values.std() and y.std()):
        return False
    # A price or a plan takes a few values, or keeps one for a while.
    if len(np.unique(values)) < 6 or np.mean(np.diff(values) == 0) > np.mean(np.diff(y) == 0) + 0.3:
        return False
    noise = np.diff(values).std() / np.diff(y).std() if np.diff(y).std() else 0
    size, spread = values.mean() / y.mean(), values.std() / y.std()
    # Noise grows with the root of a count's size, and in proportion to that of other amounts.
    low, high = sorted([size**0.5, size])
    return bool(low / 1.5 < noise < high * 1.5 and 1 / 1.5 < noise / spread < 1.5)


def _peers(columns: pd.DataFrame, y: np.ndarray) -> list[str]:
    """Series move together, or are counts that go their own ways. Causes move only the target."""
    target, chance = pd.Series(y), 3 / len(y) ** 0.5
    related = columns.corrwith(target) > chance
    together = (columns.corr().loc[:, related] > chance).sum(axis=1) > 1
    apart = (columns.diff().corrwith(target.diff()).abs() < 1.3 * chance) & (y % 1 == 0).all()
    found = list(columns.columns[(related & together) | apart])
    return found if len(found) > 1 else []


def _week(values: np.ndarray, days: np.ndarray) -> pd.Series | None:
    """The mean change into each day of the week, if the days differ beyond doubt."""
    changes = pd.Series(values).diff().dropna()
    by_day = changes.groupby(days[changes.index])
    if by_day.ngroups < 2 or by_day.size().min() < 2 or not by_day.std().any():
        return None
    return by_day.mean() if f_oneway(*(own for _, own in by_day)).pvalue < 1e-5 else None


def _same_week(own: pd.Series | None, other: pd.Series) -> bool:
    return own is not None and own.corr(other) > 0.7
