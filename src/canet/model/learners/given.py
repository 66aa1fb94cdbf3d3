"""The user's own predictors: a column of forecasts, or any scikit-learn regressor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from canet.errors import CaNetError
from canet.model.learners.learner import Effort, Estimate, FoldRows, Learner
from canet.model.learners.ridge import Linear
from canet.tables.encoding import Encoder
from canet.tables.kinds import Quantity
from canet.tables.scaling import Scale


@dataclass
class ForecastLearner(Learner):
    """Hands on one input, in the target's units."""

    name: str
    input: int
    scale: Scale  # by which that input was standardised

    def fit(self, rows: FoldRows, effort: Effort) -> Linear:
        coefficients, target = np.zeros(rows.features.shape[1]), rows.scale
        coefficients[self.input] = self.scale.sd / target.sd
        return Linear(coefficients, (self.scale.mean - target.mean) / target.sd)


@dataclass(frozen=True)
class FittedRegressor:
    regressor: Any
    scale: Scale

    def predict(self, features: np.ndarray) -> Estimate:
        values = np.ravel(self.regressor.predict(features)) if len(features) else np.empty(0)
        if len(values) != len(features) or not np.isfinite(values).all():
            name = type(self.regressor).__name__
            raise CaNetError(f"the learner {name} did not give one finite number for each row")
        return Estimate((values - self.scale.mean) / self.scale.sd)


@dataclass
class RegressorLearner(Learner):
    """A clone for each fold gets the encoded features, and the outcomes in their own units."""

    regressor: Any

    def __post_init__(self) -> None:
        self.name = type(self.regressor).__name__

    def fit(self, rows: FoldRows, effort: Effort) -> FittedRegressor:
        regressor, scale = clone(self.regressor, safe=False), rows.scale
        weighted = rows.weight is not None and has_fit_parameter(regressor, "sample_weight")
        weights = {"sample_weight": rows.weight} if weighted else {}
        regressor.fit(rows.features, rows.outcomes, **weights)
        return FittedRegressor(regressor, scale)


def given_learners(encoder: Encoder, learners: Sequence[Any]) -> list[Learner]:
    """The column of ``data.forecast``, and the user's ``learners``."""
    given = [each if isinstance(each, Learner) else RegressorLearner(each) for each in learners]
    name = encoder.rules.roles(encoder.names).get("forecast")
    for column in encoder.columns:
        if column.name == name and isinstance(column, Quantity) and (scale := column.scales[0]):
            given.append(
                ForecastLearner(f"the column {name!r}", encoder.inputs_of(name).start, scale)
            )
    return given
