"""``within`` and ``accept`` in a run: its rows at the tolerance, and their figures."""

import math
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.data.tables.cells import CellReader
from canet.data.tables.names import find_column
from canet.data.tables.novelty import Novelty
from canet.data.tables.rules import ColumnRules
from canet.errors import CaNetError
from canet.estimators.distributional import DistributionMethod
from canet.estimators.interface import IntervalMethod
from canet.evaluation.evaluation import Evaluation, Metrics
from canet.experiments.scoring.referrals import referral_tables
from canet.experiments.scoring.rows import (
    held_out_rows,
    numbered,
    scored_rows,
    with_exact_coverage,
)
from canet.experiments.scoring.run import Contents
from canet.metrics.calibration import Binning
from canet.metrics.intervals import ESTIMATE_METRICS
from canet.predictions.predictions import DistributionPredictions
from canet.predictions.tolerance import Tolerance
from canet.report.tolerance_words import tolerance_lines

_NONE_ACCEPTED = "no held-out row is accepted; raise within, or lower accept"


class Asked(NamedTuple):
    """What a run is asked for beside its level."""

    within: float | str | None = None
    accept: float | None = None

    @property
    def given(self) -> bool:
        return self.within is not None or self.accept is not None

    def check(self, method: IntervalMethod[Any]) -> None:
        method.check_choice(self.within, self.accept)

    def tolerance(self, distances: np.ndarray | None) -> Tolerance | None:
        if distances is not None:
            return Tolerance(distances)
        return None if self.within is None else Tolerance.fixed(self.within)

    def distances(self, data: Dataset) -> np.ndarray | None:
        """Each row's, if ``within`` names a column. A bad one is refused before a fit is spent."""
        table = data.features.rename(columns=str)
        if (name := tolerance_column(self.within, table, data.name)) is None:
            return None
        if not len(data.test):
            raise CaNetError(
                f"a tolerance from the column {name!r} is scored on test rows; raise "
                "data.test_share, or give within as a number or a share"
            )
        # A dropped column is still text, whose decimal mark is that of the table's other columns.
        rules = ColumnRules.parse(data.columns)
        marks = {own["decimal"] for own in rules.notations.values() if "decimal" in own}
        reader = CellReader(rules, trained={name: {"decimal": marks.pop()}} if marks else {})
        sizes = reader.numbers(table[name]).to_numpy(float)
        counted = data.test if data.weight is None else data.test[data.weight[data.test] > 0]
        if np.isnan(sizes[counted]).all():
            raise CaNetError(f"{name!r} is blank in every test row; give within another column")
        return np.asarray(Tolerance.read(sizes, table, rules).size)


def tolerance_column(within: float | str | None, table: pd.DataFrame, where: str) -> str | None:
    """None unless ``within`` is a column's name."""
    if not isinstance(within, str) or (within not in table and Tolerance.fixed(within)):
        return None
    return find_column(within, table, f"for within, {where}")


def accepted_metrics(evaluation: Evaluation) -> Metrics:
    if "accepted" not in evaluation.rows:
        return {}
    accepted, clusters = evaluation.rows["accepted"].to_numpy(bool), evaluation.clusters
    right = clusters.take(accepted).mean(evaluation.hit[accepted]) if accepted.any() else None
    return {"accepted_share": clusters.mean(accepted), "accepted_cp": right}


def at_tolerance(
    method: IntervalMethod[Any], data: Dataset, level: float, asked: Asked, binning: Binning
) -> Contents:
    """On the test rows, or if there are none on the held-out training rows."""
    if not asked.given:
        return Contents()
    distances, found = asked.distances(data), Contents()
    if len(data.test):
        rows, kind = _test_rows(method, data, level, asked, distances), "test"
    else:
        # Any other method has been refused.
        rows = cast(DistributionMethod[Any], method).out_of_fold(asked.within, asked.accept)
        rows, kind = held_out_rows(rows, data), "held-out training"
    if blank := int(rows["coverage"].isna().sum()):
        found.warnings.append(
            f"{blank:,} of the test rows have no {asked.within!r}, and are left out of the "
            "figures at the tolerance"
        )
    rows = rows.dropna(subset="coverage")
    rows = with_exact_coverage(rows, data.features.iloc[rows.index], data)
    evaluation = Evaluation(rows, level, binning=binning)
    facts: dict[str, Any] = asked._asdict() | {"by_row": distances is not None}
    metrics = {} if asked.within is None else _within_metrics(evaluation)
    found.tables["tolerance"] = numbered(rows, data)
    if asked.accept is not None:
        predictions = _predictable(method, data, rows.index.to_numpy(int))
        tolerance = asked.tolerance(distances)
        choice = predictions.choice(level, "both", tolerance, asked.accept)
        threshold = choice.acceptance.threshold
        facts["threshold"] = threshold if math.isfinite(threshold) else None
        facts["guaranteed"] = choice.acceptance.guaranteed
        metrics |= accepted_metrics(evaluation)
        found.tables |= referral_tables(method.schema_.encoder, data, rows)
        if not rows["accepted"].any():
            found.warnings.append(
                predictions.none_accepted(choice) if len(predictions) else _NONE_ACCEPTED
            )
    facts["lines"] = tolerance_lines(evaluation, facts, f"{len(rows):,} {kind} rows")
    found.facts["tolerance"] = facts
    if len(data.test):
        found.metrics = metrics
    else:
        found.metrics, found.validation = dict.fromkeys(metrics), metrics
    return found


def _test_rows(
    method: IntervalMethod[Any],
    data: Dataset,
    level: float,
    asked: Asked,
    distances: np.ndarray | None,
) -> pd.DataFrame:
    features = data.features.iloc[data.test]
    within = asked.within if distances is None else distances[data.test]
    rows = method.predict_interval(
        features, level, within=within, accept=asked.accept, novelty=Novelty()
    )
    return scored_rows(rows.set_axis(data.test), data)


def _predictable(
    method: IntervalMethod[Any], data: Dataset, positions: np.ndarray
) -> DistributionPredictions:
    """Of those of the rows that the method can predict as it stands, which may be none."""
    own = positions[method.source_.windows(data.features.iloc[positions])[0]]
    too_late = method.source_.reached(data.features.iloc[own], data.target.to_numpy(float)[own])[0]
    return method.distributions(data.features.iloc[own[~too_late]], Novelty(), "accepted rows")


def _within_metrics(evaluation: Evaluation) -> Metrics:
    scores = dict(evaluation.metrics)
    if "exact_coverage" in evaluation.rows:
        # The level has nothing to do with these bounds, so the constant is their mean coverage.
        exact, mean = evaluation.rows["exact_coverage"].to_numpy(), evaluation.clusters.mean
        scores["coverage_mae_constant"] = mean(np.abs(exact - mean(exact)))
    kept = ("cp", *ESTIMATE_METRICS, "coverage_mae", "coverage_mae_constant")
    return {f"within_{name}": scores[name] for name in kept if name in scores}
