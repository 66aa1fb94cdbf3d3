"""Parsed cells, and times above all, written as the user's own table has them."""

import re

import pandas as pd

from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Date
from canet.data.tables.kinds.periods import with_iso_year


def as_written(encoder: Encoder, rows: pd.DataFrame) -> pd.DataFrame:
    """Columns that the model has parsed, with whole numbers whole and days without a clock."""
    rows = rows.copy()
    time = encoder.rules.roles(encoder.names).get("time")
    for name, values in rows.items():
        if name == time:
            rows[name] = written_times(encoder, values)
        elif Date.has_type(values):
            rows[name] = _days_or_times(values)
        elif pd.api.types.is_float_dtype(values):
            rows[name] = values.convert_dtypes()
    return rows


def written_times(encoder: Encoder, times: pd.Series) -> pd.Series:
    """Periods such as 2024-Q1 keep their form, so that the rows join the user's own."""
    if not Date.has_type(times):
        return times.convert_dtypes() if pd.api.types.is_float_dtype(times) else times
    column = encoder.column(encoder.rules.roles(encoder.names)["time"])
    if "%" not in (form := encoder.rules.time_format or column.notation.get("format", "")):
        return _days_or_times(times)
    if not encoder.rules.time_format:  # In a format that was found, a space is any separator.
        form = re.sub(r"(?<!%)\b([qwm]) (?=%[qVm])", lambda letter: letter[1].upper(), form)
        form = form.replace("%q q", "%qQ").replace(" ", "-")
    form = with_iso_year(form)
    spelt = {
        time: time.strftime(form.replace("%q", str(time.quarter)))
        for time in times.dropna().unique()
    }
    return times.map(spelt)


def _days_or_times(times: pd.Series) -> pd.Series:
    days = not times.dt.tz and (times.dropna() == times.dropna().dt.normalize()).all()
    return times.dt.date if days else times
