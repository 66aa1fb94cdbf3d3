"""Ridge regression, which can follow a trend beyond the training rows."""

from dataclasses import dataclass, field, replace

import numpy as np

from canet.data.rows import Rows
from canet.data.sampling import sample_rows
from canet.model.learners.learner import Effort, Estimate, FoldRows, Learner, Predictor
from canet.model.recipe import Recipe
from canet.saving.format import record

_PENALTIES = np.geomspace(1e-7, 10, 17)  # for each row
_INNER_FOLDS = 3


@record("linear")
@dataclass(frozen=True)
class Linear:
    coefficients: np.ndarray
    intercept: float

    def predict(self, features: np.ndarray) -> Estimate:
        # Not a matrix product, whose rounding would depend on the other rows.
        return Estimate(np.einsum("ij,j->i", features, self.coefficients) + self.intercept)


@record("sum")
@dataclass(frozen=True)
class Sum:
    predictors: list[Predictor]

    def predict(self, features: np.ndarray) -> Estimate:
        return Estimate(np.sum([each.predict(features).mean for each in self.predictors], 0))


class RidgeLearner(Learner):
    name = "ridge"
    cost = 0.5
    steady = signals = True

    def fit(self, rows: FoldRows, effort: Effort) -> Linear:
        return fit_ridge(rows)


@dataclass
class AfterRidge(Learner):
    """Another learner, on what a ridge leaves."""

    learner: Learner
    ridge: Learner = field(default_factory=RidgeLearner)

    steady = signals = True

    def __post_init__(self) -> None:
        self.name = f"ridge and {self.learner.name}"

    def fit(self, rows: FoldRows, effort: Effort) -> Sum:
        ridge = self.ridge.fit(rows, effort)
        rest = replace(rows, y=rows.y - ridge.predict(rows.features).mean)
        return Sum([ridge, self.learner.fit(rest, effort)])


def fit_ridge(rows: Rows) -> Linear:
    return fit_ridges(rows, rows.y[:, None])[0][0]


def fit_ridges(rows: Rows, targets: np.ndarray) -> tuple[list[Linear], np.ndarray]:
    """For each column of ``targets``, the ridge whose penalty does best on inner folds.

    Also the mean squared error of each there.
    """
    some = sample_rows(len(rows), Recipe.most_linear_rows)
    rows, targets = rows.take(some), targets[some]
    used = telling_inputs(rows.features, targets[:, 0], Recipe.most_linear_inputs)
    table = np.column_stack([np.ones(len(rows)), rows.features[:, used], targets])
    table *= np.sqrt(rows.weights / len(rows))[:, None]
    # All that a ridge needs of some rows is in the products of their columns.
    folds, inputs = rows.scheme.inner_folds(_INNER_FOLDS).pairs, len(used) + 1
    parts = [table[held_out].T @ table[held_out] for _, held_out in folds]
    whole, errors = np.sum(parts, 0), np.zeros((targets.shape[1], len(_PENALTIES)))
    for part in parts if len(parts) > 1 else ():
        path = _ridge_path(whole - part, inputs)
        slopes = part[:inputs, :inputs] @ path - 2 * part[inputs:, :inputs, None]
        errors += (path * slopes).sum(1) + part.diagonal()[inputs:, None]
    ridges = []
    for path, best in zip(_ridge_path(whole, inputs), errors.argmin(1), strict=True):
        coefficients = np.zeros(rows.features.shape[1])
        coefficients[used] = path[1:, best]
        ridges.append(Linear(coefficients, float(path[0, best])))
    return ridges, errors.min(1)


def _ridge_path(products: np.ndarray, inputs: int) -> np.ndarray:
    """``(targets, inputs, penalties)``. The first input is the constant, which is not shrunk."""
    means = products[0, 1:] / products[0, 0]
    covariance, own = products[1:, 1:] / products[0, 0] - np.outer(means, means), inputs - 1
    values, vectors = np.linalg.eigh(covariance[:own, :own])
    projected = covariance[own:, :own] @ vectors
    slopes = vectors @ (projected[..., None] / (values.clip(0)[:, None] + _PENALTIES))
    return np.concatenate([(means[own:, None] - means[:own] @ slopes)[:, None], slopes], 1)


def telling_inputs(features: np.ndarray, y: np.ndarray, most: int) -> np.ndarray:
    """All inputs, or the ``most`` that correlate best with ``y``, in order."""
    if features.shape[1] <= most:
        return np.arange(features.shape[1])
    covariance = np.abs((y - y.mean()).astype(features.dtype) @ features)
    return np.sort(np.argsort(-covariance / (features.std(0) + 1e-6), kind="stable")[:most])
