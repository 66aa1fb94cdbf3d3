"""Scores from Python: a run's figures from arrays, and a scorer for scikit-learn."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from canet.assessors.inputs import midpoints
from canet.data.tables.encoding import Encoder
from canet.data.tables.inputs import as_numbers, as_table, has_names
from canet.data.tables.rules import ColumnRules
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError, require_number
from canet.estimators.assessor import require_ordered, require_probabilities
from canet.evaluation.evaluation import Evaluation, TableEvaluation
from canet.metrics.conditional import CONDITIONAL_METRICS
from canet.metrics.intervals import interval_score


def score(
    y: Any, lower: Any, upper: Any, coverage: Any = None, level: float = 0.95, X: Any = None
) -> dict[str, float | None]:
    """Score any tool's intervals, as a run scores its test rows.

    Args:
        y: Each row's outcome.
        lower, upper: Each row's bounds.
        coverage: Each row's estimated chance of being inside, if the tool gives one.
        level: The share of outcomes that the intervals claim to hold.
        X: The features. With them, it also measures how the hits vary from row to row.

    Returns:
        The figures of a run's ``metrics.json``, as a dict, with None for those that are undefined.

    >>> score([1, 2, 3, 9], lower=[0, 1, 2, 3], upper=[2, 3, 4, 5])["cp"]
    0.75
    """
    require_number("level", level, 0, 1, strict=True)
    given = {"y": y, "lower": lower, "upper": upper}
    given |= {} if coverage is None else {"coverage": coverage}
    table, rules = None if X is None else as_table(X), ColumnRules.parse(None)
    for name, values in given.items():
        if np.ndim(values) == 0 or np.shape(values)[1:] not in ((), (1,)) or not len(values):
            raise CaNetError(f"{name} has shape {np.shape(values)}; give one number for each row")
    for name, values in (given | ({} if table is None else {"X": table})).items():
        if len(values) != len(y):
            raise CaNetError(f"y has {len(y):,} rows but {name} has {len(values):,}")
    read = {k: as_numbers(v, k, len(y), rules, k in ("lower", "upper")) for k, v in given.items()}
    require_ordered(read["lower"], read["upper"])
    require_probabilities(read.setdefault("coverage", np.full(len(y), np.nan)), "coverage")
    middle = midpoints(read["lower"], read["upper"], Scale.fit(read["y"]))
    rows = pd.DataFrame(read).assign(prediction=middle)
    target_sd = float(read["y"].std())
    if table is None:
        metrics = Evaluation(rows, level, target_sd).metrics | dict.fromkeys(CONDITIONAL_METRICS)
        return without_open_midpoints(metrics)
    encoder = Encoder.fit(table, rules)
    encoder = encoder.by_name() if has_names(X) else encoder
    evaluation = TableEvaluation(rows, level, target_sd, features=table, encoder=encoder)
    return without_open_midpoints(evaluation.metrics | evaluation.conditional_metrics)


def without_open_midpoints(metrics: dict[str, float | None]) -> dict[str, float | None]:
    """One-sided intervals have no midpoint to score."""
    return metrics | dict.fromkeys(("mae", "rmse", "bias") if metrics["iw"] is None else ())


class IntervalScorer:
    """A scorer for scikit-learn's searches, as in ``scoring=canet.interval_scorer``.

    Args:
        estimator: A fitted model, or a Pipeline or a search that ends in one.
        X, y: The rows to score, and their outcomes.
        sample_weight: How much each row counts.

    Returns:
        Minus the mean interval score at the model's own level, so that greater is better.
    """

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        while isinstance(estimator, Pipeline) or hasattr(estimator, "best_estimator_"):
            if isinstance(estimator, Pipeline):
                X = estimator[:-1].transform(X) if len(estimator) > 1 else X
                estimator = estimator[-1]
            else:
                estimator = estimator.best_estimator_
        if source := getattr(estimator, "source_", None):
            source.require_seen_outcomes("interval scores", "compare settings in a sweep")
        rows = estimator.predict_interval(X).assign(y=np.ravel(y))
        if sample_weight is not None:
            rows["weight"] = np.ravel(sample_weight)
        return -interval_score(rows, estimator.level)

    def _accept_sample_weight(self) -> bool:
        """Without metadata routing, scikit-learn asks this of each of several scorers."""
        return True

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def __repr__(self) -> str:
        return "canet.interval_scorer"


interval_scorer = IntervalScorer()
