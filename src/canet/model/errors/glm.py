"""Generalised linear models with an offset and a normal prior, which scikit-learn's lack."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

# From outcomes and linear predictors, the log likelihood's slope and its expected curvature.
Family = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_MOST_STEPS = 40
_SHRINKINGS = 5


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
    start: np.ndarray | None = None,
) -> np.ndarray:
    """The likeliest coefficients, each of which is near 0 beforehand with its ``precision``."""
    coefficients = np.zeros(design.shape[1]) if start is None else start.copy()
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


def fit_shrunk(
    family: Family,
    design: np.ndarray,
    y: np.ndarray,
    offset: np.ndarray,
    evidence: np.ndarray,
    known: list[float],
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and their precisions, of which the first are ``known``.

    The others share the one under which the outcomes are likeliest (MacKay, 1992).
    """
    first, coefficients, dispersion = len(known), None, 1.0
    shared = np.full(design.shape[1] - first, 10.0)
    for _ in range(_SHRINKINGS):
        precision = np.append(known, shared * dispersion)
        coefficients = fit_glm(family, design, y, offset, evidence, precision, coefficients)
        slope, curvature = family(y, offset + design @ coefficients)
        information = (design.T * (evidence * curvature)) @ design + np.diag(precision)
        freedom = (1 - precision * np.linalg.inv(information).diagonal())[first:].sum()
        shared[:] = (freedom + 1) / (coefficients[first:] @ coefficients[first:] + 0.01)
        scatter = (
            np.sum((evidence * slope) ** 2) / evidence.mean() / (evidence @ curvature + 1e-300)
        )
        dispersion = max(scatter * len(y) / max(len(y) - freedom, 0.2 * len(y)), 1e-3)
        dispersion = 1.0 if family is logistic else dispersion
    assert coefficients is not None
    return coefficients, precision


def linear(design: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    # Not a matrix product, whose rounding would depend on the other rows.
    values: np.ndarray = np.einsum("ij,j->i", design, coefficients)
    return values
