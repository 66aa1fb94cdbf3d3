"""Periods and instants that are not written as dates: 202401, Q1 2024, 2024-W05 or 45292."""

import re

import pandas as pd

from canet.data.tables.conventions import refuse
from canet.data.tables.days import LIKELY_YEARS
from canet.data.tables.strings import TEXT
from canet.errors import CaNetError, setting

# Beside strftime's codes, %q is the quarter. A space stands for any separator, or for none beside
# a letter. Of two that fit equally well, the first is taken.
FORMATS = (
    *("%Y%m", "%Y.%m", "%m.%Y", "%Y %m", "%m %Y", "%Y m %m", "m %m %Y", "%Y %b", "%b %Y"),
    *("%Y q %q", "q %q %Y", "%q q %Y", "%Y %q", "%Y%q"),
    *("%G w %V", "w %V %G", "%G w %V %u", "%G%V", "%G %V", "%V %G"),
    *("%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"),
    *("spreadsheet", "unix", "unix_ms"),
)
# Each of these is taken only where no other fits as well. A day without its year is refused.
_DOUBTFUL = (
    *("%b %y", "%y %b", "q %q %y", "%y q %q", "%q q %y", "%b %d", "%d %b"),
    *("%m%Y", "%d%m%Y", "%m%d%Y", "%y%m%d", "%d%m%y", "%m%d%y"),
)
# Counts of time: the count at 1970, the seconds in one, and the counts that are taken for it.
_COUNTS = {
    "spreadsheet": (25_569, 86_400, 29_221, 54_789),  # 1980 to 2049
    "unix": (0, 1, 9e8, 2.5e9),
    "unix_ms": (0, 1e-3, 9e11, 2.5e12),
}
_WORDS = {
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*": r"\1",
    r"\b(?:week|wk|cw|kw)\b": "w",
    r"\b(?:quarter|qtr)\b": "q",
}
_MOST = 0.8  # of the distinct values; the others are then refused as strays
_CLEARLY = 1.5  # times as evenly spaced


def check_format(form: str) -> None:
    if form not in _COUNTS and not re.search("%[YyGcx]", form):
        raise CaNetError(
            f"{setting('data.time_format')} must have a year, as %Y-%b has, or be spreadsheet, "
            f"unix or unix_ms, not {form!r}"
        )
    try:
        read(pd.Series(["1"], dtype=TEXT), form)
    except (ValueError, re.error) as error:
        raise CaNetError(
            f"{setting('data.time_format', form)} cannot be used ({error}); write it like %Y-%b, "
            "with %q for a quarter and %V for a week"
        ) from None


def with_iso_year(form: str) -> str:
    """The year beside an ISO week is the week's own, which may differ from its Monday's."""
    return form.replace("%Y", "%G") if "%V" in form else form


def read(text: pd.Series, form: str) -> pd.Series:
    """The start of each period, as a time in UTC, or NaT where a cell is not written so."""
    codes, spellings = pd.factorize(text)
    distinct = pd.Series(spellings, dtype=TEXT)
    starts = _read(distinct, _tidy(distinct), form)
    return pd.Series(starts.array.take(codes, allow_fill=True), text.index, name=text.name)


def is_count(text: pd.Series, form: str) -> pd.Series:
    """Which cells are numbers of the size that this count of time has in our age."""
    return _as_numbers(text).between(*_COUNTS[form][2:])


