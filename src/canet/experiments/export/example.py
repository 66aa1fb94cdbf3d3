"""A row that a model can predict, made from its schema and from no training row."""

from typing import Any

import pandas as pd

from canet.data.tables.kinds import Boolean, Category, Column, Date, Quantity, Text, Time
from canet.data.tables.times import written_times
from canet.estimators.assessor import CoverageAssessor
from canet.estimators.base import TableEstimator
from canet.serving.answers import bound_columns


def read_columns(model: TableEstimator[Any]) -> dict[str, Column]:
    """Those that a request must have, in the training table's order."""
    encoder = model.schema_.encoder
    columns = {column.name: column for column in model.source_.key_columns}
    columns |= {column.name: column for column in encoder.columns}
    return {name: columns[name] for name in encoder.names if name in columns}


def example_row(model: TableEstimator[Any]) -> pd.DataFrame:
    """In the types that JSON has."""
    encoder, columns = model.schema_.encoder, read_columns(model)
    row = {name: _typical(column) for name, column in columns.items()}
    time = encoder.rules.roles(encoder.names).get("time")
    given = model.source_.example_cells()
    labels = given.drop(columns=[time], errors="ignore").astype(str)
    row |= {k: v.item() for k, v in labels.items() if isinstance(columns.get(k), Category)}
    if name := model.source_.frame_column:
        row[name] = float(f"{given[name].item():.6g}")
    if time and time in given:
        row[time] = _written(model, given[time])
    elif time and encoder.rules.time_format and isinstance(columns[time], Date):
        row[time] = _written(model, pd.Series([pd.Timestamp(row[time])]))
    if isinstance(model, CoverageAssessor):
        mean, sd = model.schema_.scale.mean, model.schema_.scale.sd
        row |= zip(bound_columns(model), (mean - sd, mean + sd), strict=True)
    return pd.DataFrame([row])


def _written(model: TableEstimator[Any], times: pd.Series) -> Any:
    (time,) = written_times(model.schema_.encoder, times).tolist()
    return time if isinstance(time, int | float) else str(time)


def _typical(column: Column) -> Any:
    if isinstance(column, Text):
        return "some text"
    if isinstance(column, Category):
        return next(filter(None, column.categories), None)
    assert isinstance(column, Quantity)
    if not (scale := column.scales[0]):
        return None  # It only matters whether the cell is blank.
    if isinstance(column, Boolean):
        return bool(scale.mean > 0.5)
    if isinstance(column, Time):
        return Time.spell(pd.Timedelta(hours=scale.mean).floor("min")) + ":00"
    if isinstance(column, Date):
        day = pd.Timestamp(round(scale.mean), unit="D")
        return f"{day:%Y-%m-%d}" + ("T00:00:00+00:00" if column.notation.get("zoned") else "")
    return round(scale.mean) if may_be_whole(column) else float(f"{scale.mean:.6g}")


def may_be_whole(column: Quantity) -> bool:
    """The schema keeps only a column's ends."""
    scale = column.scales[0]
    return not scale or (scale.low % 1 == 0 and scale.high % 1 == 0)
