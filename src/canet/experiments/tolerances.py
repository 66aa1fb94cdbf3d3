"""``within`` and ``accept`` in a run: its rows at the tolerance, and their figures."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from canet.data.inputs import Inputs
from canet.data.sets.dataset import Dataset
from canet.data.tables.cells import CellReader
from canet.data.tables.novelty import Novelty
from canet.data.tables.rules import ColumnRules, find_column
from canet.errors import CaNetError
from canet.experiments.referrals import referral_tables
from canet.experiments.scoring import in_turn, numbered, scored_rows, with_exact_coverage
from canet.metrics.calibration import Binning
from canet.metrics.clusters import Clusters
from canet.metrics.intervals import ESTIMATE_METRICS, hits, score
from canet.predictions.acceptance import Acceptance
from canet.predictions.choice import Choice
from canet.predictions.predictions import DistributionPredictions
from canet.predictions.tolerance import Tolerance
from canet.report.tolerance_words import tolerance_lines


class Asked(NamedTuple):
    """What a run is asked for beside its level."""

    within: float | str | None = None
    accept: float | None = None

    @property
    def given(self) -> bool:
        return self.within is not None or self.accept is not None

    def check(self, method: Any) -> None:
        if self.given:
            method.check_choice(self.within, self.accept)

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


def accepted_metrics(rows: pd.DataFrame) -> dict[str, float | None]:
    if "accepted" not in rows:
        return {}
    accepted, clusters = rows["accepted"].to_numpy(bool), Clusters.of(rows)
    right = clusters.take(accepted).mean(hits(rows)[accepted]) if accepted.any() else None
    return {"accepted_share": clusters.mean(accepted), "accepted_cp": right}


class ToleranceResults(NamedTuple):
    facts: dict[str, Any]
    metrics: dict[str, float | None]
    tables: dict[str, pd.DataFrame]
    warnings: list[str]


def tolerance_results(
    method: Any, data: Dataset, level: float, asked: Asked, binning: Binning
) -> ToleranceResults:
    """On the test rows, or if there are none on the held-out training rows."""
    distances, warnings = asked.distances(data), []
    if len(data.test):
        rows = _test_rows(method, data, level, asked, distances)
    else:
        rows = method.out_of_fold(asked.within, asked.accept)
        rows = scored_rows(rows.set_axis(data.train[rows.index]), data)
    if blank := int(rows["coverage"].isna().sum()):
        warnings.append(
            f"{blank:,} of the test rows have no {asked.within!r}, and are left out of the "
            "figures at the tolerance"
        )
    rows = rows.dropna(subset="coverage")
    features = data.features.iloc[rows.index]
    rows = with_exact_coverage(rows, features, data)
    within = asked.within if distances is None else distances[rows.index]
    facts: dict[str, Any] = asked._asdict() | {"by_row": distances is not None}
    metrics = {} if asked.within is None else _within_metrics(rows, level, binning)
    tables = {"tolerance": numbered(rows, data)}
    if asked.accept is not None:
        rule = acceptance(method, asked.accept, within, level)
        facts["threshold"] = rule.threshold if math.isfinite(rule.threshold) else None
        facts["guaranteed"] = rule.guaranteed
        metrics |= accepted_metrics(rows)
        tables |= referral_tables(method.schema_.encoder, data, rows)
        if not rows["accepted"].any():
            warnings.append(_none_accepted(method, data, rows, level, asked, distances))
    scored_on = f"{len(rows):,} {'test' if len(data.test) else 'held-out training'} rows"
    facts["lines"] = tolerance_lines(rows, facts, scored_on)
    return ToleranceResults(facts, metrics, tables, warnings)


def _test_rows(
    method: Any, data: Dataset, level: float, asked: Asked, distances: np.ndarray | None
) -> pd.DataFrame:
    parts = []
    for own, model in in_turn(method, data):
        features = data.features.iloc[own]
        within = asked.within if distances is None else distances[own]
        rows = model.predict_interval(
            features, level, within=within, accept=asked.accept, novelty=Novelty()
        )
        parts.append(rows.set_axis(own))
    return scored_rows(pd.concat(parts), data)


def _none_accepted(
    method: Any,
    data: Dataset,
    rows: pd.DataFrame,
    level: float,
    asked: Asked,
    distances: np.ndarray | None,
) -> str:
    own, source = rows.index.to_numpy(int), method.source_
    own = own[source.windows(data.features.iloc[own])[0]]  # those that it can predict now
    if source.reached(data.features.iloc[own], data.target.to_numpy(float)[own])[0].any():
        return "no held-out row is accepted; raise within, or lower accept"
    within = asked.within if distances is None else distances[own]
    return none_accepted(method, data.features.iloc[own], asked.accept, within, level)


def _choice(model: Any, accept: float | None, within: Any, level: float, side: str) -> Choice:
    """Of distances for each row, only the fact that there are such counts."""
    tolerance = None if within is None else Tolerance.fixed(within) or Tolerance(np.empty(0))
    predictions: DistributionPredictions = model.predictions_of(Inputs(np.empty((0, 0))))
    return predictions.choice(level, side, tolerance, accept)


def acceptance(
    model: Any, accept: float, within: Any, level: float, side: str = "both"
) -> Acceptance:
    return _choice(model, accept, within, level, side).acceptance


def none_accepted(
    model: Any, features: pd.DataFrame, accept: float | None, within: Any, level: float
) -> str:
    predictions: DistributionPredictions = model.predictions(features, Novelty())
    return predictions.none_accepted(_choice(model, accept, within, level, "both"))


def _within_metrics(rows: pd.DataFrame, level: float, binning: Binning) -> dict[str, float | None]:
    scores = score(rows, level, 0, binning)
    if "exact_coverage" in rows:
        # The level has nothing to do with these bounds, so the constant is their mean coverage.
        exact, mean = rows["exact_coverage"].to_numpy(), Clusters.of(rows).mean
        scores["coverage_mae_constant"] = mean(np.abs(exact - mean(exact)))
    kept = ("cp", *ESTIMATE_METRICS, "coverage_mae", "coverage_mae_constant")
    return {f"within_{name}": scores[name] for name in kept if name in scores}
