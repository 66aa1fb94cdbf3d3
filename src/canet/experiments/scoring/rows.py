"""A data set's rows with their intervals and outcomes, as an evaluation takes them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.data.tables.novelty import Novelty
from canet.estimators.base import TableEstimator
from canet.estimators.interface import IntervalMethod
from canet.evaluation.evaluation import TableEvaluation
from canet.evaluation.variables import audited_columns
from canet.experiments.folder.results import PREDICTION_COLUMNS
from canet.experiments.scoring.dropped import without_dropped
from canet.metrics.calibration import Binning
from canet.metrics.clusters import CLUSTER_COLUMNS, counted_rows


def before_test(method: IntervalMethod[Any], data: Dataset) -> IntervalMethod[Any]:
    """A model that has just been trained, ready to predict all test rows in one call."""
    if not len(data.test):
        return method
    return method.with_source(method.source_.before_test(replace(data, train=data.train[:0]))[0])


def after_test(method: IntervalMethod[Any], data: Dataset) -> IntervalMethod[Any]:
    """The model that knows all the test rows."""
    if not len(data.test):
        return method
    y = data.target.to_numpy(float)[data.test]
    return method.with_source(method.source_.after(data.features.iloc[data.test], y))


def predicted_rows(
    method: IntervalMethod[Any], data: Dataset, level: float, novelty: Novelty, side: str = "both"
) -> pd.DataFrame:
    """The test rows with their intervals, ready to be scored."""
    if not len(data.test):
        return scored_rows(pd.DataFrame(columns=PREDICTION_COLUMNS, dtype=float), data)
    features = data.features.iloc[data.test]
    rows = method.predict_interval(features, level, side, novelty=novelty)
    rows = rows.assign(**method.source_.scored_columns(features, level))
    return scored_rows(rows.set_axis(data.test), data, method)


def held_out_rows(intervals: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """As ``scored_rows``, for intervals whose index is positions among the training rows."""
    return scored_rows(intervals.set_axis(data.train[intervals.index]), data)


def scored_rows(
    intervals: pd.DataFrame, data: Dataset, method: IntervalMethod[Any] | None = None
) -> pd.DataFrame:
    """Adds the outcomes, and the columns by which rows count. The index is positions in ``data``.

    With the ``method`` that has just predicted them, its whole distribution is scored too.
    """
    at = intervals.index.to_numpy(int)
    rows = intervals.assign(y=data.target.to_numpy(float)[at])
    if method:
        features = data.features.iloc[at]
        rows["crps"] = method.row_crps(features, rows["y"].to_numpy())
        rows = with_exact_coverage(rows, features, data)
    unit = "unit" if (data.columns or {}).get("group") else "original"
    columns = {"moment": data.time, unit: data.group, "weight": data.weight}
    for name, values in (columns | {"censored": data.censored}).items():
        if values is not None:
            rows[name] = values[at]
    return counted_rows(rows).sort_index()


def with_exact_coverage(rows: pd.DataFrame, features: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    if not data.exact_coverage:
        return rows
    exact = data.exact_coverage(features, rows["lower"].to_numpy(), rows["upper"].to_numpy())
    return rows.assign(exact_coverage=np.asarray(exact))


def evaluation_of(
    model: TableEstimator[Any],
    rows: pd.DataFrame,
    data: Dataset,
    level: float,
    binning: Binning,
    audit: Sequence[str],
) -> TableEvaluation:
    named = audited_columns(audit, model.schema_.encoder.names)
    return TableEvaluation(
        rows,
        level,
        model.schema_.target_sd,
        binning,
        features=without_dropped(data, model, named).features,
        encoder=model.schema_.encoder,
        audit=audit,
        most_miss=model.most_miss(),
    )


def numbered(rows: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """In the table's order, each with its place among the table's rows, counted from 0."""
    optional = (*CLUSTER_COLUMNS, "weight", "censored", "step", "accepted")
    columns = PREDICTION_COLUMNS + [name for name in optional if name in rows]
    table = rows[columns].set_axis(data.target.index[rows.index]).sort_index()
    return table.rename_axis("row").reset_index()
