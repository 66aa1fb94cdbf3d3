"""``within`` and ``accept`` in a run: its rows at the tolerance, and their figures."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.data.tables.cells import CellReader
from canet.data.tables.novelty import Novelty
from canet.data.tables.rules import ColumnRules, find_column
from canet.errors import CaNetError
from canet.experiments.referrals import referral_tables
from canet.experiments.scoring import numbered, scored_rows, with_exact_coverage
from canet.metrics.calibration import Binning
from canet.metrics.clusters import Clusters
from canet.metrics.intervals import ESTIMATE_METRICS, hits, score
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
        rows = method._out_of_fold(asked.within, asked.accept)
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
        rule = method._acceptance(asked.accept, within, level, "both")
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
    # A forecaster's history takes in the outcomes, and the run's own must not have them yet.
    method, parts = copy.copy(method), []
    for own in (data.test[each] for each in method._windows(data.features.iloc[data.test])):
        features = data.features.iloc[own]
        within = asked.within if distances is None else distances[own]
        rows = method.predict_interval(
            features, level, within=within, accept=asked.accept, novelty=Novelty()
        )
        parts.append(rows.set_axis(own))
        method._with_history(features, data.target.to_numpy(float)[own])
    return scored_rows(pd.concat(parts), data)


def _none_accepted(
    method: Any,
    data: Dataset,
    rows: pd.DataFrame,
    level: float,
    asked: Asked,
    distances: np.ndarray | None,
) -> str:
    own = rows.index.to_numpy(int)
    if len(data.test):  # A forecaster can predict only its first horizon.
        own = own[method._windows(data.features.iloc[own])[0]]
    elif method.forecasts and (method.columns or {}).get("horizon"):
        return "no held-out row is accepted; raise within, or lower accept"
    within = asked.within if distances is None else distances[own]
    return str(method._none_accepted(data.features.iloc[own], asked.accept, within, level))


def _within_metrics(rows: pd.DataFrame, level: float, binning: Binning) -> dict[str, float | None]:
    scores = score(rows, level, 0, binning)
    if "exact_coverage" in rows:
        # The level has nothing to do with these bounds, so the constant is their mean coverage.
        exact, mean = rows["exact_coverage"].to_numpy(), Clusters.of(rows).mean
        scores["coverage_mae_constant"] = mean(np.abs(exact - mean(exact)))
    kept = ("cp", *ESTIMATE_METRICS, "coverage_mae", "coverage_mae_constant")
    return {f"within_{name}": scores[name] for name in kept if name in scores}
