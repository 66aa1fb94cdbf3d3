"""How a saved model answers a request: a method with intervals, and an assessor with coverage."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from canet import limits
from canet.data.sets.dataset import Dataset
from canet.data.tables.cells import CellReader
from canet.data.tables.inputs import plain_number, read_bounds
from canet.data.tables.names import find_column, fold
from canet.data.tables.novelty import Novelty
from canet.errors import CaNetError, require_choice, require_number
from canet.estimators.assessor import CoverageAssessor
from canet.estimators.interface import IntervalMethod
from canet.evaluation.explanations import EXPLAINED
from canet.experiments.predicting.acceptances import Acceptances
from canet.experiments.predicting.reasons import Reasons
from canet.experiments.predicting.request import Request
from canet.experiments.scoring.rows import scored_rows
from canet.experiments.scoring.tolerances import tolerance_column
from canet.metrics.intervals import hits
from canet.monitoring.verdict import DriftVerdict
from canet.predictions.intervals import Intervals
from canet.predictions.shares import listed_shares, named_shares, quantile_column


class Chunk(NamedTuple):
    cells: pd.DataFrame  # as the user wrote them
    features: pd.DataFrame  # as the model takes them
    reader: CellReader


class IntervalAnswers:
    """It refuses what the method cannot give, before any row is read."""

    def __init__(
        self, model: IntervalMethod[Any], request: Request, output: Path, progress: bool | None
    ) -> None:
        self.model, self.level = model, model.level if request.level is None else request.level
        _check_explain(request)
        _check(model, request, self.level)
        self.request = request = replace(
            request,
            quantiles=listed_shares(request.quantiles) if request.quantiles else [],
            above=list(dict.fromkeys(request.above)),
        )
        self._acceptances = Acceptances(model, request, self.level)
        self._reasons = Reasons(model, request, self.level, output, progress)
        self._doubts: set[str] = set()

    @property
    def columns(self) -> list[str]:
        names = list(Intervals._fields)
        if fold(self.model.schema_.encoder.rules.prediction or "") == "prediction":
            names.remove("prediction")  # The input has that very column.
        if self.request.accept is not None:
            names.append("accepted")
        names += map(quantile_column, self.request.quantiles)
        names += map(_probability_column, self.request.above)
        return [*names, "why"] if self.request.explain else names

    def answer(self, chunk: Chunk, novelty: Novelty) -> pd.DataFrame:
        model, request, (cells, features, reader) = self.model, self.request, chunk
        within: float | str | np.ndarray | None = request.within
        if column := tolerance_column(request.within, cells, "the input"):
            within = reader.numbers(cells[column]).to_numpy(float)
        rows = model.predict_interval(
            features,
            self.level,
            request.side,
            within=within,
            accept=request.accept,
            novelty=novelty,
        )
        self._acceptances.add(features, within, rows)
        # The unusual rows are counted above, and only there.
        if request.quantiles:
            rows = rows.assign(**self._quantiles(chunk))
        for above in request.above:
            rows[_probability_column(above)] = self._probabilities(chunk, above)
        if request.explain:
            rows["why"] = self._reasons.column(cells, features)
        return rows

    def _quantiles(self, chunk: Chunk) -> dict[str, np.ndarray]:
        cells, features, reader = chunk
        asked = named_shares(self.request.quantiles, cells, reader, "the input")
        return self.model.distributions(features, Novelty(), "quantiles").named_quantiles(asked)

    def _probabilities(self, chunk: Chunk, above: float | str) -> pd.Series:
        cells, features, reader = chunk
        if isinstance(above, str):
            thresholds = reader.numbers(cells[find_column(above, cells, "the input")])
        else:
            thresholds = pd.Series(float(above), cells.index)
        rows = self.model.distributions(features, Novelty(), "probabilities")
        chances = rows.above(thresholds.fillna(0).to_numpy(float))
        if doubt := rows.support.extrapolation(thresholds.to_numpy(float)):
            self._doubts.add(doubt)
        return pd.Series(chances, cells.index).mask(thresholds.isna())

    def scored(self, rows: pd.DataFrame, data: Dataset) -> pd.DataFrame:
        """With the outcomes, and whether each would have been inside without any update."""
        rows = scored_rows(rows, data, self.model)
        if not (updates := self.model.updates_):
            return rows.assign(fitted_hit=hits(rows))
        fitted = self.model.predictions(data.features.iloc[rows.index], Novelty()).updated(None)
        lower, upper, *_ = fitted.intervals(updates.adaptation.level)
        return rows.assign(fitted_hit=rows["y"].between(lower, upper))

    def advised(self, verdict: DriftVerdict) -> DriftVerdict:
        return verdict

    def lines(self, scored: pd.DataFrame | None) -> list[str]:
        return self._acceptances.lines(scored) + self._reasons.lines()

    def warnings(self) -> list[str]:
        return self._acceptances.warnings() + sorted(self._reasons.warnings | self._doubts)


class CoverageAnswers:
    """The intervals are another tool's. ``settings`` may name the columns that hold them."""

    def __init__(self, model: CoverageAssessor, request: Request, settings: dict[str, Any]) -> None:
        for names, asked in {
            "explain": request.explain is not None,
            "within and accept": request.chooses,
            "side, quantiles and above": request.asks_beyond_intervals,
            "totals and samples": request.totals is not None or request.samples is not None,
        }.items():
            if asked:
                raise CaNetError(f"an assessor gives coverage only; leave out {names}")
        self.model, self.level = model, model.level if request.level is None else request.level
        self.columns = ["coverage"]
        saved = zip(("lower", "upper"), model.state_.bound_names, strict=True)
        self._bounds = {key: settings[key] or name for key, name in saved}

    def answer(self, chunk: Chunk, novelty: Novelty) -> pd.DataFrame:
        cells, features, reader = chunk
        found = {key: find_column(name, cells) for key, name in self._bounds.items()}
        rows = pd.DataFrame({key: read_bounds(reader, cells[name]) for key, name in found.items()})
        whole = rows.dropna()
        coverage = self.model.predict(
            features.loc[whole.index], whole["lower"], whole["upper"], novelty=novelty
        )
        return rows.assign(coverage=pd.Series(coverage, whole.index))

    def scored(self, rows: pd.DataFrame, data: Dataset) -> pd.DataFrame:
        rows = scored_rows(rows, data)
        return rows.assign(fitted_hit=hits(rows))

    def advised(self, verdict: DriftVerdict) -> DriftVerdict:
        """No update or refit of ours can mend these intervals."""
        if not verdict.test.alarm:
            return replace(verdict, drift="No drift was found.")
        drift = (
            f"Drift: the intervals have missed too often since about {verdict.test.onset}. "
            "Recalibrate the tool that made them, and run task=assess again."
        )
        return replace(verdict, drift=drift)

    def lines(self, scored: pd.DataFrame | None) -> list[str]:
        return []

    def warnings(self) -> list[str]:
        return []


