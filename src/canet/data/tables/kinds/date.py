"""Columns of dates, with or without a time of day and a zone."""

import datetime
import re
import zoneinfo
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from canet.data.tables.conventions import Conventions, Notation, refuse, refuse_strays
from canet.data.tables.days import DAYS_IN_YEAR, weekday
from canet.data.tables.kinds import periods
from canet.data.tables.kinds.column import Quantity, mostly
from canet.data.tables.kinds.number import Number
from canet.data.tables.scaling import Scale
from canet.data.tables.strings import TEXT
from canet.errors import setting
from canet.saving.format import record

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_CLOCK = r"\d{1,2}:\d{2}(?::\d{2}(?:\.\d+)?)?(?: ?[ap]m)?"
_ZONE = r"z|utc|gmt|[+-]\d{2}(?::?\d{2})?"
_DAY = (
    r"\d{4}[/.-]\d{1,2}[/.-]\d{1,2}|\d{1,2}[/.-]\d{1,2}[/.-](?:\d{4}|\d{2})|\d{4}-(?:0[1-9]|1[0-2])"
    rf"|\d{{1,2}}[ ./-]+{_MONTH}[ ,./-]+(?:\d{{4}}|\d{{2}})|{_MONTH}\.? \d{{1,2}},? \d{{4}}"
)
_DATE = rf"({_DAY})(?:,?[ t]({_CLOCK}) ?({_ZONE})?)?"
_WHOLE_DAY = r"\d{4}-\d\d-\d\d"
_RANGE = (
    rf"(?i)^((?:{_DAY})(?:,?[ t]{_CLOCK} ?(?:{_ZONE})?)?)(?: [-–] |–| to |/)"
    rf"(?:{_DATE}|{_CLOCK})(?: \([a-z/]+\))?$"
)
_OFFSET = r"\d:\d\d[\d:.]*(?: ?[ap]m)? ?(?:utc|gmt)?([+-])(\d\d):?(\d\d)?$"
# "Sales to date" and "sales per day" are amounts.
_NAME = re.compile(r"(?i)^day$|(^|[\W_])(?<!to[\W_])(date|datum|timestamp)($|[\W_])")
_CYCLES = (7, DAYS_IN_YEAR, DAYS_IN_YEAR, 1)  # in days, of each input after the first
# The share of a cycle that training must span. Less of it cannot be told from a trend.
_ENOUGH = 0.75
# With two digits, the years before these are taken for 20xx, and those after them for 19xx.
_EITHER_CENTURY = (40, 76)


