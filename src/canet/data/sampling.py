"""A repeatable sample, for work that need not read every row."""

import numpy as np


def sample_rows(n_rows: int, most: int) -> np.ndarray:
    """All row numbers, or a fixed random choice of ``most`` of them, in order."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(n_rows).choice(n_rows, most, replace=False))
