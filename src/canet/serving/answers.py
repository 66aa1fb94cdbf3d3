"""What an exported model answers to a request."""

import math
from typing import Any

import numpy as np
import pandas as pd

from canet.data.tables.inputs import read_bounds
from canet.data.tables.kinds import Category
from canet.data.tables.names import fold
from canet.errors import CaNetError
from canet.estimators.assessor import CoverageAssessor
from canet.estimators.base import TableEstimator
from canet.predictions.tolerance import Tolerance

# MLflow drops the columns that a signature lacks, so a tolerance for each row needs a known name.
TOLERANCE = "tolerance"


def bound_columns(assessor: CoverageAssessor) -> list[str]:
    """Bounds that were computed from one column in Python both carry its name."""
    names = list(assessor.state_.bound_names)
    return names if len(set(names)) == 2 else ["lower", "upper"]


def answer(
    model: TableEstimator[Any],
    rows: pd.DataFrame,
    level: float | None = None,
    side: str | None = None,
    within: str | None = None,
    accept: float | None = None,
) -> pd.DataFrame:
    """The same columns whatever is asked, since Spark fixes them before it sees a row."""
    _require_single_values(rows)
    features = _with_none_restored(model, rows).reindex(columns=model.schema_.encoder.names)
    if isinstance(model, CoverageAssessor):
        return pd.DataFrame({"coverage": _coverage(model, rows, features)}, rows.index)
    distance = rows.get(within, within)
    if model.distributional and isinstance(distance, str) and not Tolerance.fixed(distance):
        raise CaNetError(
            f"within={within!r} is no number, share or input of this request; send each row's "
            f"distance in the column {TOLERANCE!r}, with within={TOLERANCE!r}"
        )
    found = model.predict_interval(features, level, side or "both", within=distance, accept=accept)
    return found.assign(accepted=None) if model.distributional and accept is None else found


def _require_single_values(rows: pd.DataFrame) -> None:
    """JSON and Spark can nest, and a category or a text would read a list as its spelling."""
    for name, cells in rows.items():
        if cells.dtype == object and {dict, list, np.ndarray} & set(map(type, cells)):
            raise CaNetError(f"column {name!r} holds a list or an object; send one value per cell")


def _with_none_restored(model: TableEstimator[Any], features: pd.DataFrame) -> pd.DataFrame:
    """MLflow reads a CSV's ``None`` as NaN, whatever the signature says, and a blank too."""
    features = features.copy()
    for column in (*model.schema_.encoder.columns, *model.source_.key_columns):
        given = column.name in features
        if not (given and isinstance(column, Category) and features[column.name].hasnans):
            continue
        cells, labels = features[column.name].astype(object), set(map(fold, column.categories))
        lost = [isinstance(cell, float) and math.isnan(cell) for cell in cells]
        if "none" in labels and any(lost):
            if "" in labels:
                raise CaNetError(
                    f"MLflow reads 'None' and a blank alike, and column {column.name!r} had both "
                    "in training; send 'none' for the category, and '?' for a blank"
                )
            features[column.name] = cells.mask(np.array(lost), "None")
    return features


def _coverage(assessor: CoverageAssessor, rows: pd.DataFrame, features: pd.DataFrame) -> np.ndarray:
    """NaN where a bound is blank."""
    reader = assessor.schema_.encoder.reader(rows.columns)
    lower, upper = (read_bounds(reader, rows[name]).to_numpy() for name in bound_columns(assessor))
    whole, coverage = ~(np.isnan(lower) | np.isnan(upper)), np.full(len(rows), np.nan)
    if whole.any():
        coverage[whole] = assessor.predict(features[whole], lower[whole], upper[whole])
    return coverage
