"""Scores for outcomes of which some are only known to be greater than ``y``.

A row that was followed long enough to be judged also stands for the like rows that were not. That
is right if the time at which following ends is unrelated to the outcome and to the features.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from canet.metrics.clusters import counted_rows, row_weights

SURVIVAL_METRICS = ("integrated_brier", "integrated_brier_km", "km_gap")
# Where fewer rows than this share are followed as far as a bound, a handful would speak for all.
_LEAST_FOLLOWED = 0.05
_TIMES = 40


@dataclass(frozen=True)
class KaplanMeier:
    times: np.ndarray  # rising
    survival: np.ndarray  # before the first time, and then after each
    variance: np.ndarray  # Greenwood's

    @classmethod
    def fit(cls, y: np.ndarray, seen: np.ndarray, weight: np.ndarray | None = None) -> Self:
        weight = np.ones(len(y)) if weight is None else weight * weight.sum() / (weight @ weight)
        times, which = np.unique(y, return_inverse=True)
        ended, at_risk = np.bincount(which, weight * seen), np.bincount(which, weight)
        at_risk = at_risk[::-1].cumsum()[::-1]
        survival = np.append(1, np.cumprod(1 - ended / at_risk))
        terms = ended / at_risk / (at_risk - ended).clip(1e-12)
        return cls(times, survival, survival**2 * np.append(0, terms.cumsum()))

    def above(self, times: np.ndarray) -> np.ndarray:
        return self.survival[np.searchsorted(self.times, times, "right")]

    def at_least(self, times: np.ndarray) -> np.ndarray:
        return self.survival[np.searchsorted(self.times, times, "left")]

    def margin(self, times: np.ndarray) -> np.ndarray:
        """Of the 95% limits of ``above``."""
        return 1.96 * np.sqrt(self.variance[np.searchsorted(self.times, times, "right")])


def _outcomes(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return rows["y"].to_numpy(float), rows["censored"].to_numpy(bool)


def _following(y: np.ndarray, censored: np.ndarray) -> KaplanMeier:
    """Of the time for which a row is followed. An event precedes an end at the same time."""
    return KaplanMeier.fit(np.where(censored, y, np.nextafter(y, -np.inf)), censored)


def _weights(y: np.ndarray, censored: np.ndarray, until: np.ndarray) -> np.ndarray:
    """One over the chance of being followed to the outcome or to ``until``; 0 if a row was not."""
    known = ~censored | (y >= until)
    return known / np.where(known, _following(y, censored).at_least(np.minimum(y, until)), 1)


def judged_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Those that count and whose hit is known, with the weights that make them stand for all."""
    rows = counted_rows(rows)
    if "censored" not in rows or not len(rows):
        return rows
    y, censored = _outcomes(rows)
    bound = np.where(np.isfinite(rows["upper"]), rows["upper"], rows["lower"])
    # Leaving rows out by their bound, and not by their outcome, favours neither hits nor misses.
    reached = _following(y, censored).at_least(bound) >= _LEAST_FOLLOWED
    weight = rows.get("weight", 1.0) * reached * _weights(y, censored, bound)
    # An outcome that is known to be greater than its upper bound is no hit.
    y = np.where(censored & (y == rows["upper"]), np.nextafter(y, np.inf), y)
    return counted_rows(rows.assign(y=y, weight=weight))


def survival_times(rows: pd.DataFrame, followed: float) -> np.ndarray:
    """Evenly spaced, as far as the model and enough of these rows were followed."""
    last = min(float(np.quantile(rows["y"], 1 - _LEAST_FOLLOWED)), followed)
    return np.linspace(min(rows["y"].min(), last), last, _TIMES)


def survival_scores(
    rows: pd.DataFrame, times: np.ndarray, predicted: np.ndarray
) -> dict[str, float | None]:
    """``predicted`` is ``(times, rows)``: the chance of an outcome above each time."""
    (y, censored), weight = _outcomes(rows), row_weights(rows)
    observed = KaplanMeier.fit(y, ~censored, weight).above(times)
    counts = _weights(y, censored, times[:, None]) * (1 if weight is None else weight)
    above = censored | (y > times[:, None])

    def brier(chances: np.ndarray) -> float:
        return float(np.average((chances - above) ** 2, 1, counts).mean())

    gap = float(np.abs(np.average(predicted, 1, weight) - observed).max())
    figures = brier(predicted), brier(observed[:, None]), gap
    return dict(zip(SURVIVAL_METRICS, figures, strict=True))


def survival_curves(rows: pd.DataFrame, times: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    """Predicted and observed, for all rows and for each third of them by predicted risk."""
    thirds = np.array_split(np.argsort(predicted.mean(0), kind="stable"), 3)
    names = "all", "high risk", "middle risk", "low risk"
    tables = []
    for name, own in zip(names, [np.arange(len(rows)), *thirds], strict=True):
        if len(own):
            (y, censored), weight = _outcomes(rows.iloc[own]), row_weights(rows.iloc[own])
            curve = KaplanMeier.fit(y, ~censored, weight)
            observed, margin = curve.above(times), curve.margin(times)
            observed = np.where((times <= y.max()) | (observed == 0), observed, np.nan)
            columns = {
                "predicted": np.average(predicted[:, own], 1, weight),
                "kaplan_meier": observed,
                "low": (observed - margin).clip(0),
                "high": (observed + margin).clip(max=1),
            }
            tables.append(pd.DataFrame({"group": name, "time": times} | columns))
    return pd.concat(tables, ignore_index=True)
