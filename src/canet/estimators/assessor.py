"""Each row's chance of being covered, for intervals made by any tool."""

import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from canet.assessors.boosted import Boosted
from canet.assessors.constant import Constant
from canet.assessors.default import Assessment, Default
from canet.assessors.given import GivenAssessment
from canet.assessors.head import Head
from canet.assessors.inputs import midpoints
from canet.assessors.interface import BoundedRows, CoverageEstimator, FittedEstimator
from canet.assessors.own import Own
from canet.data.inputs import chunks
from canet.data.sampling import sample_rows
from canet.data.tables.encoding import Schema
from canet.data.tables.inputs import as_numbers, as_table
from canet.data.tables.novelty import Novelty
from canet.data.tables.rules import ColumnRules
from canet.errors import CaNetError, require_choice, require_number
from canet.estimators.base import TableEstimator, TrainingRows
from canet.model.recipe import Recipe
from canet.model.source import Source
from canet.observer import Observer
from canet.predictions.support import Support

BUILT_IN: dict[str, type[CoverageEstimator]] = {
    each.name: each for each in (Default, Head, Boosted, Constant)
}


def require_ordered(lower: np.ndarray, upper: np.ndarray) -> None:
    if (lower > upper).mean() > 0.5:
        raise CaNetError("lower is above upper in most rows; the two may be swapped")


def require_probabilities(values: np.ndarray, name: str) -> None:
    if len(wrong := values[(values < 0) | (values > 1)]):
        raise CaNetError(
            f"{name} must hold probabilities from 0 to 1, but has {wrong[0]:g}; "
            "divide percentages by 100"
        )


