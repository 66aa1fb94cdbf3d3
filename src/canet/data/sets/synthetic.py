"""The paper's three generators: ``y = sin(x) / 3 + noise``, with x uniform on [-2, 2]."""

import numpy as np
import pandas as pd
from scipy import special

from canet.data.schemes import scheme_of
from canet.data.sets.dataset import Dataset

GENERATORS = ("synthetic1", "synthetic2", "synthetic3")
_ROWS = 2000
_DEGREES_OF_FREEDOM = 4


def _noise_scale(name: str, x: np.ndarray) -> np.ndarray:
    return np.full_like(x, 0.1) if name == "synthetic1" else 0.1 * np.abs(x)


def draw_outcomes(name: str, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    heavy = name == "synthetic3"
    noise = rng.standard_t(_DEGREES_OF_FREEDOM, len(x)) if heavy else rng.standard_normal(len(x))
    outcomes: np.ndarray = np.sin(x) / 3 + _noise_scale(name, x) * noise
    return outcomes


def exact_coverage(name: str, x: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """``P(lower <= y <= upper | x)``."""
    z = (np.stack([lower, upper]) - np.sin(x) / 3) / np.maximum(_noise_scale(name, x), 1e-300)
    below = special.stdtr(_DEGREES_OF_FREEDOM, z) if name == "synthetic3" else special.ndtr(z)
    coverage: np.ndarray = below[1] - below[0]
    return coverage


def generate(name: str, split: int) -> Dataset:
    """1,000 training and 1,000 test rows. Each split is a fresh sample."""
    rng = np.random.default_rng([split, GENERATORS.index(name) + 1])
    x = rng.uniform(-2, 2, _ROWS)
    target = pd.Series(draw_outcomes(name, x, rng), name="y")
    train, test = scheme_of(_ROWS).test_rows(split, 0.5)

    def exact(features: pd.DataFrame, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        return exact_coverage(name, features["x"].to_numpy(), lower, upper)

    features, centre = pd.DataFrame({"x": x}), np.sin(x) / 3
    return Dataset(
        name, features, target, train, test, split, name, exact_coverage=exact, centre=centre
    )
