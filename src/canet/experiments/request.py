"""What task=predict is asked for, and the columns that answer it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from canet.data.tables.cells import CellReader
from canet.data.tables.inputs import as_quantiles, plain_number
from canet.data.tables.novelty import Novelty
from canet.data.tables.rules import find_column
from canet.errors import CaNetError, require_choice, require_number
from canet.estimators.assessor import CoverageAssessor
from canet.evaluation.explanations import EXPLAINED
from canet.experiments.tolerances import tolerance_column
from canet.metrics.calibration import Binning
from canet.predictions.intervals import Intervals


@dataclass(frozen=True)
class Request:
    level: float | None = None  # None: the model's own
    side: str = "both"
    quantiles: Sequence[float] = ()
    above: Sequence[float | str] = ()  # thresholds, or the names of columns that hold them
    binning: Binning | None = None  # of the ECE, if the file has outcomes
    totals: Sequence[str] | None = None  # the columns to sum by
    within: float | str | None = None  # a distance, a share such as "10%", or a column's name
    accept: float | None = None
    explain: str | None = None  # what the column ``why`` is about

    def level_of(self, model: Any) -> float:
        return model.level if self.level is None else self.level

    def checked(self, model: Any) -> Self:
        """Refuses what the model cannot give, before any row is read."""
        chooses = self.within is not None or self.accept is not None
        self._check_explain(model)
        if isinstance(model, CoverageAssessor):
            if chooses:
                raise CaNetError("an assessor gives coverage only; leave out within and accept")
            if self.side != "both" or self.quantiles or self.above:
                raise CaNetError(
                    "an assessor gives coverage only; leave out side, quantiles and above"
                )
            if self.totals is not None:
                raise CaNetError("an assessor gives coverage only; leave out totals")
            return self
        model.check_level(self.level_of(model))
        model.check_side(self.side)
        if chooses:
            if self.totals is not None:
                raise CaNetError("a total has one interval; leave out within and accept, or totals")
            model.check_choice(self.within, self.accept, self.side)
        if self.quantiles or self.above:
            model.require_distribution("quantiles and probabilities")
        if self.totals is not None:
            model.check_totals()
            if self.side != "both" or self.quantiles or self.above:
                raise CaNetError("a total has one interval; leave out side, quantiles and above")
        for threshold in self.above:
            if not isinstance(threshold, str):
                require_number("above", threshold, -math.inf)
        quantiles = as_quantiles(self.quantiles).tolist() if self.quantiles else []
        return replace(self, quantiles=quantiles, above=list(dict.fromkeys(self.above)))

    def _check_explain(self, model: Any) -> None:
        if self.explain is None:
            return
        require_choice("explain", self.explain, EXPLAINED)
        if isinstance(model, CoverageAssessor):
            raise CaNetError("an assessor gives coverage only; leave out explain")
        if self.totals is not None:
            raise CaNetError("explain is for rows and not for totals; leave out one of them")
        if self.explain == "width" and self.side != "both":
            raise CaNetError(
                "a one-sided bound has no width; leave out side, or use explain=prediction"
            )

    def columns(self, model: Any) -> list[str]:
        if isinstance(model, CoverageAssessor):
            return ["coverage"]
        quantiles = [f"q{plain_number(share)}" for share in self.quantiles]
        accepted = ["accepted"] * (self.accept is not None)
        above, why = map(_probability_column, self.above), ["why"] * (self.explain is not None)
        return [*Intervals._fields, *accepted, *quantiles, *above, *why]

    def tolerance(self, chunk: pd.DataFrame, reader: CellReader) -> Any:
        """``within`` as the model takes it, with a column read as the file's other numbers are."""
        column = tolerance_column(self.within, chunk, "the input")
        return self.within if column is None else reader.numbers(chunk[column]).to_numpy(float)

    def answer(
        self,
        model: Any,
        chunk: pd.DataFrame,
        features: pd.DataFrame,
        reader: CellReader,
        novelty: Novelty,
    ) -> pd.DataFrame:
        # A user's own method may override predict_interval without these two.
        choice = {"within": self.tolerance(chunk, reader), "accept": self.accept}
        choice = {key: value for key, value in choice.items() if value is not None}
        rows = model.predict_interval(features, self.level, self.side, novelty=novelty, **choice)
        # The unusual rows are counted above, and only there.
        if self.quantiles:
            quantiles = model.predict_quantiles(features, self.quantiles, novelty=Novelty())
            rows = pd.concat([rows, quantiles], axis=1)
        for above in self.above:
            if isinstance(above, str):
                thresholds = reader.numbers(chunk[find_column(above, chunk, "the input")])
            else:
                thresholds = pd.Series(float(above), chunk.index)
            chances = model.predict_probability(features, thresholds.fillna(0), novelty=Novelty())
            rows[_probability_column(above)] = pd.Series(chances, chunk.index).mask(
                thresholds.isna()
            )
        return rows


def _probability_column(above: float | str) -> str:
    return f"p_above_{above if isinstance(above, str) else plain_number(above)}"