Answers = IntervalAnswers | CoverageAnswers


def _check(model: IntervalMethod[Any], request: Request, level: float) -> None:
    model.check_level(level)
    model.check_side(request.side)
    if request.chooses and request.totals is not None:
        raise CaNetError("a total has one interval; leave out within and accept, or totals")
    model.check_choice(request.within, request.accept, request.side)
    if request.quantiles or request.above:
        model.require_distribution("quantiles and probabilities")
    if request.totals is not None:
        model.check_totals()
        if request.quantiles or request.above:
            raise CaNetError("a total has one interval; leave out quantiles and above")
    if request.samples is not None:
        model.check_draws("samples")
        require_number("samples", request.samples, 1, limits.MAX_COLUMNS, whole=True)
        if request.totals is not None:
            raise CaNetError("samples are of rows; leave out totals, and sum each sample's column")
    for threshold in request.above:
        if not isinstance(threshold, str):
            require_number("above", threshold, -math.inf)


def _check_explain(request: Request) -> None:
    if request.explain is None:
        return
    require_choice("explain", request.explain, EXPLAINED)
    if request.totals is not None:
        raise CaNetError("explain is for rows and not for totals; leave out one of them")
    if request.explain == "width" and request.side != "both":
        raise CaNetError(
            "a one-sided bound has no width; leave out side, or use explain=prediction"
        )


def _probability_column(above: float | str) -> str:
    return f"p_above_{above if isinstance(above, str) else plain_number(above)}"
