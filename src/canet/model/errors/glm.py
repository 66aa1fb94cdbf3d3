"""Generalised linear models with an offset and a normal prior, which scikit-learn's lack."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

# From outcomes and linear predictors, the log likelihood's slope and its expected curvature.
Family = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_MOST_STEPS = 40


def logistic(y: np.ndarray, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    chance = expit(odds)
    return y - chance, chance * (1 - chance)


def poisson(y: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For any outcome that is not negative: only its mean is modelled."""
    mean = np.exp(logs)
    return y - mean, mean


def laplace(sizes: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logarithm of the mean size of an error. A wild one counts as a large one."""
    return (sizes / np.exp(logs)).clip(max=20) - 1, np.ones(len(sizes))


def fit_glm(
    family: Family,
    design: np.ndarray,
    y: np.ndarray,
    offset: np.ndarray,
    evidence: np.ndarray,
    precision: np.ndarray,
) -> np.ndarray:
    """The likeliest coefficients, each of which is near 0 beforehand with its ``precision``."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(_MOST_STEPS):
        slope, curvature = family(y, (offset + design @ coefficients).clip(-300, 300))
        information = (design.T * (evidence * curvature)) @ design + np.diag(precision)
        step = np.linalg.solve(information, (evidence * slope) @ design - precision * coefficients)
        # A long step would leave the region in which the curvature holds.
        moved = float(np.quantile(np.abs(design @ step), 0.99))
        coefficients += step / max(moved, 1)
        if moved < 1e-3:
            break
    return coefficients


def linear(design: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    # Not a matrix product, whose rounding would depend on the other rows.
    values: np.ndarray = np.einsum("ij,j->i", design, coefficients)
    return values
