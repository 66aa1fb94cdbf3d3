"""A Gaussian process: a linear trend, and a Matérn kernel with a length for each input."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cho_solve, lapack

from canet.data.rows import Rows
from canet.model.learners.learner import Effort, Estimate, FoldRows, Learner
from canet.model.learners.ridge import Linear
from canet.saving.format import record

_TILE = 32  # rows in every matrix product, so that a row's result does not depend on the others
_SLAB = 1_250  # training rows at a time, which keeps their kernel in the cache
_STEPS = 25
# The prior sd of a log rate around the others' mean. Fewer rows than this need a tighter one.
_RATE_SD, _FREE_RATES_ROWS = 1.5, 400


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between each pair of rows."""
    squares = first @ (-2 * second.T)
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    roots: np.ndarray = np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
    return roots


def matern(distance: np.ndarray) -> np.ndarray:
    """Of order 3/2. It overwrites ``distance``."""
    decay = np.exp(-distance)
    distance += 1
    distance *= decay
    return distance


@record("gaussian process")
@dataclass(frozen=True)
class GaussianProcess:
    rates: np.ndarray  # by which each input is multiplied
    rows: np.ndarray  # the training rows, multiplied already
    coefficients: np.ndarray
    trend: Linear

    @cached_property
    def _terms(self) -> np.ndarray:
        """A row, its squared norm and 1, times this, are its squared distances.

        Single precision would be twice as fast, but would differ by machine in the third digit.
        """
        norms = np.square(self.rows).sum(1)
        return np.vstack([-2 * self.rows.T, np.ones(len(norms)), norms])

    def predict(self, features: np.ndarray) -> Estimate:
        terms, scaled = self._terms, features * self.rates
        padded = np.ones((-(-len(features) // _TILE), _TILE, len(terms)))
        with_norms = np.column_stack([scaled, np.square(scaled).sum(1)])
        padded.reshape(-1, len(terms))[: len(features), :-1] = with_norms
        mean = self.trend.predict(features).mean
        for at in (slice(first, first + _SLAB) for first in range(0, len(self.rows), _SLAB)):
            work = np.empty((2, _TILE, len(self.rows[at])))
            for start, tile in zip(range(0, len(features), _TILE), padded, strict=True):
                np.matmul(tile, terms[:, at], out=work[0])
                # The kernel's two terms, in place and in the fewest passes.
                distance, decay = parts = work[:, : len(features) - start]
                np.sqrt(np.abs(distance, out=distance), out=distance)
                distance *= np.exp(np.negative(distance, out=decay), out=decay)
                mean[start : start + _TILE] += np.vecdot(parts, self.coefficients[at]).sum(0)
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
    steady = True

    def fit(self, rows: FoldRows, effort: Effort) -> GaussianProcess:
        chosen = rows.sample(effort.recipe.kernel_rows(rows.serves))
        return solve(Kernel.of_logs(_fit_kernel(chosen)), rows)


def solve(kernel: Kernel, rows: Rows) -> GaussianProcess:
    inputs = rows.features.astype(float)
    # An input that never varied here has taught nothing, whatever it holds later.
    kernel = kernel._replace(rates=kernel.rates * (np.ptp(inputs, axis=0) > 0))
    scaled = inputs * kernel.rates
    covariance = matern(distances(scaled, scaled))
    covariance *= kernel.signal
    covariance += inputs @ (kernel.trend * inputs.T)
    covariance += 1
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
    decay, work = np.empty((2, len(y), len(y)))

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        rates, signal, trend, cluster, noise = Kernel.of_logs(logs)
        scaled = inputs * rates
        # In place where it can be: fresh arrays of this size cost more than the arithmetic.
        smooth = distances(scaled, scaled)
        np.exp(np.subtract(np.log(signal), smooth, out=decay), out=decay)
        smooth += 1
        smooth *= decay
        parts = np.add(smooth, 1, out=work)
        for values, variance in ((products, trend), (together, cluster)):
            blas.daxpy(values.ravel(), parts.ravel(), a=variance)
        factor = _cholesky(parts, noise * shares)
        value = np.log(factor.diagonal()).sum()
        weights = cho_solve((factor, True), y, check_finite=False)
        # One triangle of the cost's slopes in each entry, which then stands for both.
        precision = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        slopes = blas.dsyr(-1.0, weights, lower=True, a=precision, overwrite_a=True).T
        slopes[np.diag_indices(len(y))] /= 2
        by_variance = [
            np.vdot(slopes, smooth),
            trend * np.vdot(slopes, products),
            cluster * np.vdot(slopes, together),
            noise * slopes.diagonal() @ shares,
        ]
        slopes *= decay
        by_rate = 2 * np.einsum("ij,ij->j", scaled, slopes @ scaled)
        by_rate -= (slopes.sum(0) + slopes.sum(1)) @ scaled**2
        gradient = np.concatenate([by_rate, by_variance])
        apart, away = (logs[:-4] - logs[:-4].mean()) / rate_sd, (logs - start) / 3
        away[:-4] = away[:-4].mean() / n_inputs**0.5
        gradient[:-4] += apart / rate_sd + away[:-4] / 3 / n_inputs**0.5
        gradient[-4:] += away[-4:] / 3
        value += (weights @ y + apart @ apart + away @ away) / 2
        return value / len(y), gradient / len(y)

    limits = [*((each - 7, each + 4) for each in start[:-4]), (-7, 6), (-14, 7), (-12, 1), (-11, 1)]
    options = {"maxfun": _STEPS, "ftol": 1e-4}
    return minimize(cost, start, method="L-BFGS-B", jac=True, bounds=limits, options=options).x
