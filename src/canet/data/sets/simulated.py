"""A family of generators in any dimension, each of which knows every interval's coverage."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from canet import limits
from canet.data.sets.dataset import Dataset
from canet.errors import require_choice, require_number

NAME = "simulated"
_LOG_SPREAD_SD = 0.5  # in every dimension, so that there is always as much to find
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_T_SD = np.sqrt(3)  # with three degrees of freedom
_MODE, _MODE_SD = np.sqrt(0.84), 0.4


class Noise(NamedTuple):
    """With mean 0 and variance 1."""

    draw: Callable[[np.random.Generator, int], np.ndarray]
    below: Callable[[np.ndarray], np.ndarray]


NOISES = {
    "normal": Noise(lambda rng, n: rng.standard_normal(n), special.ndtr),
    "skewed": Noise(
        lambda rng, n: (rng.gamma(2, size=n) - 2) / np.sqrt(2),
        lambda z: special.gammainc(2, np.maximum(2 + np.sqrt(2) * z, 0)),
    ),
    "heavy": Noise(
        lambda rng, n: rng.standard_t(3, n) / _T_SD, lambda z: special.stdtr(3, z * _T_SD)
    ),
    "bimodal": Noise(
        lambda rng, n: rng.normal(rng.choice([-_MODE, _MODE], n), _MODE_SD),
        lambda z: (special.ndtr((z - _MODE) / _MODE_SD) + special.ndtr((z + _MODE) / _MODE_SD)) / 2,
    ),
}


def _effect(x: np.ndarray, phase: float) -> np.ndarray:
    """A wave in each input, and the first times the last. It has about unit variance."""
    # By its phase, a wave rises, falls, or turns in the middle.
    phases = phase + _GOLDEN_ANGLE * np.arange(x.shape[1])
    mean = np.sin(phases) * np.exp(-0.5)  # under a standard normal input
    variance = (1 - np.cos(2 * phases) * np.exp(-2)) / 2 - mean**2
    terms = (np.sin(x + phases) - mean) / np.sqrt(variance)
    if x.shape[1] > 1:
        terms = np.column_stack([terms, terms[:, 0] * terms[:, -1]])
    effect: np.ndarray = terms.sum(1) / np.sqrt(terms.shape[1])
    return effect


def mean_and_spread(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the outcome, given the inputs that matter."""
    return 2 * _effect(x, np.pi / 2), np.exp(_LOG_SPREAD_SD * _effect(x, 0))


def simulate(
    dimension: int = 5,
    irrelevant: int = 0,
    noise: str = "normal",
    rows: int = 5_000,
    test_rows: int = 5_000,
    shift: float = 0.0,
    split: int = 0,
) -> Dataset:
    """``shift`` is how far the test inputs' mean lies from the others'. Each split is fresh."""
    require_number("data.dimension", dimension, 1, 1_000, whole=True)
    require_number("data.irrelevant", irrelevant, 0, 1_000, whole=True)
    require_choice("data.noise", noise, NOISES)
    require_number("data.rows", rows, 20, whole=True)
    require_number("data.test_rows", test_rows, 1, whole=True)
    require_number("data.shift", shift, -100, 100)
    require_number("data.split", split, 0, whole=True)
    limits.require_table_size(rows + test_rows, dimension + irrelevant)
    # Each part has its own stream, so that one key changes only what it names.
    parts = [
        [np.random.default_rng([split, part, stream]) for stream in range(3)] for part in range(2)
    ]
    sizes = list(zip(parts, (rows, test_rows), strict=True))
    x = np.vstack([rng[0].standard_normal((n, dimension)) for rng, n in sizes])
    idle = np.vstack([rng[1].standard_normal((n, irrelevant)) for rng, n in sizes])
    errors = np.concatenate([NOISES[noise].draw(rng[2], n) for rng, n in sizes])
    x[rows:] += shift / np.sqrt(dimension)
    mean, spread = mean_and_spread(x)
    names = [f"x{at}" for at in range(1, dimension + irrelevant + 1)]

    def exact(features: pd.DataFrame, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        mean, spread = mean_and_spread(features[names[:dimension]].to_numpy(float))
        below = [NOISES[noise].below((np.asarray(end) - mean) / spread) for end in (lower, upper)]
        coverage: np.ndarray = np.maximum(below[1] - below[0], 0)
        return coverage

    features = pd.DataFrame(np.hstack([x, idle]), columns=names)
    target, numbers = pd.Series(mean + spread * errors, name="y"), np.arange(len(x))
    return Dataset(
        NAME,
        features,
        target,
        numbers[:rows],
        numbers[rows:],
        split,
        NAME,
        exact_coverage=exact,
        published=True,
        centre=mean,
    )
