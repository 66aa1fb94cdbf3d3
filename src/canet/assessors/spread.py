"""The size of errors as a product of smooth curves, each in one input or in a pair.

A network needs many rows to find a weak effect in each of many inputs. This finds those first, and
leaves the density their remainder and the errors' shape.
"""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial.legendre import legvander

from canet.data.rows import Rows
from canet.data.sampling import sample_rows
from canet.data.schemes import Folds
from canet.saving.format import record

_DEGREE, _PAIR_DEGREE = 5, 2
_MOST_INPUTS, _MOST_PAIRS, _MOST_ROWS = 60, 6, 30_000
_FREEDOM = 6  # of the Student's t whose scale is fitted, so that a wild error counts for little
_INFORMATION = 2 * _FREEDOM / (_FREEDOM + 3)
_STANDARD_ERRORS = 2


def _curves(values: np.ndarray) -> np.ndarray:
    """``(rows, inputs, degree)`` for standardised inputs. They level off beyond the data."""
    curves: np.ndarray = legvander(np.tanh(values.astype(float) / 1.6), _DEGREE)[..., 1:]
    return curves


def _design(inputs: np.ndarray, used: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    curves = _curves(inputs[:, used])
    low = curves[..., :_PAIR_DEGREE]
    products = low[:, pairs[:, 0], :, None] * low[:, pairs[:, 1], None, :]
    parts = [part.reshape(len(inputs), np.prod(part.shape[1:])) for part in (curves, products)]
    return np.hstack([np.ones((len(inputs), 1)), *parts])


@record("spread")
@dataclass(frozen=True)
class Spread:
    used: np.ndarray  # the inputs that it reads
    pairs: np.ndarray  # (pairs, 2), as places in ``used``
    coefficients: np.ndarray
    limits: np.ndarray  # of the result on the training rows

    def log_size(self, inputs: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose rounding would depend on the other rows.
        values = (_design(inputs, self.used, self.pairs) * self.coefficients).sum(1)
        clipped: np.ndarray = values.clip(*self.limits)
        return clipped

    @classmethod
    def fit(cls, inputs: np.ndarray, errors: np.ndarray, weight: np.ndarray) -> Self:
        """``errors`` are near 1 in size."""
        some = sample_rows(len(errors), _MOST_ROWS)
        inputs, errors, weight = inputs[some], errors[some], weight[some]
        score = weight * _score(errors, np.zeros(len(errors)))
        strength = [_strength(_curves(column[:, None])[:, 0], score).sum() for column in inputs.T]
        used = np.sort(np.argsort(strength)[::-1][:_MOST_INPUTS])
        pairs = np.empty((0, 2), dtype=int)
        design = _design(inputs, used, pairs)
        coefficients = _regress(design, errors, weight, len(used))
        if len(used) > 1:
            pairs = _best_pairs(inputs[:, used], weight * _score(errors, design @ coefficients))
            design = _design(inputs, used, pairs)
            coefficients = _regress(design, errors, weight, len(used))
        fitted = design @ coefficients
        return cls(used, pairs, coefficients, np.array([fitted.min(), fitted.max()]))


def _score(errors: np.ndarray, log_size: np.ndarray) -> np.ndarray:
    """The slope of each row's log likelihood in ``log_size``."""
    squares = (errors * np.exp(-log_size)) ** 2
    slope: np.ndarray = (_FREEDOM + 1) * squares / (_FREEDOM + squares) - 1
    return slope


def _standardised(columns: np.ndarray) -> np.ndarray:
    scaled: np.ndarray = (columns - columns.mean(0)) / (columns.std(0) + 1e-9)
    return scaled


def _strength(columns: np.ndarray, score: np.ndarray) -> np.ndarray:
    strength: np.ndarray = (score @ _standardised(columns)) ** 2
    return strength


def _best_pairs(inputs: np.ndarray, score: np.ndarray) -> np.ndarray:
    count = inputs.shape[1]
    low = _standardised(_curves(inputs)[..., :_PAIR_DEGREE].reshape(len(inputs), -1))
    strength = ((low.T * score) @ low).reshape(count, _PAIR_DEGREE, count, _PAIR_DEGREE) ** 2
    pairs = np.array(list(itertools.combinations(range(count), 2)))
    totals = strength.sum((1, 3))[pairs[:, 0], pairs[:, 1]]
    # The best of many pairs looks good by chance, so it must pass what chance would give.
    chance = (score @ score) * (_PAIR_DEGREE**2 + 4 + 2.5 * np.log(len(pairs)))
    order = np.argsort(-totals)[:_MOST_PAIRS]
    best: np.ndarray = pairs[order[totals[order] > chance]]
    return best


def _regress(
    design: np.ndarray, errors: np.ndarray, weight: np.ndarray, n_inputs: int
) -> np.ndarray:
    """Fisher scoring. Each curve has a ridge penalty, set by MacKay's rule, that can remove it."""
    n_pairs = (design.shape[1] - 1 - n_inputs * _DEGREE) // _PAIR_DEGREE**2
    sizes = [1, *[_DEGREE] * n_inputs, *[_PAIR_DEGREE**2] * n_pairs]
    group = np.repeat(np.arange(len(sizes)), sizes)
    roughness = np.ones(len(group))
    roughness[1 : 1 + n_inputs * _DEGREE] = np.tile(np.arange(1, _DEGREE + 1) ** 2, n_inputs)
    gram = _INFORMATION * (design.T * weight) @ design
    penalty, coefficients = np.full(len(sizes), 4.0), np.zeros(len(group))
    for _ in range(12):
        penalty[0] = 1e-3
        ridge = penalty[group] * roughness
        covariance = np.linalg.inv(gram + np.diag(ridge))
        score = weight * _score(errors, (design @ coefficients).clip(-12, 12))
        step = covariance @ (score @ design - ridge * coefficients)
        coefficients += step / max(np.abs(design @ step).max() / 2, 1)
        freedom = np.bincount(group, 1 - ridge * covariance.diagonal())
        size = np.bincount(group, roughness * coefficients**2)
        penalty = ((freedom + 1e-6) / (size + 1e-12)).clip(0.1, 1e7)
    return coefficients


def _misfit(errors: np.ndarray, log_size: np.ndarray) -> np.ndarray:
    squares = (errors * np.exp(-log_size)) ** 2
    misfit: np.ndarray = log_size + (_FREEDOM + 1) / 2 * np.log1p(squares / _FREEDOM)
    return misfit


def fit_spread(
    rows: Rows, inputs: np.ndarray, errors: np.ndarray, folds: Folds
) -> tuple[Spread, np.ndarray] | None:
    """With each row's log size out of fold; or nothing, unless it clearly beats one size."""
    if not errors.any():
        return None
    errors, weight = errors / np.median(np.abs(errors[errors != 0])) / 1.4, rows.weights
    errors, log_size = errors.clip(-1e6, 1e6), np.empty(len(errors))
    for train, held_out in folds.pairs:
        own = Spread.fit(inputs[train], errors[train], weight[train])
        log_size[held_out] = own.log_size(inputs[held_out])
    one_size = _regress(np.ones((len(errors), 1)), errors, weight, 0)
    gains = weight * (_misfit(errors, one_size) - _misfit(errors, log_size))
    totals = np.bincount(rows.scheme.blocks, gains)
    if totals.mean() <= _STANDARD_ERRORS * totals.std() / np.sqrt(len(totals)):
        return None
    return Spread.fit(inputs, errors, weight), log_size
