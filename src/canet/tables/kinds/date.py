"""Columns of dates, with or without a time of day and a zone."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from canet.saving.format import record
from canet.tables.conventions import Conventions, refuse, refuse_strays
from canet.tables.kinds.column import Quantity, mostly
from canet.tables.kinds.number import Number

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_CLOCK = r"\d{1,2}:\d{2}(?::\d{2}(?:\.\d+)?)?(?: ?[ap]m)?"
_ZONE = r"z|utc|gmt|[+-]\d{2}(?::?\d{2})?"
_DAY = (
    r"\d{4}[/.-]\d{1,2}[/.-]\d{1,2}|\d{1,2}[/.-]\d{1,2}[/.-](?:\d{4}|\d{2})|\d{4}-(?:0[1-9]|1[0-2])"
    rf"|\d{{1,2}}[ ./-]+{_MONTH}[ ,./-]+(?:\d{{4}}|\d{{2}})|{_MONTH}\.? \d{{1,2}},? \d{{4}}"
)
_DATE = rf"({_DAY})(?:,?[ t]({_CLOCK}) ?({_ZONE})?)?"
# With two digits, the years before these are taken for 20xx, and those after them for 19xx.
_EITHER_CENTURY = (40, 76)


@record("date")
class Date(Quantity):
    kind = "date"

    @staticmethod
    def has_type(cells: pd.Series) -> bool:
        return pd.api.types.is_datetime64_any_dtype(cells)

    @staticmethod
    def detect(counts: pd.Series) -> bool:
        return mostly(counts, counts.index.str.fullmatch(_DATE))

    @staticmethod
    def observe(sample: pd.Series, conventions: Conventions) -> None:
        if not Date.has_type(sample):
            text = conventions.text(sample).dropna()
            # Of four-digit years only, since the others may stand first.
            _note_order(text, _fields(text[text.str.match(r"\d\d?\D\d\d?\D\d{4}")]), conventions)

    @staticmethod
    def parse(cells: pd.Series, conventions: Conventions) -> pd.Series:
        """Timestamps, in UTC if they have a zone."""
        if Date.has_type(cells):
            values, zoned = cells, cells.notna() & (cells.dt.tz is not None)
        else:
            if Number.has_type(cells):  # such as 20240131
                cells = Number.parse(cells, conventions).map("{:.0f}".format, na_action="ignore")
            values, zoned = _parse_text(conventions.text(cells), conventions)
        if (present := values.notna()).any():
            trained = conventions.remembered(cells, "zoned")
            usual = bool(zoned[present].iloc[0]) if trained is None else trained
            usual = conventions.note(cells, "zoned", usual)
            if (unlike := present & (zoned != usual)).any():
                others = "the others" if trained is None else "the training times"
                has, advice = ("no", "add it, as in 09:00+01:00") if usual else ("a", "remove it")
                refuse(cells, unlike, f"which has {has} time zone, unlike {others}; {advice}")
        if values.dt.tz is None:
            return values
        return values.dt.tz_convert("UTC" if zoned.any() else None)

    @staticmethod
    def numbers(values: pd.Series) -> list[np.ndarray]:
        """The day since 1970, the weekday, and the place in the year and in the day."""
        naive = values.dt.tz_convert(None) if values.dt.tz else values
        elapsed = naive.to_numpy("datetime64[us]") - np.datetime64(0, "us")
        days = elapsed / np.timedelta64(1, "s") / 86_400
        season = 2 * np.pi * days / 365.2425
        return [days, (np.floor(days) + 3) % 7, np.sin(season), np.cos(season), days % 1]

    @staticmethod
    def spell(value: Any) -> str:
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def _parse_text(text: pd.Series, conventions: Conventions) -> tuple[pd.Series, pd.Series]:
    """Timestamps in UTC, and which cells name a zone."""
    values = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if (rest := (text.notna() & values.isna()).to_numpy()).any():
        values[rest] = _parse_other_forms(text[rest], conventions).array
    refuse_strays(text, text.notna() & values.isna(), "a date")
    return values, text.str.lower().str.contains(rf"\d[ t]\d[\d:.]*(?: ?[ap]m)? ?(?:{_ZONE})$")


def _parse_other_forms(text: pd.Series, conventions: Conventions) -> pd.Series:
    """Each is rewritten as year-month-day, so that pandas is left nothing to guess."""
    parts = text.str.lower().str.extract(f"^{_DATE}$")
    day, clock, zone = (parts[part].rename(text.name) for part in range(3))
    named = day.str.contains("[a-z]")
    for number, month in enumerate(_MONTHS, 1):
        day = day.str.replace(rf"^{month}[a-z]*\.? (\d+),? ", rf"\1/{number}/", regex=True)
        day = day.str.replace(rf"[ ./-]+{month}[a-z]*[ ,./-]+", f"/{number}/", regex=True)
    first, second, last = fields = _fields(day)
    short = day.str.fullmatch(r"\d\d?\D\d\d?\D\d\d")
    year_leads = day.str.match(r"\d{4}")
    if (in_doubt := short & ~named).any():
        year_leads |= in_doubt & _year_leads(text[in_doubt], day[in_doubt], conventions)
    month_leads = ~year_leads & ~named & day.notna()
    if month_leads.any():
        own = tuple(field[month_leads] for field in fields)
        month_leads &= not _day_leads(text[month_leads], own, conventions)
    year = last.mask(year_leads, first)
    if short.any():
        year[short] = _with_century(text[short], year[short], conventions).array
    numbers = year, second.mask(month_leads, first), first.mask(month_leads, second)
    year, month, of_month = (
        number.astype("Int64").astype("str").str.zfill(2)
        for number in (*numbers[:2], numbers[2].mask(year_leads, last))
    )
    stamp = year + "-" + month + "-" + of_month + " " + clock.fillna("00:00") + " "
    stamp += zone.fillna("z").str.replace("^(z|utc|gmt)$", "+00:00", regex=True)
    # pandas would swap an impossible month with the day.
    stamp = stamp.where(numbers[1] <= 12)
    return pd.to_datetime(stamp, format="mixed", errors="coerce", utc=True).dt.as_unit("us")


def _fields(days: pd.Series) -> tuple[pd.Series, ...]:
    fields = days.str.extract(r"^(\d+)\D(\d+)\D(\d+)").astype(float)
    return tuple(fields[index] for index in range(3))


def _note_order(text: pd.Series, fields: tuple[pd.Series, ...], conventions: Conventions) -> None:
    days, months = (fields[0] > 12).sum(), (fields[1] > 12).sum()
    if (days or months) and conventions.rules.dayfirst is None:
        conventions.note(text, "dayfirst", bool(days >= months))


def _day_leads(text: pd.Series, fields: tuple[pd.Series, ...], conventions: Conventions) -> bool:
    _note_order(text, fields, conventions)
    first, second, _ = fields
    dayfirst = conventions.settle(text, "dayfirst")
    if dayfirst is None:
        # Nearly everyone who writes dates with dots puts the day first.
        if (both_ways := (first != second) & ~text.str.match(r"\d+\.")).any():
            refuse(
                text,
                both_ways,
                "which may have the day or the month first; set data.dayfirst=true or "
                "data.dayfirst=false",
            )
        if (first == second).all():
            return True
        dayfirst = True
    day, month = (first, second) if dayfirst else (second, first)
    if (swapped := (month > 12) & (day <= 12)).any():
        found, usual = ("month", "day") if dayfirst else ("day", "month")
        asked = conventions.rules.dayfirst is not None
        why = "data.dayfirst puts" if asked else "other dates in it have"
        refuse(text, swapped, f"{found} first, but {why} the {usual} first; write them one way")
    return bool(conventions.note(text, "dayfirst", dayfirst))


def _year_leads(text: pd.Series, days: pd.Series, conventions: Conventions) -> bool:
    """For dates of three short numbers, such as 24-01-02."""
    first, second, last = _fields(days)
    yearfirst = conventions.settle(text, "yearfirst")
    if yearfirst is None:
        impossible = ((second > 12) | (last > 31) | (last == 0)).any()
        # Days run through the month, and so reach years that have not yet come.
        this_year = datetime.date.today().year % 100
        like_days = this_year < first.max() <= 31 and first.nunique() > last.nunique()
        if not (impossible or like_days or conventions.settle(text, "dayfirst") is not None):
            refuse(
                text,
                text.notna(),
                "which may have the year first or last; set data.yearfirst=true, or else "
                "data.dayfirst=true or data.dayfirst=false",
            )
        yearfirst = False
    return bool(conventions.note(text, "yearfirst", yearfirst))


def _with_century(text: pd.Series, years: pd.Series, conventions: Conventions) -> pd.Series:
    start = conventions.settle(text, "earliest_year")
    if start is not None:
        conventions.note(text, "earliest_year", start)
    elif (either := years.between(*_EITHER_CENTURY)).any():
        refuse(
            text,
            either,
            "whose century is not written; set data.earliest_year to the first year that can "
            "occur, such as 1930",
        )
    start = start or 1900 + _EITHER_CENTURY[1]
    return start + (years - start) % 100