def find_format(text: pd.Series, unlike: str | None = None, weekly: bool = False) -> str | None:
    """The format under which the cells are the most evenly spaced, if any reads most of them.

    Cells that look like those of the format ``unlike`` are given no other meaning.
    """
    distinct = text.dropna().drop_duplicates()
    tidy = _tidy(distinct)
    few = slice(None, None, len(distinct) // 40 + 1)
    outlines = {re.sub(r"\d+", "0", re.sub("[a-z]{3}", "%b", cell)) for cell in tidy.iloc[few]}
    widths = set(tidy.iloc[few].str.replace(r" 0+$", "", regex=True).str.len())
    fits: dict[str, tuple[float, pd.Series]] = {}
    for form in (*FORMATS, *_DOUBTFUL):
        if form in _COUNTS:
            possible = is_count(distinct.iloc[few], form).mean() >= 0.5
        else:
            # A quick look first. A number may have lost a zero, or gained the decimal .0.
            outline = re.sub("(%[^b])+", "0", form.replace(".", " "))
            possible = outline in outlines or (outline == "0" and "0 0" in outlines)
            possible &= outline != "0" or bool({0, 1} & {len(_shape(form)) - w for w in widths})
        if not possible or (unlike and _shape(form) == _shape(unlike)):
            continue
        if _plausible(distinct.iloc[few], tidy.iloc[few], form).notna().mean() >= 0.5:
            starts = _plausible(distinct, tidy, form)
            if starts.notna().mean() >= (1 if form in _COUNTS else _MOST):
                fits[form] = _unevenness(starts), starts
    if not fits:
        return None
    least = min(unevenness for unevenness, _ in fits.values())
    even = {form: starts for form, (own, starts) in fits.items() if own <= _CLEARLY * least}
    most = max(starts.count() for starts in even.values())
    best = [form for form, starts in even.items() if starts.count() == most]
    if plain := [form for form in best if form in FORMATS]:
        return next((form for form in plain if weekly and "%V" in form), plain[0])
    # 092006 is a month far more often than it is the twentieth day of one.
    best = [form for form in best if "%Y" in form] or best
    dated = [form for form in best if re.search("%[Yy]", form)]
    if not dated or any(not even[form].equals(even[best[0]]) for form in best):
        ways = [form.replace(" ", "-") for form in fits if re.search("%[YyG]", form)]
        other = "" if dated == best else "a day without its year, or "
        refuse(
            text,
            text.notna(),
            f"which may be {other}written as {' or '.join(ways)}; say which, as in "
            f"{setting('data.time_format', ways[0])}, or write whole dates"
            if ways
            else "which has no year; write whole dates",
        )
    return best[0]


def _unevenness(starts: pd.Series) -> float:
    """The mean step over the least: 1 for periods that follow each other."""
    steps = starts.dropna().drop_duplicates().sort_values().diff().dropna()
    return float(steps.mean() / steps.min()) if len(steps) else 1.0


def _plausible(text: pd.Series, tidy: pd.Series, form: str) -> pd.Series:
    starts = _read(text, tidy, form)
    return starts.where(
        is_count(text, form) if form in _COUNTS else starts.dt.year.between(*LIKELY_YEARS)
    )


def _tidy(text: pd.Series) -> pd.Series:
    """Lower case, with one space between fields, and the shortest words."""
    text = text.str.lower().str.replace(r"[\s/_.,'’–-]+", " ", regex=True)
    text = text.str.replace(r"(\d)([a-z])", r"\1 \2", regex=True)
    text = text.str.replace(r"([a-z])(\d)", r"\1 \2", regex=True)
    for word, short in _WORDS.items():
        text = text.str.replace(word, short, regex=True)
    return text.str.strip()


def _shape(form: str) -> str:
    """Such as ``0000 00``."""
    digits = {"Y": 4, "G": 4, "q": 1, "u": 1, "b": 3, "j": 3}
    return re.sub("%(.)", lambda code: "0" * digits.get(code[1], 2), form.replace(".", " "))


def _as_numbers(text: pd.Series) -> pd.Series:
    plain = text.where(text.str.fullmatch(r"\d+([.,]\d+)?", na=False))
    return plain.str.replace(",", ".").astype(float)


def _read(text: pd.Series, tidy: pd.Series, form: str) -> pd.Series:
    if form in _COUNTS:
        origin, seconds = _COUNTS[form][:2]
        elapsed = ((numbers := _as_numbers(text)) - origin) * seconds
        if form == "spreadsheet":  # Four decimals of a day leave the seconds in doubt.
            elapsed = elapsed.mask(numbers.round(4) == numbers, (elapsed / 60).round() * 60)
        elapsed = elapsed.where(elapsed.abs() < 9e9).round(0 if seconds > 1 else 3)
        return pd.to_datetime(elapsed, unit="s", utc=True).dt.round("ms").dt.as_unit("us")
    shape = _shape(form)
    if re.fullmatch(r"(%[YyGmdVUWqjHMS])+", form):
        # As a number, it may have lost a leading zero or gained decimals.
        digits = text.str.replace(r"\.0+$", "", regex=True)
        whole = digits.str.fullmatch(rf"\d{{{len(shape) - 1},{len(shape)}}}", na=False)
        return _strptime(digits.where(whole).str.zfill(len(shape)), form)
    if form in ("%Y.%m", "%m.%Y"):
        # As numbers, 2020.10 and 10.2020 lose their last zero.
        decimals = len(shape.split()[1])
        text = (text.str.replace(",", ".") + "000").str.extract(rf"^(\d+\.\d{{{decimals}}})0*$")[0]
        text = text.astype(TEXT)
    elif form.replace("-", " ") in (*FORMATS, *_DOUBTFUL):
        text, form = tidy, form.replace("-", " ")
    return _strptime(text, form)


def _strptime(text: pd.Series, form: str) -> pd.Series:
    """pandas knows no quarters, and reads a week only with its day."""
    if "%q" in form:
        starts = _strptime(text + "|1", form.replace("%q", "1") + "|%m")
        for quarter in (2, 3, 4):
            own = _strptime(text + f"|{3 * quarter - 2}", form.replace("%q", str(quarter)) + "|%m")
            starts = starts.fillna(own)
        return starts
    form = with_iso_year(form)
    if re.search("%[VUW]", form) and not re.search("%[uwaA]", form):
        text, form = text + ("|0" if "%U" in form else "|1"), form + "|%w"
    return pd.to_datetime(text, format=form, errors="coerce", utc=True).dt.as_unit("us")