@record("date")
@dataclass(frozen=True, kw_only=True)
class Date(Quantity):
    """Its values keep their zones. With several offsets from UTC, they are Timestamp objects."""

    # The training rows' clock: a zone's name, or else their offsets in minutes, the latest last.
    # With neither, the calendar is that of UTC.
    zone: str | None = None
    offsets: list[int] = field(default_factory=list)

    kind = "date"

    @staticmethod
    def has_type(cells: pd.Series) -> bool:
        return pd.api.types.is_datetime64_any_dtype(cells)

    @staticmethod
    def tells_periods(cells: pd.Series, conventions: Conventions) -> bool:
        """Whether a column that is known to be the time holds dates, however they are spelt."""
        if Date.has_type(cells) or isinstance(cells.dtype, pd.PeriodDtype):
            return True
        text = _starts(conventions.text(_spelt(cells.drop_duplicates(), conventions)).dropna())
        if form := _format(text, conventions):
            conventions.note(text, "format", form)
            return True
        dates = text.str.lower().str.fullmatch(_DATE, na=False)
        return bool(dates.any() and (dates | periods.is_count(text, "spreadsheet")).mean() >= 0.5)

    @staticmethod
    def are_serials(cells: pd.Series, conventions: Conventions) -> bool:
        """Whether a column that is named as dates holds only a spreadsheet's numbers for them."""
        if not _NAME.search(str(cells.name)) or Date.has_type(cells):
            return False
        text = conventions.text(cells.drop_duplicates()).dropna()
        serials = len(text) > 0 and periods.is_count(text, "spreadsheet").all()
        return bool(serials and conventions.note(text, "format", "spreadsheet"))

    @staticmethod
    def detect(counts: pd.Series) -> bool:
        return mostly(counts, counts.index.str.fullmatch(_DATE))

    @staticmethod
    def observe(sample: pd.Series, conventions: Conventions) -> None:
        if not Date.has_type(sample):
            text = conventions.text(sample).dropna()
            # Of four-digit years only, since the others may stand first.
            _note_order(
                text, _fields(text[text.str.match(r"\d\d?\D\d\d?\D\d{4}", na=False)]), conventions
            )

    @staticmethod
    def parse(cells: pd.Series, conventions: Conventions) -> pd.Series:
        """Timestamps. A period is its start."""
        cells = cells.infer_objects()  # As text, timestamps would lose the name of their zone.
        if isinstance(cells.dtype, pd.PeriodDtype):
            cells = cells.dt.start_time
        if Date.has_type(cells):
            values, zoned = cells, cells.notna() & (cells.dt.tz is not None)
        else:
            cells = _spelt(cells, conventions)
            text = _starts(conventions.text(cells))
            values, zoned = _parse_text(text, conventions)
        if (present := values.notna()).any():
            trained = conventions.remembered(cells, "zoned")
            usual = bool(zoned[present].iloc[0]) if trained is None else trained
            usual = conventions.note(cells, "zoned", usual)
            if (unlike := present & (zoned != usual)).any():
                others = "the others" if trained is None else "the training times"
                has, advice = ("no", "add it, as in 09:00+01:00") if usual else ("a", "remove it")
                refuse(cells, unlike, f"which has {has} time zone, unlike {others}; {advice}")
        if not zoned.any():
            return values.dt.tz_localize(None)
        return values if Date.has_type(cells) else _with_offsets(values, text)

    @staticmethod
    def numbers(values: pd.Series) -> list[np.ndarray]:
        """The day since 1970, the weekday, and the place in the year and in the day, in UTC."""
        days = _days(_in_utc(values))
        return [days, *_calendar(days)]

    def local(self, values: pd.Series) -> pd.Series:
        """What the training rows' clock showed at each of these times, with no zone."""
        utc = _in_utc(values)
        if self.zone:
            return utc.dt.tz_localize("UTC").dt.tz_convert(self.zone).dt.tz_localize(None)
        if not any(self.offsets):
            return utc
        minutes = _offsets(values)
        # A change of the clocks moves an offset by an hour. Any other, or UTC, is a foreign clock.
        near = [offset + change for offset in self.offsets for change in (-60, 60)]
        own = np.isin(minutes, self.offsets) | (np.isin(minutes, near) & (minutes != 0))
        return utc + np.where(own, minutes, self.offsets[-1]).astype("timedelta64[m]")

    def inputs(self, values: pd.Series) -> list[np.ndarray]:
        """The order is that of UTC, but people keep to the local clock."""
        return [_days(_in_utc(values)), *_calendar(_days(self.local(values)))]

    @classmethod
    def learn(cls, values: pd.Series, notation: Notation) -> Self:
        present = values.dropna()
        zone = _zone_name(present)
        latest_first = _offsets(present)[np.argsort(-cls.numbers(present)[0], kind="stable")]
        offsets = pd.unique(latest_first)[::-1].tolist() if latest_first.any() and not zone else []
        blanks, name = len(present) < len(values), str(values.name)
        column = cls(name=name, scales=[], has_blanks=blanks, zone=zone, offsets=offsets)
        inputs = column.inputs(present)
        scales = [Scale.fit(numbers) for numbers in inputs]
        step = np.diff(np.unique(_days(column.local(present)))).min(initial=np.inf)
        span = _span(inputs[0].clip(scales[0].low, scales[0].high))
        # Nor has a month a weekday, or a year a season.
        yearly = span >= _ENOUGH * DAYS_IN_YEAR and step < 365
        seen = True, span >= _ENOUGH * 7 and step < 28, yearly, yearly, span >= _ENOUGH
        return replace(
            column,
            notation=notation | ({"weekly": True} if step == 7 else {}),
            scales=[s if k and s.low < s.high else None for s, k in zip(scales, seen, strict=True)],
        )

    @property
    def cycles(self) -> range:
        return range(bool(self.scales[0]), self.n_inputs - self.has_blanks)

    def unseen_cycles(self, block: np.ndarray) -> list[int]:
        """Those of its inputs of whose cycle these encoded rows span too little."""
        days = _span(block[:, 0]) * self.scales[0].sd if self.scales[0] else 0
        lengths = [n for n, scale in zip(_CYCLES, self.scales[1:], strict=True) if scale]
        return [at for at, n in zip(self.cycles, lengths, strict=True) if days < _ENOUGH * n]

    def groups(self, values: pd.Series) -> np.ndarray:
        return super().groups(_in_utc(values))

    def describe(self) -> str:
        form = self.notation.get("format", "").replace(" ", "-")
        return super().describe() + ("" if form in ("", "%Y-%m") else f", read as {form}")

    @staticmethod
    def spell(value: Any) -> str:
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def _zone_name(values: pd.Series) -> str | None:
    """Arrow names the zones of zoneinfo, pytz and dateutil alike. An offset has no name."""
    if not (zone := getattr(values.dtype, "tz", None)) or zone.utcoffset(None) is not None:
        return None
    try:
        return str(zoneinfo.ZoneInfo(pa.timestamp("s", zone).tz))
    except (pa.ArrowException, KeyError, TypeError, ValueError):  # such as the machine's own zone
        return None


