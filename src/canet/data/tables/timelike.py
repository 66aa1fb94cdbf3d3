"""Which columns may say when a row was observed, or to which series it belongs."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from canet.data.tables.days import LIKELY_YEARS
from canet.data.tables.kinds import Category, Column, Date, Number

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CALENDAR = {"year", "yr", "time", "season", "period", "quarter", "month", "fy"}
# Names that count time by themselves. Up to the number given, it is a place in a cycle.
_COUNTERS = {"quarter": 4, "month": 12, "day": 31, "week": 0, "year": 0, "yr": 0, "t": 0}
_COUNTERS |= {"time": 24, "period": 0}
# For a table's only date, which ``is_origin`` cannot judge.
_ORIGINS = {"birth", "birthdate", "birthday", "born", "dob", "built", "founded"}
# Of the rows that a series has at one time, the variance over the mean. By chance it is near 1.
_STEADY = 0.3
# Quantities of which a table may well have each value at each time.
_ORDERED = {"hour", "minute", "age", "dose", "depth", "height", "distance", "lead", "maturity"}
_ORDERED |= {"price", "cost", "discount", "rate", "percent", "pct", "amount", "quantity", "qty"}
_ORDERED |= {"temperature", "temp", "pressure", "speed", "load", "weight", "size", "length"}
_ORDERED |= {"width", "area", "volume", "duration", "term", "tenor", "level", "days", "months"}
_NAMING = {"id", "no", "nr", "number", "code", "key", "sku", "store", "shop", "site", "station"}


def time_range(column: Column) -> tuple[float, float] | None:
    """The first and last moment of training, if the column tells the time."""
    if isinstance(column, Date | Number) and (scale := column.scales[0]):
        span = scale.low, scale.high
        return span if tells_time(column.name, column.kind, *span) else None
    return None


def tells_time(name: str, kind: str, low: float, high: float) -> bool:
    """True of dates, and of numbers whose name and range are those of years or of a counter."""
    words = _words(name)
    if _ORIGINS.intersection(words):
        return False
    if kind == Date.kind or "date" in words or "timestamp" in words:
        return True
    if _CALENDAR.intersection(words) and LIKELY_YEARS[0] <= low <= high <= LIKELY_YEARS[1]:
        return True
    return len(words) == 1 and words[0] in _COUNTERS and high > _COUNTERS[words[0]]


def is_origin(days: np.ndarray, other: np.ndarray) -> bool:
    """Whether ``days`` reach back far before ``other``, as a house's building does before its sale.

    Such a date describes the person or the thing, and new rows will have old ones too.
    """
    both = ~np.isnan(days + other)
    days, other = days[both], other[both]
    return bool(both.any() and np.mean(days <= other) >= 0.95 and days.std() > 2 * other.std())


def in_days(numbers: np.ndarray, kind: str) -> np.ndarray:
    """Since 1970, of dates and of years. A mere count has no place in the calendar."""
    if kind == Date.kind:
        return numbers
    first, last = LIKELY_YEARS
    return np.where((first <= numbers) & (numbers <= last), numbers - 1970, np.nan) * 365.25


def numbered_series(time: pd.Series, columns: Mapping[str, pd.Series]) -> list[str]:
    """Columns of whole numbers each of which has its own rows at every time, as a shop's has."""
    moments = pd.factorize(time)[0] + 1
    n_moments = len(np.unique(moments))
    if not 4 <= n_moments <= len(time) / 2:
        return []
    found: list[np.ndarray] = []
    names = []
    # Labels and small numbers come first. One that repeats them, as a shop's size does, is no name.
    sizes = {n: each.abs().max() if Number.has_type(each) else -1 for n, each in columns.items()}
    for name in sorted(columns, key=sizes.__getitem__):
        values = columns[name]
        numbered = Number.has_type(values)
        if not (numbered or Category.has_type(values)) or (numbered and (values % 1 != 0).any()):
            continue
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        count = int(codes.max()) + 1
        if not 3 <= count <= len(time) / 4 or any(_n_pairs(c, codes) == c.max() + 1 for c in found):
            continue
        rows = np.unique(moments * count + codes, return_counts=True)[1].astype(float)
        spread = rows @ rows - np.square(np.bincount(codes), dtype=float).sum() / n_moments
        if spread / len(time) < _STEADY:
            found.append(codes)
            if numbered and not _may_be_quantity(name, values):
                names.append(name)
    return names


def _may_be_quantity(name: str, values: pd.Series) -> bool:
    """By its name, or else by values such as 10, 20 and 50, or 18, 21 and 24, which are planned."""
    words = _words(name)
    if {*_CALENDAR, *_COUNTERS, *_ORDERED}.intersection(words) and words[-1] not in ("id", "code"):
        return True
    if _NAMING.intersection(words[-1:]):
        return False
    levels = np.unique(values.dropna().to_numpy(float))
    steps = np.diff(levels)
    return bool(levels[0] < 0 or not (levels % 5).any() or steps.min() == steps.max() > 1)


def _n_pairs(first: np.ndarray, second: np.ndarray) -> int:
    return len(pd.unique(first * (second.max() + 1) + second))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]
