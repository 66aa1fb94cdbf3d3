"""A forecaster's next periods, as rows that people can read."""

import re
from typing import Any

import pandas as pd

from canet.data.tables.kinds import Date
from canet.errors import CaNetError
from canet.forecasting.history import History


def history_of(model: Any) -> History | None:
    history = getattr(model.state_, "history", None)
    return history if isinstance(history, History) else None


def known_ahead(model: Any) -> list[str]:
    """The columns that a forecast needs and that the history cannot supply."""
    history, encoder = history_of(model), model.schema_.encoder
    assert history
    needed = {*(column.name for column in encoder.columns), *model.unencoded_columns()}
    return [name for name in encoder.names if name in needed - {history.time, *history.columns}]


def future_rows(model: Any) -> pd.DataFrame:
    """For a prediction that was given no file."""
    if not history_of(model):
        raise CaNetError("task=predict needs input=FILE")
    if names := known_ahead(model):
        listed = ", ".join(map(repr, names[:8])) + ", ..." * (len(names) > 8)
        them = "them" if len(names) > 1 else "it"
        raise CaNetError(
            f"the model reads {listed} as known ahead; give input=FILE with {them} for the coming "
            f"periods, or train again with {them} in data.past"
        )
    rows: pd.DataFrame = model.future_rows()
    return rows


def as_written(model: Any, rows: pd.DataFrame) -> pd.DataFrame:
    """Columns that the model has parsed, with whole numbers whole and days without a clock."""
    rows, encoder = rows.copy(), model.schema_.encoder
    time = encoder.rules.roles(encoder.names).get("time")
    for name, values in rows.items():
        if name == time:
            rows[name] = written_times(model, values)
        elif Date.has_type(values):
            rows[name] = _days_or_times(values)
        elif pd.api.types.is_float_dtype(values):
            rows[name] = values.convert_dtypes()
    return rows


def written_times(model: Any, times: pd.Series) -> pd.Series:
    """Periods such as 2024-Q1 keep their form, so that the rows join the user's own."""
    encoder = model.schema_.encoder
    if not Date.has_type(times):
        return times.convert_dtypes() if pd.api.types.is_float_dtype(times) else times
    column = encoder.column(encoder.rules.roles(encoder.names)["time"])
    if "%" not in (form := encoder.rules.time_format or column.notation.get("format", "")):
        return _days_or_times(times)
    if not encoder.rules.time_format:  # In a format that was found, a space is any separator.
        form = re.sub(r"(?<!%)\b([qwm]) (?=%[qVm])", lambda letter: letter[1].upper(), form)
        form = form.replace("%q q", "%qQ").replace(" ", "-")
    spelt = {
        time: time.strftime(form.replace("%q", str(time.quarter)))
        for time in times.dropna().unique()
    }
    return times.map(spelt)


def _days_or_times(times: pd.Series) -> pd.Series:
    days = not times.dt.tz and (times.dropna() == times.dropna().dt.normalize()).all()
    return times.dt.date if days else times
