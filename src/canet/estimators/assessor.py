"""The default model's coverage estimate, for intervals made by any tool."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from canet.errors import CaNetError, require_number
from canet.estimators.base import TableEstimator, chunks
from canet.model.assessment import Assessment, fit_assessment, midpoints
from canet.model.recipe import Recipe
from canet.model.support import Support
from canet.monitor import Monitor
from canet.schemes import sample_rows
from canet.tables.inputs import as_numbers, as_table
from canet.tables.novelty import Novelty
from canet.tables.rules import ColumnRules


@dataclass(kw_only=True, eq=False, repr=False)
class CoverageAssessor(TableEstimator[Assessment]):
    """Estimates the probability that each row's interval holds its outcome.

    The intervals must come from a model that was not trained on these rows.

    Args:
        random_state, trainer, columns: As for ``CaNetRegressor``.
    """

    kind = "assessor"
    state_type = Assessment

    def _bounds(self, lower: Any, upper: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        rules = ColumnRules.parse(self.columns)
        lower = as_numbers(lower, "lower", n_rows, rules, bounds=True)
        return lower, as_numbers(upper, "upper", n_rows, rules, bounds=True)

    def fit(
        self, X: Any, y: Any, lower: Any, upper: Any, *, monitor: Monitor | None = None
    ) -> Self:
        """``validation_`` then holds an out-of-fold estimate for each row, by position."""
        schema, rows = self._prepare(X, y)
        require_number("the number of rows", len(rows.y), 20)
        names = [
            str(getattr(v, "name", None) or k) for k, v in (("lower", lower), ("upper", upper))
        ]
        bounds = self._bounds(lower, upper, len(as_table(X)))
        lower, upper = (values[rows.position] for values in bounds)
        if (lower > upper).mean() > 0.5:
            raise CaNetError("lower is above upper in most rows; the two may be swapped")
        used = sample_rows(len(rows), Recipe.most_calibration_rows)
        coverage, rest = np.empty(len(rows)), np.setdiff1d(np.arange(len(rows)), used)
        with self._fitting():
            target = schema.scale, Support.infer(rows.y)
            state, coverage[used] = fit_assessment(
                rows.take(used), lower[used], upper[used], names, *target, self._training(monitor)
            )
        self._keep(schema, state)
        coverage[rest] = self._coverage(rows.features[rest], lower[rest], upper[rest])
        middle = midpoints(lower, upper, schema.scale)
        columns = {"y": rows.y, "lower": lower, "upper": upper, "prediction": middle}
        self.validation_ = pd.DataFrame(
            columns | {"coverage": np.where(lower > upper, 0, coverage)}, index=rows.position
        )
        return self

    @property
    def level(self) -> float:
        """The coverage that the assessed intervals claim, against which new ones are judged."""
        return self.state_.level

    def claim_level(self, level: float) -> None:
        self.state_ = replace(self.state_, level=level)

    def _coverage(self, features: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        scale, coverage = self.schema_.scale, np.empty(len(features))
        for rows in chunks(len(features)):
            coverage[rows] = self.state_.coverage(features[rows], lower[rows], upper[rows], scale)
        return coverage

    def predict(
        self, X: Any, lower: Any, upper: Any, *, novelty: Novelty | None = None
    ) -> np.ndarray:
        """The coverage of each new interval, which must come from the tool that was assessed."""
        features, _ = self._encode(X, novelty)
        return self._coverage(features, *self._bounds(lower, upper, len(features)))

    def describe(self) -> list[str]:
        notes = [self.state_.density.describe("the width of the interval")]
        if not self.state_.recalibration.trust:
            notes.append("No estimate beat a constant out of fold, so all rows get one coverage.")
        return notes