@dataclass(kw_only=True, eq=False, repr=False)
class CoverageAssessor(TableEstimator[FittedEstimator]):
    """Estimates the probability that each row's interval holds its outcome, for any tool.

    The intervals must come from a model that was not trained on these rows.

    Args:
        estimator: ``"default"``, ``"head"``, ``"boosted"``, ``"constant"``, or any object with
            ``fit(X, y, lower, upper)`` and ``predict(X, lower, upper)``, which gets numeric arrays.
        random_state, trainer, columns: As for ``CaNetRegressor``.
    """

    estimator: Any = "default"

    kind = "assessor"
    state_type = Assessment

    def _estimator(self) -> CoverageEstimator:
        if isinstance(self.estimator, CoverageEstimator):
            return self.estimator
        if not isinstance(self.estimator, str):
            return Own(self.estimator)
        require_choice("estimator", self.estimator, BUILT_IN)
        return BUILT_IN[self.estimator]()

    def check_settings(self) -> None:
        self._estimator()
        super().check_settings()

    def _bounds(self, lower: Any, upper: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        rules = ColumnRules.parse(self.columns)
        lower = as_numbers(lower, "lower", n_rows, rules, bounds=True)
        return lower, as_numbers(upper, "upper", n_rows, rules, bounds=True)

    def _read(
        self, X: Any, y: Any, lower: Any, upper: Any
    ) -> tuple[Schema, TrainingRows, BoundedRows]:
        self.check_settings()
        schema, rows = self._prepare(X, y)
        require_number("the number of rows", len(rows.y), 20)
        bounds = self._bounds(lower, upper, len(as_table(X)))
        lower, upper = (values[rows.position] for values in bounds)
        require_ordered(lower, upper)
        return schema, rows, BoundedRows(rows, lower, upper, schema.scale, Support.infer(rows.y))

    def fit(
        self, X: Any, y: Any, lower: Any, upper: Any, *, observer: Observer | None = None
    ) -> Self:
        """Learn where the intervals hold their outcomes.

        ``validation_`` then holds an out-of-fold estimate for each row, by position.

        Args:
            X: The features of at least 20 rows, as an array or a table.
            y: Each row's outcome.
            lower, upper: Each row's bounds. One may be infinite, for a one-sided interval.
            observer: For the ``canet`` command, which follows progress and keeps checkpoints
                through this object. Leave it out.

        Returns:
            The assessor itself.
        """
        names = [
            str(getattr(v, "name", None) or k) for k, v in (("lower", lower), ("upper", upper))
        ]
        schema, rows, bounded = self._read(X, y, lower, upper)
        lower, upper = bounded.lower, bounded.upper
        used = sample_rows(len(rows), Recipe.most_calibration_rows)
        coverage, rest = np.empty(len(rows)), np.setdiff1d(np.arange(len(rows)), used)
        with self._fitting():
            training, own = self._training(observer), bounded.take(used)
            # Every estimator gets the same folds, so that their figures can be paired.
            folds = own.rows.scheme.inner_folds(seed=training.seed)
            state, coverage[used] = self._estimator().cross_fit(own, folds, training)
        self._keep(Source(schema), replace(state, bound_names=names))
        coverage[rest] = self._coverage(rows.features[rest], lower[rest], upper[rest])
        self._keep_rows(bounded, np.where(lower > upper, 0, coverage), rows.position)
        return self

    def adopt(self, X: Any, y: Any, lower: Any, upper: Any, coverage: pd.Series) -> None:
        """In place of a fit, ``validation_`` takes another tool's estimates."""
        require_probabilities(coverage.to_numpy(float), f"column {coverage.name!r}")
        schema, rows, bounded = self._read(X, y, lower, upper)
        self._keep(Source(schema), GivenAssessment(str(coverage.name)))
        self._keep_rows(bounded, coverage.to_numpy(float)[rows.position], rows.position)

    def _keep_rows(self, bounded: BoundedRows, coverage: np.ndarray, position: np.ndarray) -> None:
        columns = {"y": bounded.rows.y, "lower": bounded.lower, "upper": bounded.upper}
        columns["prediction"] = midpoints(bounded.lower, bounded.upper, bounded.scale)
        self.validation_ = pd.DataFrame(columns | {"coverage": coverage}, index=position)

    @property
    def level(self) -> float:
        """The coverage that the assessed intervals claim, against which new ones are judged."""
        return self.state_.level

    def claim_level(self, level: float) -> None:
        """Record the coverage that the assessed intervals claim."""
        self.state_ = replace(self.state_, level=level)

    def _coverage(self, features: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        scale, coverage = self.schema_.scale, np.empty(len(features))
        for rows in chunks(len(features)) if len(features) else ():
            coverage[rows] = self.state_.coverage(features[rows], lower[rows], upper[rows], scale)
        return np.where(lower > upper, 0.0, coverage)

    def predict(
        self, X: Any, lower: Any, upper: Any, *, novelty: Novelty | None = None
    ) -> np.ndarray:
        """Estimate the chance that each new interval holds its outcome.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            lower, upper: Each row's bounds, which must come from the tool that was assessed.
            novelty: For the ``canet`` command, which collects what is unusual about the rows in
                this object. Leave it out, and you get warnings instead.

        Returns:
            An array with a probability for each row.
        """
        features = self.read(self.new_table(X), novelty).features
        return self._coverage(features, *self._bounds(lower, upper, len(features)))

    def describe(self) -> list[str]:
        """Say how the coverage is estimated, in a list of sentences."""
        return self.state_.describe()

    def resolved_settings(self, n_rows: int) -> dict[str, Any]:
        """Without ``estimator``, whose settings a run keeps under ``assessor``."""
        return {k: v for k, v in super().resolved_settings(n_rows).items() if k != "estimator"}

    def _saved_settings(self) -> dict[str, Any]:
        return super()._saved_settings() | {"estimator": self._estimator().name}

    def write(self, folder: str | os.PathLike[str]) -> None:
        check_is_fitted(self)
        if why := self.state_.why_unsaved():
            raise CaNetError(f"this assessor cannot be saved: {why}; choose a built-in estimator")
        super().write(folder)
