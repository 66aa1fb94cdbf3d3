"""Learners that read a series' history."""

from dataclasses import dataclass, replace

import numpy as np

from canet.data.tables.scaling import Scale
from canet.forecasting import lags
from canet.model.learners.learner import Effort, Estimate, FoldRows, Learner, Predictor
from canet.model.learners.ridge import Linear
from canet.saving.format import record

_PENALTY, _PRIOR_ROWS = 0.002, 40
_FINER = 2  # Errors are small against a series' whole swing, and a Huber loss has a scale.


@record("local forecast")
@dataclass(frozen=True)
class LocalForecast:
    """Each row's own level, which is a simple forecast, with the history's signs of difficulty."""

    first: int  # the place of the history's first input
    scale: Scale

    def predict(self, features: np.ndarray) -> Estimate:
        history = features[:, self.first :]
        signs = np.hstack([history[:, lags.places(name)] for name in ("step", "difficulties")])
        sizes = np.exp(signs.T.astype(float))
        mean = np.full(len(features), -self.scale.mean / self.scale.sd)
        return Estimate(mean, (), list(sizes / self.scale.sd))


@dataclass
class LocalLearner(Learner):
    first: int

    name = "smoothing"
    cost = 0.1
    steady = signals = fallback = True

    def fit(self, rows: FoldRows, effort: Effort) -> LocalForecast:
        return LocalForecast(self.first, rows.scale)


@dataclass
class CombinationLearner(Learner):
    """A ridge on the history's signed inputs alone, under a nearly absolute error.

    With no constant, it cannot learn that the series happened to rise or fall in training.
    """

    first: int

    name = "ridge"
    cost = 0.5
    steady = signals = True

    def fit(self, rows: FoldRows, effort: Effort) -> Linear:
        unmoved, start = -rows.scale.mean / rows.scale.sd, self.first + lags.place("long level")
        inputs, y = rows.features[:, start:].astype(float), rows.y - unmoved
        coefficients = np.zeros(rows.features.shape[1])
        # Forecasts of one outcome repeat each other, so a short series needs much more.
        penalty = _PENALTY + _PRIOR_ROWS / len(rows)
        for _ in range(2):
            errors = np.abs(y - inputs @ coefficients[start:]) + 1e-9
            weights = rows.weights / errors.clip(max(np.median(errors), 0.2 * errors.mean()))
            weighted = inputs.T * (weights / weights.sum())
            products = weighted @ inputs + penalty * np.eye(inputs.shape[1])
            coefficients[start:] = np.linalg.solve(products, weighted @ y)
        return Linear(coefficients, unmoved)


@record("on the long level")
@dataclass(frozen=True)
class OnLongLevel:
    predictor: Predictor
    first: int
    scale: Scale

    def frame(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        level = features[:, self.first + lags.place("long level")]
        spread = features[:, self.first + lags.place("long scale")]
        return (level - self.scale.mean) / self.scale.sd, np.exp(spread) / self.scale.sd

    def inputs(self, features: np.ndarray) -> np.ndarray:
        """The table's own, the step, and the history's other forecasts on the long-run scale."""
        table, history = np.hsplit(features, [self.first])
        level = history[:, lags.places("long level")]
        spread = np.exp(history[:, lags.places("long scale")])
        forecasts = history[:, lags.places("forecasts")] - level
        others = [level, forecasts, history[:, lags.place("further") :]]
        return np.hstack([table, history[:, lags.places("step")], np.hstack(others) / spread])

    def predict(self, features: np.ndarray) -> Estimate:
        level, spread = self.frame(features)
        return Estimate(
            level + spread / _FINER * self.predictor.predict(self.inputs(features)).mean
        )


@dataclass
class LongLevelLearner(Learner):
    """Another learner, around a series' long-run mean. It suits one that the calendar decides."""

    learner: Learner
    first: int

    def __post_init__(self) -> None:
        self.name = f"{self.learner.name} on the long-run level"

    def fit(self, rows: FoldRows, effort: Effort) -> OnLongLevel:
        model = OnLongLevel(LocalForecast(self.first, rows.scale), self.first, rows.scale)
        level, spread = model.frame(rows.features)
        own = replace(
            rows, features=model.inputs(rows.features), y=(rows.y - level) / spread * _FINER
        )
        return replace(model, predictor=self.learner.fit(own, effort))
