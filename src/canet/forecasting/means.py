"""Means and changes along paths of values, some of which may be missing."""

from typing import Any

import numpy as np


def fading_mean(values: np.ndarray, memory: float = np.inf, empty: Any = 0.0) -> np.ndarray:
    """Along the last axis, of the values that are there. Weights fall with age."""
    weights = np.exp(-np.arange(values.shape[-1])[::-1] / memory).clip(1e-30)
    there = ~np.isnan(values)
    totals = np.einsum("...i,i->...", np.where(there, values, 0), weights)
    counts = np.einsum("...i,i->...", there, weights)
    return np.where(counts > 0, totals / np.where(counts > 0, counts, 1), empty)


def changes_over(values: np.ndarray, lag: int) -> np.ndarray:
    changes: np.ndarray = values[:, lag:] - values[:, :-lag]
    return changes


def moving_mean(values: np.ndarray, span: int) -> np.ndarray:
    """Centred, and held at both ends."""
    totals, counts = (
        changes_over(np.pad(np.cumsum(each, 1), ((0, 0), (1, 0))), span)
        for each in (np.nan_to_num(values), ~np.isnan(values))
    )
    means = np.where(counts > span / 2, totals / counts.clip(1), np.nan)
    return np.pad(means, ((0, 0), (span // 2, (span - 1) // 2)), mode="edge")
