"""Columns of times of day and of durations."""

from typing import Any

import numpy as np
import pandas as pd

from canet.data.tables.conventions import Conventions, refuse, refuse_strays
from canet.data.tables.kinds.column import Quantity, mostly
from canet.saving.format import record

_CLOCK = r"\d{1,3}:[0-5]\d(:[0-5]\d)?(\.\d+)?( ?[ap]m)?"
_DOTTED_CLOCK = r"([01]?\d|2[0-3])\.[0-5]\d\.[0-5]\d"
_AMOUNT = r"\d+(?:\.\d+)?"
_UNITS = {
    "d(?:ays?)?": 86_400,
    "h(?:ours?|rs?)?": 3_600,
    "m(?:in(?:ute)?s?)?": 60,
    "s(?:ec(?:ond)?s?)?": 1,
}
# 2h 50m, PT2H50M, or 1 day 02:50:00.
_SPAN = "p?" + "".join(rf"t?(?:(-?{_AMOUNT}) ?{unit},? ?)?" for unit in _UNITS)
_FIELDS = rf"^{_SPAN}(?:\+?(\d+):([0-5]\d)(?::([0-5]\d))?(\.\d+)? ?([ap]m)?)?$"


@record("time")
class Time(Quantity):
    kind = "time"

    @staticmethod
    def has_type(cells: pd.Series) -> bool:
        return pd.api.types.is_timedelta64_dtype(cells)

    @staticmethod
    def detect(counts: pd.Series) -> bool:
        values = counts.index.to_series()
        no_date = values.str.contains(r"^\d+\.(?:00|1[3-9]|[2-5]\d)\.").any()
        clocks = values.str.fullmatch(f"({_CLOCK}|{_DOTTED_CLOCK})" if no_date else _CLOCK)
        spans = values.str.fullmatch(rf"{_SPAN}(\+?{_CLOCK})?") & values.str.contains(r"\d")
        # In one unit throughout they are plain measures, and 5m may be metres.
        several = (
            values[spans]
            .str.replace(r"[\d.:]+", "0", regex=True)
            .str.replace(r"([dhms])[a-z]*| ", r"\1", regex=True)
        )
        compound = several.nunique() > 1 or (several.str.count("0") > 1).any()
        return mostly(counts, clocks | (spans & compound))

    @staticmethod
    def parse(cells: pd.Series, conventions: Conventions) -> pd.Series:
        """Durations. A time of day is the time since midnight."""
        if Time.has_type(cells):
            return cells
        text = conventions.text(cells).str.lower()
        text = text.mask(
            text.str.fullmatch(r"\d\d?(\.\d\d){1,2}", na=False), text.str.replace(".", ":")
        )
        fields = text.str.extract(_FIELDS)
        half_day = fields.pop(8)
        fields = fields.astype(float)
        refuse_strays(cells, text.notna() & fields.isna().all(axis=1), "a time")
        lead, second, third, fraction = (fields[index] for index in range(4, 8))
        pairs = lead.notna() & third.isna() & half_day.isna() & fields[0].isna()
        lead = lead.where(half_day.isna(), lead % 12 + 12 * (half_day == "pm"))
        clock = 3600 * lead + 60 * second + third.fillna(0)
        if pairs.any() and _pair_unit(text, pairs, lead, conventions) == "minutes":
            clock = clock.mask(pairs, clock / 60)
        seconds = (fields[[0, 1, 2, 3]] * list(_UNITS.values())).sum(axis=1)
        seconds += clock.fillna(0) + fraction.fillna(0)
        return pd.to_timedelta(seconds.where(text.notna()), unit="s").rename(cells.name)

    @staticmethod
    def numbers(values: pd.Series) -> list[np.ndarray]:
        return [values.dt.total_seconds().to_numpy() / 3600]

    @staticmethod
    def spell(value: Any) -> str:
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        sign = "-" if value.total_seconds() < 0 else ""
        return f"{sign}{minutes // 60:02}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")


def _pair_unit(text: pd.Series, pairs: pd.Series, lead: pd.Series, conventions: Conventions) -> str:
    """Whether 12:30 counts hours or minutes."""
    unit = conventions.own(text, "pair") or conventions.remembered(text, "pair")
    no_clock = (pairs & ((lead > 24) | text.str.contains(r":\d\d\.", na=False))).any()
    triples = text.str.contains(r"\d:\d\d:", na=False)
    if no_clock and (unit is None or triples.any()):
        unit = "minutes"
    elif unit is None and triples.any() and text[triples].str.match("[0-3]:", na=False).all():
        refuse(
            text,
            pairs,
            "which may be hours and minutes or minutes and seconds; write all as 0:12:30",
        )
    if conventions.note(text, "pair", unit or "hours") != (unit or "hours"):
        refuse(text, pairs, "but earlier ones were read as hours; write all as 0:12:30")
    return unit or "hours"
