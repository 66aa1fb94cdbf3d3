"""A mean that is a product of its inputs' effects, as most counts' and costs' are."""

from dataclasses import dataclass, replace

import numpy as np

from canet.data.tables.scaling import Scale
from canet.model.errors.glm import fit_shrunk, poisson
from canet.model.learners.learner import Effort, Estimate, FoldRows, Learner, Predictor
from canet.model.learners.ridge import Linear, telling_inputs
from canet.model.recipe import Recipe
from canet.saving.format import record

_LEAST_FACTOR = 0.02


@record("log linear")
@dataclass(frozen=True)
class LogLinear:
    logs: Linear
    most: float  # of those, since an extrapolated mean could be huge
    scale: Scale
    correction: Predictor | None = None  # a share of the mean, to add to it

    def mean(self, features: np.ndarray) -> np.ndarray:
        mean: np.ndarray = np.exp(self.logs.predict(features).mean.clip(max=self.most))
        if self.correction:
            mean *= (1 + self.correction.predict(features).mean).clip(_LEAST_FACTOR)
        return mean

    def predict(self, features: np.ndarray) -> Estimate:
        return Estimate((self.mean(features) - self.scale.mean) / self.scale.sd)


@dataclass
class PoissonLearner(Learner):
    then: Learner | None = None  # for what the regression leaves

    steady = fallback = True

    def __post_init__(self) -> None:
        self.name = "Poisson regression" + (f" and {self.then.name}" if self.then else "")
        self.cost = 0.5 + (self.then.cost if self.then else 0)

    def fit(self, rows: FoldRows, effort: Effort) -> LogLinear:
        some = rows.sample(Recipe.most_linear_rows)
        usual = float(np.average(some.outcomes, weights=some.weight)) + 1e-12 * rows.scale.sd
        used = telling_inputs(some.features, some.y, Recipe.most_glm_inputs)
        design = np.column_stack([np.ones(len(some)), some.features[:, used]])
        given = design, some.outcomes / usual, np.zeros(len(some)), some.evidence
        found, slopes = fit_shrunk(poisson, *given, [1e-3])[0], np.zeros(rows.features.shape[1])
        slopes[used] = found[1:]
        most = float((design @ found).max() + np.log(2 * usual))
        fitted = LogLinear(Linear(slopes, float(found[0] + np.log(usual))), most, rows.scale)
        if not self.then:
            return fitted
        mean = fitted.mean(rows.features).clip(1e-6 * usual)
        rest = replace(rows, y=rows.outcomes / mean - 1, weight=rows.weights * mean / usual)
        return replace(fitted, correction=self.then.fit(rest, effort))