def _in_utc(values: pd.Series) -> pd.Series:
    if not Date.has_type(values):
        values = pd.to_datetime(values, utc=True)
    return values.dt.tz_convert(None) if values.dt.tz else values


def _days(naive: pd.Series) -> np.ndarray:
    elapsed = naive.to_numpy("datetime64[us]") - np.datetime64(0, "us")
    days: np.ndarray = elapsed / np.timedelta64(1, "s") / 86_400
    return days


def _span(times: np.ndarray) -> float:
    """From the start of the first period to the end of the last."""
    steps = np.diff(np.unique(times))
    return float(steps.sum() + steps.min()) if len(steps) else 0.0


def _calendar(days: np.ndarray) -> list[np.ndarray]:
    season = 2 * np.pi * days / DAYS_IN_YEAR
    return [weekday(np.floor(days)), np.sin(season), np.cos(season), days % 1]


def _offsets(values: pd.Series) -> np.ndarray:
    """Minutes ahead of UTC."""
    if Date.has_type(values):
        ahead = (values.dt.tz_localize(None) - _in_utc(values)).dt.total_seconds()
    else:
        ahead = values.map(lambda time: time.utcoffset().total_seconds(), na_action="ignore")
    minutes: np.ndarray = (ahead.astype(float).fillna(0) // 60).to_numpy(int)
    return minutes


def _with_offsets(utc: pd.Series, text: pd.Series) -> pd.Series:
    parts = text.str.lower().str.extract(_OFFSET)
    sizes = 60 * parts[1].astype(float).fillna(0) + parts[2].astype(float).fillna(0)
    minutes = np.where(parts[0] == "-", -sizes, sizes)
    zones = {
        offset: datetime.timezone(datetime.timedelta(minutes=offset))
        for offset in np.unique(minutes[utc.notna()])
    }
    if len(zones) == 1:
        return utc.dt.tz_convert(*zones.values())
    stamps = np.full(len(utc), pd.NaT, dtype=object)
    for offset, zone in zones.items():
        stamps[minutes == offset] = utc[minutes == offset].dt.tz_convert(zone).to_numpy(object)
    return pd.Series(stamps, utc.index, object, utc.name)


def _spelt(cells: pd.Series, conventions: Conventions) -> pd.Series:
    """Numbers such as 20240131 as text. The year 2019.0 must not pass for a year and a week."""
    if not Number.has_type(cells):
        return cells
    return Number.parse(cells, conventions).map("{:.15g}".format, na_action="ignore")


def _starts(text: pd.Series) -> pd.Series:
    """Of two dates that are written as a range, the first."""
    ranges = text.str.contains(r" - |–| to |-\d\d.*/\d{4}-", na=False)
    return text.str.replace(_RANGE, r"\1", regex=True) if ranges.any() else text


def _format(text: pd.Series, conventions: Conventions) -> str | None:
    """The user's format, else that of the training table or of earlier rows, else the cells'."""
    if conventions.is_time(text) and conventions.rules.time_format:
        periods.check_format(conventions.rules.time_format)
        return conventions.rules.time_format
    if own := conventions.own(text, "format"):
        return str(own)
    trained, text = conventions.remembered(text, "format"), text.dropna()
    if trained and periods.read(text, trained).notna().any():
        return str(trained)
    if text.str.match(_WHOLE_DAY, na=False).all():
        return None
    return periods.find_format(text, trained, bool(conventions.remembered(text, "weekly")))


def _parse_text(text: pd.Series, conventions: Conventions) -> tuple[pd.Series, pd.Series]:
    """Timestamps in UTC, and which cells name a zone."""
    if form := _format(text, conventions):
        values = periods.read(text, conventions.note(text, "format", form))
        if "%y" in form and (short := values.notna().to_numpy()).any():
            years = values[short].dt.year
            moved = _with_century(text[short], years % 100, conventions) - years
            for shift in moved[moved != 0].unique():
                rows = np.flatnonzero(short)[moved == shift]
                values.iloc[rows] = (values.iloc[rows] + pd.DateOffset(years=int(shift))).array
        # Other cells may be ISO dates, which nobody can misread.
        iso = text.where(values.isna() & text.str.match(_WHOLE_DAY, na=False))
        values = values.fillna(_parse_iso(iso))
    else:
        values = _parse_iso(text)
    # A spreadsheet shows a date as its number wherever the cell has lost its format.
    if conventions.is_time(text) and values.isna().any():
        serials = text.where(values.isna() & periods.is_count(text, "spreadsheet"))
        values = values.fillna(periods.read(serials, "spreadsheet"))
    rest = (text.notna() & values.isna()).to_numpy()
    if rest.any() and not (conventions.is_time(text) and conventions.rules.time_format):
        values = values.copy()
        values[rest] = _parse_other_forms(text[rest], conventions).array
    stray = text.notna() & values.isna()
    if stray.any() and conventions.is_time(text):
        form = form or conventions.remembered(text, "format")
        wanted = f"written as {form.replace(' ', '-')}" if form else "a date"
        why = (
            f"which is not {wanted}; correct it, or say how times are written in "
            f"{setting('data.time_format')}"
        )
        counter = text[stray].str.isdigit().all() and str(text.name) not in conventions.trained
        if counter:
            why += f", or name a mere count in {setting('data.numbers')}"
        refuse(text, stray, why)
    refuse_strays(text, stray, "a date")
    if form and "%z" in form.lower():
        return values, values.notna()
    return values, text.str.lower().str.contains(
        rf"\d[ t]\d[\d:.]*(?: ?[ap]m)? ?(?:{_ZONE})$", na=False
    )


def _parse_iso(text: pd.Series) -> pd.Series:
    return pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")


def _parse_other_forms(text: pd.Series, conventions: Conventions) -> pd.Series:
    """Each is rewritten as year-month-day, so that pandas is left nothing to guess."""
    parts = text.str.lower().str.extract(f"^{_DATE}$").astype(TEXT)
    day, clock, zone = (parts[part].rename(text.name) for part in range(3))
    named = day.str.contains("[a-z]", na=False)
    for number, month in enumerate(_MONTHS, 1):
        day = day.str.replace(rf"^{month}[a-z]*\.? (\d+),? ", rf"\1/{number}/", regex=True)
        day = day.str.replace(rf"[ ./-]+{month}[a-z]*[ ,./-]+", f"/{number}/", regex=True)
    first, second, last = fields = _fields(day)
    short = day.str.fullmatch(r"\d\d?\D\d\d?\D\d\d", na=False)
    year_leads = day.str.match(r"\d{4}", na=False)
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
        number.astype("Int64").astype(TEXT).str.zfill(2)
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
        if (both_ways := (first != second) & ~text.str.match(r"\d+\.", na=False)).any():
            refuse(
                text,
                both_ways,
                f"which may have the day or the month first; set {setting('data.dayfirst', True)} "
                f"or {setting('data.dayfirst', False)}",
            )
        if (first == second).all():
            return True
        dayfirst = True
    day, month = (first, second) if dayfirst else (second, first)
    if (swapped := (month > 12) & (day <= 12)).any():
        found, usual = ("month", "day") if dayfirst else ("day", "month")
        asked = conventions.rules.dayfirst is not None
        why = f"{setting('data.dayfirst')} puts" if asked else "other dates in it have"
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
                f"which may have the year first or last; set {setting('data.yearfirst', True)}, "
                f"or else {setting('data.dayfirst', True)} or {setting('data.dayfirst', False)}",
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
            f"whose century is not written; set {setting('data.earliest_year')} to the first year "
            "that can occur, such as 1930",
        )
    start = start or 1900 + _EITHER_CENTURY[1]
    return start + (years - start) % 100
