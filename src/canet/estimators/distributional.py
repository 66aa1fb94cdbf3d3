"""The methods whose state is a ``DefaultModel``, and which so predict whole distributions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from canet.data.inputs import Inputs
from canet.errors import CaNetError
from canet.estimators.base import TrainingRows
from canet.estimators.interface import IntervalMethod
from canet.model.calibration.ladder import MOST_MISS
from canet.model.default import DefaultModel
from canet.predictions.choice import Choice
from canet.predictions.predictions import DistributionPredictions
from canet.predictions.tolerance import Tolerance

Model = TypeVar("Model", bound=DefaultModel)


@dataclass(kw_only=True, eq=False, repr=False)
class DistributionMethod(IntervalMethod[Model]):
    distributional = True

    def _keep_rows(self, model: Model, positions: np.ndarray, y: np.ndarray) -> None:
        """Until it is saved, a model knows its held-out rows' ``positions`` in X, and outcomes."""
        assert model.rows is not None
        coverage = replace(model.coverage, y=y[model.rows])
        self.exact_state_ = replace(model, rows=positions[model.rows], coverage=coverage)

    def predictions_of(self, inputs: Inputs) -> DistributionPredictions:
        return DistributionPredictions(inputs, self.state_, adaptation=self._adaptation)

    @cached_property
    def validation_(self) -> pd.DataFrame:
        """Intervals for training rows, each made without that row's outcome.

        It is a DataFrame with ``y`` and the columns of ``predict_interval``, indexed by position in
        the training table. It is not saved.
        """
        return self.out_of_fold()

    def _validate(self, rows: TrainingRows) -> pd.DataFrame:
        return self.out_of_fold()

    def out_of_fold(self, within: Any = None, accept: float | None = None) -> pd.DataFrame:
        """As ``validation_``, at a fixed tolerance or with the accepted rows marked."""
        model, tolerance = self.state_, None if within is None else Tolerance.fixed(within)
        exact: DefaultModel = getattr(self, "exact_state_", model)  # Only a fit leaves one.
        if exact.rows is None:
            raise AttributeError(
                "a saved model holds no training rows, so validation_ is there only after fit; "
                "a run keeps them in validation.csv"
            )
        level = model.calibration.level
        choice = Choice(model.coverage, model.trial, None, level, "both", tolerance, accept)
        columns = {"y": exact.coverage.y} | choice.columns(exact.coverage.held_out)
        return self.source_.once_each(pd.DataFrame(columns, index=exact.rows))

    def out_of_fold_above(self, thresholds: np.ndarray) -> pd.DataFrame:
        """For the rows of ``validation_``, the chance of an outcome above each threshold."""
        exact, held_out = self.exact_state_, self.exact_state_.coverage.held_out
        chances = [held_out.exceedance(np.full(len(held_out.mean), each)) for each in thresholds]
        return self.source_.once_each(pd.DataFrame(np.transpose(chances), exact.rows))

    def check_draws(self, wanted: str = "draws") -> None:
        check_is_fitted(self)
        if not self.state_.copula:
            raise CaNetError(f"this model was saved before CaNet gave {wanted}; fit it again")

    def check_totals(self) -> None:
        super().check_totals()
        self.source_.require_seen_outcomes("totals", "draw samples, and cap them before you sum")

    def most_miss(self) -> float:
        calibration = self.state_.calibration
        return MOST_MISS if calibration.shape == "balanced" or calibration.loose_tail else 1.0
