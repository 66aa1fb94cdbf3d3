"""The user's own predictors: a column of forecasts, or any scikit-learn regressor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from canet.data.rows import Rows
from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Quantity
from canet.data.tables.rules import OTHER_MODELS
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError
from canet.model.learners.learner import Effort, Estimate, FoldRows, Learner, Predictor
from canet.model.learners.ridge import Linear
from canet.saving.format import record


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


@record("following")
@dataclass(frozen=True)
class Following:
    """Past the training range of one input, a predictor's value at its edge, and then a line."""

    predictor: Predictor
    input: int
    low: float
    high: float
    slope: float

    def predict(self, features: np.ndarray) -> Estimate:
        given = features[:, self.input]
        inside = given.clip(self.low, self.high)
        if (inside == given).all():
            return self.predictor.predict(features)
        features = features.copy()
        features[:, self.input] = inside
        estimate, shift = self.predictor.predict(features), self.slope * (given - inside)
        locations = tuple(values + shift for values in estimate.locations)
        return estimate._replace(mean=estimate.mean + shift, locations=locations)


def following_forecast(
    predictors: list[Predictor], learners: Sequence[Learner], rows: Rows, target: Scale
) -> list[Predictor]:
    """Trees stop at the largest forecast that they saw, and would hold the blend back there."""
    from scipy.stats import linregress

    forecast = next((each for each in learners if isinstance(each, ForecastLearner)), None)
    if forecast is None:
        return predictors
    given, at_par = rows.features[:, forecast.input].astype(float), forecast.scale.sd / target.sd
    fit = linregress(given, target.standardize(rows.y))
    # A forecast is taken at its word, unless the outcomes clearly move more or less than it does.
    fair = abs(fit.slope - at_par) <= np.clip(3 * fit.stderr, 0.1 * at_par, 0.5 * at_par)
    line = float(given.min()), float(given.max()), at_par if fair else float(fit.slope)
    return [Following(each, forecast.input, *line) for each in predictors]


@dataclass(frozen=True)
class FittedRegressor:
    regressor: Any
    scale: Scale
    order: Sequence[int] = ()

    def predict(self, features: np.ndarray) -> Estimate:
        features = _reordered(features, self.order)
        values = np.ravel(self.regressor.predict(features)) if len(features) else np.empty(0)
        if len(values) != len(features) or not np.isfinite(values).all():
            name = type(self.regressor).__name__
            raise CaNetError(f"the learner {name} did not give one finite number for each row")
        return Estimate((values - self.scale.mean) / self.scale.sd)


@dataclass
class RegressorLearner(Learner):
    """A clone for each fold gets the encoded features, and the outcomes in their own units."""

    regressor: Any
    # The table's order of the inputs, on which settings such as ``monotonic_cst`` rely.
    order: Sequence[int] = ()

    needs_calling_thread = True

    def __post_init__(self) -> None:
        self.name = type(self.regressor).__name__

    def fit(self, rows: FoldRows, effort: Effort) -> FittedRegressor:
        regressor, scale = clone(self.regressor, safe=False), rows.scale
        weighted = rows.weight is not None and has_fit_parameter(regressor, "sample_weight")
        weights = {"sample_weight": rows.weight} if weighted else {}
        regressor.fit(_reordered(rows.features, self.order), rows.outcomes, **weights)
        return FittedRegressor(regressor, scale, self.order)


def _reordered(features: np.ndarray, order: Sequence[int]) -> np.ndarray:
    """The inputs that feature steps add stay last."""
    return features.take([*order, *range(len(order), features.shape[1])], axis=1)


def given_learners(encoder: Encoder, learners: Sequence[Any]) -> list[Learner]:
    """The column of ``data.forecast`` or ``data.prediction``, and the user's ``learners``."""
    order = encoder.table_order()
    given = [own if isinstance(own, Learner) else RegressorLearner(own, order) for own in learners]
    roles = encoder.rules.roles(encoder.names)
    name = next((roles[role] for role in OTHER_MODELS if role in roles), None)
    for column in encoder.columns:
        if column.name == name and isinstance(column, Quantity) and (scale := column.scales[0]):
            given.append(
                ForecastLearner(f"the column {name!r}", encoder.inputs_of(name).start, scale)
            )
    return given
