"""A Gaussian process: a linear trend, and a Matérn kernel with a length for each input."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, lapack

from canet.model.learners.learner import Effort, Estimate, FoldRows, Learner
from canet.model.learners.ridge import Linear
from canet.saving.format import record
from canet.schemes import Rows

_TILE = 32  # rows in every matrix product, so that a row's result does not depend on the others
_STEPS = 25
# The prior sd of a log rate around the others' mean. Fewer rows than this need a tighter one.
_RATE_SD, _FREE_RATES_ROWS = 1.5, 400


def distances(first: np.ndarray, second: np.ndarray, norms: np.ndarray | None = None) -> np.ndarray:
    """Between each pair of rows. ``norms`` are the squared ones of ``second``."""
    squares = first @ (-2 * second.T)
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second) if norms is None else norms
    roots: np.ndarray = np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
    return roots


def matern(distance: np.ndarray) -> np.ndarray:
    """Of order 3/2."""
    kernel: np.ndarray = (1 + distance) * np.exp(-distance)
    return kernel


@record("gaussian process")
@dataclass(frozen=True)
class GaussianProcess:
    rates: np.ndarray  # by which each input is multiplied
    rows: np.ndarray  # the training rows, multiplied already
    coefficients: np.ndarray
    trend: Linear

    @cached_property
    def _norms(self) -> np.ndarray:
        norms: np.ndarray = np.square(self.rows).sum(1)
        return norms

    def predict(self, features: np.ndarray) -> Estimate:
        padded = np.zeros((-(-len(features) // _TILE), _TILE, features.shape[1]))
        padded.reshape(-1, features.shape[1])[: len(features)] = features * self.rates
        mean = self.trend.predict(features).mean
        for start, tile in zip(range(0, len(features), _TILE), padded, strict=True):
            kernel = matern(distances(tile, self.rows, self._norms)[: len(features) - start])
            mean[start : start + _TILE] += np.einsum("ij,j->i", kernel, self.coefficients)
        return Estimate(mean)


class Kernel(NamedTuple):
    rates: np.ndarray
    # Variances.
    signal: float
    trend: float
    cluster: float  # of the noise that the rows of one unit or one moment share
    noise: float

    @classmethod
    def of_logs(cls, logs: np.ndarray) -> "Kernel":
        return cls(np.exp(logs[:-4]), *np.exp(logs[-4:]))


class ProcessLearner(Learner):
    name = "Gaussian process"

    def fit(self, rows: FoldRows, effort: Effort) -> GaussianProcess:
        chosen = rows.sample(effort.recipe.most_kernel_rows)
        return solve(Kernel.of_logs(_fit_kernel(chosen)), rows)

    def refits(self, repeats: int) -> int:
        return 1


def solve(kernel: Kernel, rows: Rows) -> GaussianProcess:
    inputs = rows.features.astype(float)
    scaled = inputs * kernel.rates
    covariance = kernel.signal * matern(distances(scaled, scaled))
    covariance += inputs @ (kernel.trend * inputs.T) + 1
    np.add(covariance, kernel.cluster, out=covariance, where=_together(rows))
    factor = _cholesky(covariance, kernel.noise / rows.weights)
    weights = cho_solve((factor, True), rows.y, check_finite=False)
    trend = Linear(kernel.trend * weights @ inputs, float(weights.sum()))
    return GaussianProcess(kernel.rates, scaled, kernel.signal * weights, trend)


def _together(rows: Rows) -> np.ndarray:
    together: np.ndarray = rows.scheme.clusters[:, None] == rows.scheme.clusters
    return together


def _cholesky(covariance: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """With the noise on its diagonal. It overwrites ``covariance``."""
    covariance[np.diag_indices(len(noise))] += noise + 1e-9 * covariance.diagonal()
    factor: np.ndarray = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
    return factor


def _fit_kernel(rows: Rows) -> np.ndarray:
    """The logarithms of the most probable kernel's values."""
    from scipy.optimize import minimize

    inputs, y, shares = rows.features.astype(float), rows.y, 1 / rows.weights
    products, together, n_inputs = inputs @ inputs.T, _together(rows) * 1.0, inputs.shape[1]
    total = max(float(inputs.var(0).sum()), 1)
    start = np.log([*[1 / math.sqrt(total)] * n_inputs, 0.7, 0.2 / total, 0.05, 0.1])
    rate_sd = _RATE_SD * math.sqrt(min(len(y) / _FREE_RATES_ROWS, 1))

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        rates, signal, trend, cluster, noise = Kernel.of_logs(logs)
        scaled = inputs * rates
        distance = distances(scaled, scaled)
        decay = signal * np.exp(-distance)
        smooth = decay * (1 + distance)
        factor = _cholesky(smooth + trend * products + cluster * together + 1, noise * shares)
        value = np.log(factor.diagonal()).sum()
        lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        precision = lower + lower.T
        precision[np.diag_indices(len(y))] /= 2
        weights = precision @ y
        slopes = precision - np.outer(weights, weights)  # twice those of the cost, in each entry
        halves = [
            np.vdot(slopes, smooth),
            trend * np.vdot(slopes, products),
            cluster * np.vdot(slopes, together),
            noise * slopes.diagonal() @ shares,
        ]
        slopes *= decay
        by_rate = np.einsum("ij,ij->j", scaled, slopes @ scaled) - slopes.sum(1) @ scaled**2
        gradient = np.concatenate([by_rate, np.array(halves) / 2])
        apart, away = (logs[:-4] - logs[:-4].mean()) / rate_sd, (logs - start) / 3
        away[:-4] = away[:-4].mean() / n_inputs**0.5
        gradient[:-4] += apart / rate_sd + away[:-4] / 3 / n_inputs**0.5
        gradient[-4:] += away[-4:] / 3
        value += (weights @ y + apart @ apart + away @ away) / 2
        return value / len(y), gradient / len(y)

    limits = [*((each - 7, each + 4) for each in start[:-4]), (-7, 6), (-14, 7), (-12, 1), (-11, 1)]
    options = {"maxfun": _STEPS, "ftol": 1e-4}
    return minimize(cost, start, method="L-BFGS-B", jac=True, bounds=limits, options=options).x
