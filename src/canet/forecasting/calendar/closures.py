"""The days of each year on which a table has no rows, continued into the years to come."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from canet.data.tables.days import weekday
from canet.data.tables.holidays import holidays_in

_YEARS_AHEAD = 20
_FROM_EASTER = (-2, 1, -3, 39, 50, 60)
_MOST_MISSING = 0.12  # of the days. Holidays are fewer.
_RULES = 600  # that chance could fulfil
_CHANCE = 0.01


def closed_days(missing: np.ndarray, present: np.ndarray, holidays: str | None) -> list[int]:
    """All are days since 1970. ``missing`` are those that the table would otherwise keep.

    They are listed, and not looked up later, so that a saved model's periods keep their numbers.
    """
    if not len(missing):
        return []
    first, last = present[[0, -1]].astype("datetime64[D]").astype("datetime64[Y]").astype(int)
    years = np.arange(first, last + _YEARS_AHEAD + 1) + 1970
    named = _named(holidays, years, missing, present) if holidays else missing[:0]
    yearly = _yearly(years, np.setdiff1d(missing, named), present)
    common = _common(years, missing, present)
    closed: list[int] = np.setdiff1d(np.concatenate([named, yearly, common]), present).tolist()
    return closed


def _named(place: str, years: np.ndarray, missing: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A holiday that the table has not yet met goes as most of the others did."""
    with warnings.catch_warnings(action="ignore"):  # Some countries' lists end sooner.
        known = list(holidays_in(place, int(years[0]), int(years[-1])).values())
    leads = [int(np.isin(days, missing).sum() - np.isin(days, present).sum()) for days in known]
    closed = [days for days, lead in zip(known, leads, strict=True) if (lead or sum(leads)) > 0]
    return np.concatenate([missing[:0], *closed])


def _yearly(years: np.ndarray, missing: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The days of the rules, such as "May's last Monday", that no row of the table breaks."""
    share, found, left = len(missing) / (len(missing) + len(present)), [], missing
    if not 0 < share <= _MOST_MISSING or not 1 < years[0] < years[-1] < 9999:
        return missing[:0]
    rules = np.array(list(_rules(years, missing)))
    rules = rules[~np.isin(rules, present).any(1)]
    while len(rules) and (counts := np.isin(rules, left).sum(1)).max() >= 2:
        found.append((best := rules[counts.argmax()], counts.max()))
        left = np.setdiff1d(left, best)
    # Where rules explain few of the missing days, one of them may well hold by chance.
    explained = len(left) <= len(missing) / 2
    closed = [days for days, count in found if explained or _RULES * share**count < _CHANCE]
    return np.concatenate([missing[:0], *closed])


def _common(years: np.ndarray, missing: np.ndarray, present: np.ndarray) -> np.ndarray:
    """New Year's Day and Christmas Day, which need be missing only once, unless much else is."""
    rules = [_on(years, 1, 1), _on(years, 12, 25)] if len(missing) <= len(present) / 4 else []
    rules += [days + (weekday(days) == 6) for days in rules]
    closed = [d for d in rules if np.isin(d, missing).any() and not np.isin(d, present).any()]
    return np.concatenate([missing[:0], *closed])


def _rules(years: np.ndarray, missing: np.ndarray) -> Iterator[np.ndarray]:
    """Each has a day in every year. Of two that fit equally well, the first is taken."""
    dates = missing.astype("datetime64[D]").tolist()
    fixed = [_on(years, *date) for date in sorted({(date.month, date.day) for date in dates})]
    yield from fixed
    easters = [(pd.Timestamp(year, 1, 1) + pd.offsets.Easter()).date() for year in years.tolist()]
    sundays = np.array(easters, "datetime64[D]").astype(int)
    yield from (sundays + offset for offset in _FROM_EASTER)
    places = sorted({(date.month, date.weekday(), (date.day - 1) // 7) for date in dates})
    for month, day, week in places:
        last_week = [_on(years, month + 1, -6)] if week >= 3 else []
        for start in [*last_week, _on(years, month, 1 + 7 * week)]:
            yield start + (day - weekday(start)) % 7
    # A date on a weekend is made up for on the Monday, on the nearest weekday, or two days later.
    for saturday, sunday in ((0, 1), (-1, 1), (2, 1), (2, 2)):
        for days in fixed:
            yield days + saturday * (weekday(days) == 5) + sunday * (weekday(days) == 6)


def _on(years: np.ndarray, month: int, day: int) -> np.ndarray:
    months = ((years - 1970) * 12 + month - 1).astype("datetime64[M]")
    days: np.ndarray = months.astype("datetime64[D]").astype(int) + day - 1
    return days
