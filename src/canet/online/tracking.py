"""How outcomes move an ``Adaptation``: conformal PID control, on the logarithm of the width.

The width's factor is a forecast from recent errors (the paper's scorecaster) times a term that
sums the excess of misses (its quantile tracker). docs/updating.md states the guarantee.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from canet.model.adaptation import Adaptation, Intervals
from canet.saving.format import record

WINDOW = 1000  # rows
# The tracker moves by GAIN for each miss too many, and a batch counts as at most FULL_BATCH rows.
GAIN, FULL_BATCH = 0.02, 50
TRACKER_LIMITS = -math.log(2), math.log(1000)
FORECAST_LIMITS = 1 / 20, 1000
# Rows over which an error's weight falls to 1 / e; a large batch stretches them to its own scale.
_SHIFT_MEMORY, _WIDTH_MEMORY = 40, 150
_SHIFT_BATCHES, _WIDTH_BATCHES = 0.7, 1.5
# A change of fewer standard errors than this is taken for noise.
_NOISE = 1.5
_ODDS_GAIN, _MOST_ODDS_STEP, _MOST_LOG_ODDS = 0.03, 0.2, 5.0
_FAR = 1e6  # in spreads


@record("tracker")
@dataclass(frozen=True)
class Tracker:
    excess: float = 0.0  # the sum of GAIN x rows x (share of misses - allowed share)
    # For each recent row, oldest first: its error, the reach of its fitted interval below and above
    # the centre, and the shift with which it was predicted, all in spreads; then its age in rows.
    window: np.ndarray = field(default_factory=lambda: np.empty((5, 0)))

    def after(
        self, adaptation: Adaptation, fitted: Intervals, y: np.ndarray, ages: np.ndarray
    ) -> tuple[Self, Adaptation]:
        """``fitted`` is the method's own, at the tracked level. ``ages`` count the later rows."""
        anchors = adaptation.anchors(fitted)
        given = adaptation.apply(fitted, anchors)
        held = float(np.mean((given.lower <= y) & (y <= given.upper)))
        rows = min(len(y), FULL_BATCH)
        excess = np.clip(self.excess + GAIN * rows * (adaptation.level - held), *TRACKER_LIMITS)
        log_odds = adaptation.log_odds
        if not np.isnan(claimed := given.coverage.mean()):
            step = np.clip(_ODDS_GAIN * rows * (held - claimed), -_MOST_ODDS_STEP, _MOST_ODDS_STEP)
            log_odds = float(np.clip(log_odds + step, -_MOST_LOG_ODDS, _MOST_LOG_ODDS))

        lower, upper = adaptation.support.cells(fitted.lower, fitted.upper)
        distances = np.stack([y - anchors.centre, anchors.centre - lower, upper - anchors.centre])
        scaled = np.clip(distances / anchors.spread, -_FAR, _FAR)
        new = np.vstack([scaled, np.full(len(y), adaptation.shift), ages])
        new = new[:, np.argsort(-ages, kind="stable")][:, :: math.ceil(2 * len(y) / WINDOW)]
        aged = np.vstack([self.window[:-1], self.window[-1] + len(y)])
        window = np.hstack([aged, new])[:, -WINDOW:]

        shift = _forecast_shift(window, len(y))
        factor = _forecast_factor(window, len(y), shift, adaptation.level) * math.exp(excess)
        moved = replace(adaptation, shift=shift, factor=factor, log_odds=log_odds)
        return type(self)(float(excess), window), moved


def _forecast_shift(window: np.ndarray, batch: int) -> float:
    """The median of recent errors, as far as it stands out from noise."""
    errors, *_, ages = window
    weights = np.exp(-ages / max(_SHIFT_MEMORY, _SHIFT_BATCHES * batch))
    median = _quantile(errors, weights, 0.5)
    # A sign test: do more errors lie on one side than chance explains?
    return median * _trust(float(weights @ np.sign(errors)) ** 2 / (weights @ weights), weights)


def _forecast_factor(window: np.ndarray, batch: int, shift: float, level: float) -> float:
    """The factor that would have held ``level`` of the recent outcomes, on the same terms."""
    errors, below, above, shifts, ages = window
    weights = np.exp(-ages / max(_WIDTH_MEMORY, _WIDTH_BATCHES * batch))
    # The new shift was fitted to these errors and the old ones lagged; the next lies between.
    errors = errors - (shift + shifts) / 2
    scores = np.abs(errors) / np.maximum(np.where(errors < 0, below, above), 1 / _FAR)
    rows = weights.sum() ** 2 / (weights @ weights)
    needed = _quantile(scores, weights, min(level * (1 + 1 / rows), 1))
    held = float(np.average(scores <= 1, weights=weights))
    surprise = rows * (held - level) ** 2 / (level * (1 - level))
    return float(np.clip(needed, *FORECAST_LIMITS) ** _trust(surprise, weights))


def _trust(squared_z: float, weights: np.ndarray) -> float:
    """The share of an estimate to act on: none within the noise, and little on a few rows."""
    beyond_noise = 1 - _NOISE**2 / max(squared_z, _NOISE**2)
    return beyond_noise * min(len(weights) / 20, 1)


def _quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))
