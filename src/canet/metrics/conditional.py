"""How far coverage is from holding for every kind of row. ``hit`` holds booleans."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from canet.data.sampling import sample_rows
from canet.data.schemes import scheme_of

CONDITIONAL_METRICS = ("ssc", "wsc", "wsc_searched", "ert")
MOST_GROUPED_ROWS = 100_000
_LEAST_ROWS, _MOST_ROWS = 50, 5_000
_DIRECTIONS, _SLAB_SHARE = 200, 0.1

# From training features, their hits and new features, to the chance of a hit.
Classifier = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Slab(NamedTuple):
    coverage: float
    direction: np.ndarray
    low: float
    high: float


def size_stratified(width: np.ndarray, hit: np.ndarray, n_bins: int = 3) -> float:
    """The least coverage among equally large groups of rows, ordered by width."""
    return min(float(hit[own].mean()) for own in np.array_split(np.argsort(width), n_bins))


def worst_slab(features: np.ndarray, hit: np.ndarray, directions: np.ndarray, share: float) -> Slab:
    """Of the slabs with at least ``share`` of the rows (Cauchois, Gupta and Duchi, 2021)."""
    along, n_rows = directions @ features.T, len(hit)
    order, least = np.argsort(along), math.ceil(share * n_rows)
    along = np.take_along_axis(along, order, 1)
    totals = np.pad(hit[order].cumsum(1), ((0, 0), (1, 0)))
    can_cut = np.pad(np.diff(along) > 0, ((0, 0), (1, 1)), constant_values=True)
    slab = Slab(float(hit.mean()), directions[0], along[0, 0], along[0, -1])
    while True:
        # Dinkelbach's method: the run that falls most below the worst rate so far has a lower one.
        excess = totals - slab.coverage * np.arange(n_rows + 1)
        starts = np.where(can_cut, excess, -np.inf)[:, :-least]
        falls = np.where(can_cut, excess, np.inf)[:, least:] - np.maximum.accumulate(starts, 1)
        row, last = map(int, np.unravel_index(falls.argmin(), falls.shape))
        if falls[row, last] > -1e-9:
            return slab
        start, end = starts[row, : last + 1].argmax(), last + least
        rate = (totals[row, end] - totals[row, start]) / (end - start)
        slab = Slab(float(rate), directions[row], along[row, start], along[row, end - 1])


def excess_risk(features: np.ndarray, hit: np.ndarray, level: float, classify: Classifier) -> float:
    """L1-ERT (Braun et al., 2025): estimates a lower bound on the mean of |coverage - level|."""
    from sklearn.model_selection import KFold

    gains = []
    for train, held_out in KFold(5, shuffle=True, random_state=42).split(features):
        chances = classify(features[train], hit[train], features[held_out])
        gains.append(np.mean(np.sign(chances - level) * (hit[held_out] - level)))
    return float(np.mean(gains))


def _boosted(features: np.ndarray, hit: np.ndarray, new: np.ndarray) -> np.ndarray:
    import lightgbm

    settings = {"num_leaves": 8, "feature_pre_filter": False, "num_threads": 1, "verbosity": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(features, 1.0 * hit, params=settings), 30)
    return np.asarray(booster.predict(new, num_threads=1))


def conditional_scores(
    features: np.ndarray, width: np.ndarray, hit: np.ndarray, level: float
) -> dict[str, float | None]:
    if len(hit) < _LEAST_ROWS:
        return dict.fromkeys(CONDITIONAL_METRICS)
    varies = np.isfinite(width).all() and np.ptp(width) > 1e-9 * width.max()
    ssc = size_stratified(width, hit) if varies else None
    some, n_features = sample_rows(len(hit), _MOST_ROWS), features.shape[1]
    features, hit = features[some].astype(float), hit[some]
    directions = np.random.default_rng(0).normal(
        size=(_DIRECTIONS if n_features > 1 else 1, n_features)
    )
    # The search flatters its own finding, so the slab is measured on the other half of the rows.
    judged = scheme_of(len(hit)).validation(0.5)
    slab = worst_slab(features[~judged], hit[~judged], directions, _SLAB_SHARE)
    along = features @ slab.direction
    inside = judged & (slab.low - 1e-9 <= along) & (along <= slab.high + 1e-9)
    return {
        "ssc": ssc,
        "wsc": float(hit[inside].mean()) if inside.any() else None,
        "wsc_searched": worst_slab(features, hit, directions, _SLAB_SHARE).coverage,
        "ert": excess_risk(features, hit, level, _boosted),
    }
