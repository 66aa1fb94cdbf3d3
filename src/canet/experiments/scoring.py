"""The one way in which intervals are scored, whichever task has made them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from canet.data.schemes import sample_rows
from canet.data.sets.dataset import Dataset
from canet.data.tables.novelty import Novelty
from canet.estimators.base import TableEstimator
from canet.estimators.interface import IntervalMethod
from canet.evaluation.findings import diagnose, worst_rows
from canet.experiments.folder.results import PREDICTION_COLUMNS
from canet.forecasting.results import with_steps
from canet.metrics.calibration import Binning
from canet.metrics.clusters import CLUSTER_COLUMNS, counted_rows
from canet.metrics.conditional import CONDITIONAL_METRICS, conditional_scores
from canet.metrics.groups import by_group
from canet.metrics.intervals import hits, score

_MOST_GROUPED_ROWS = 100_000


def scoring_windows(
    method: IntervalMethod[Any], data: Dataset
) -> Iterator[tuple[np.ndarray, pd.DataFrame]]:
    """The positions and the features of the test rows, in the batches in which to predict them.

    A forecaster predicts a horizon at a time, and then takes its outcomes into its history.
    """
    for own in (data.test[each] for each in method._windows(data.features.iloc[data.test])):
        features = data.features.iloc[own]
        yield own, features
        method._with_history(features, data.target.to_numpy(float)[own])


def predicted_rows(
    method: IntervalMethod[Any], data: Dataset, level: float, novelty: Novelty, side: str = "both"
) -> pd.DataFrame:
    """The test rows with their intervals, ready to be scored."""
    if not len(data.test):
        return scored_rows(pd.DataFrame(columns=PREDICTION_COLUMNS, dtype=float), data)
    parts = []
    for own, features in scoring_windows(method, data):
        rows = method.predict_interval(features, level, side, novelty=novelty)
        rows = with_steps(method, features, rows, level)
        parts.append(scored_rows(rows.set_axis(own), data, method))
    return pd.concat(parts).sort_index()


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
    for name, values in {"moment": data.time, unit: data.group, "weight": data.weight}.items():
        if values is not None:
            rows[name] = values[at]
    return counted_rows(rows).sort_index()


def with_exact_coverage(rows: pd.DataFrame, features: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    if not data.exact_coverage:
        return rows
    exact = data.exact_coverage(features, rows["lower"].to_numpy(), rows["upper"].to_numpy())
    return rows.assign(exact_coverage=np.asarray(exact))


class Scoring(NamedTuple):
    """How a job judges intervals at a level. ``rows`` are as ``scored_rows`` gives them."""

    level: float
    binning: Binning | None = None
    audit: Sequence[str] = ()

    def metrics(
        self, model: TableEstimator[Any], rows: pd.DataFrame, data: Dataset | None = None
    ) -> dict[str, float | None]:
        """With ``data``, also how coverage varies with the features, which has no weighted form."""
        metrics = score(rows, self.level, model.schema_.target_sd, self.binning)
        if data is None:
            return metrics
        if "weight" in rows or not len(rows):
            return metrics | dict.fromkeys(CONDITIONAL_METRICS)
        rows = rows.iloc[sample_rows(len(rows), _MOST_GROUPED_ROWS)]
        inputs = model.schema_.encoder.transform(data.features.iloc[rows.index])[0]
        widths = (rows["upper"] - rows["lower"]).to_numpy()
        return metrics | conditional_scores(inputs, widths, hits(rows), self.level)

    def tables(
        self, model: TableEstimator[Any], rows: pd.DataFrame, data: Dataset
    ) -> dict[str, pd.DataFrame]:
        """Where the intervals hold and fail."""
        encoder, features = model.schema_.encoder, data.features.iloc[rows.index]
        step = len(rows) // _MOST_GROUPED_ROWS + 1
        return diagnose(encoder, features, rows, self.level, self.audit, model.most_miss()) | {
            "groups": by_group(rows[::step], encoder.groupings(features[::step]), self.level),
            "worst_rows": worst_rows(features, rows, data.target.index[rows.index]),
        }


def numbered(rows: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """In the table's order, each with its place among the table's rows, counted from 0."""
    optional = (*CLUSTER_COLUMNS, "weight", "step", "accepted")
    columns = PREDICTION_COLUMNS + [name for name in optional if name in rows]
    table = rows[columns].set_axis(data.target.index[rows.index]).sort_index()
    return table.rename_axis("row").reset_index()
