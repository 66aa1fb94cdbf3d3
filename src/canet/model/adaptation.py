"""What updates have changed: for each row, an increasing affine map of the outcome's axis."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from canet.model.support import Support
from canet.saving.format import record


class Intervals(NamedTuple):
    """What every method delivers, in the target's units. Without an estimate, coverage is NaN."""

    lower: np.ndarray
    upper: np.ndarray
    prediction: np.ndarray
    coverage: np.ndarray


class Anchors(NamedTuple):
    """Each row's centre and spread, which are the same whatever is asked of the row."""

    centre: np.ndarray
    spread: np.ndarray


@record("adaptation")
@dataclass(frozen=True)
class Adaptation:
    level: float  # at which the anchors are read and misses are tracked
    support: Support
    least_spread: float
    shift: float = 0.0  # in spreads
    factor: float = 1.0
    log_odds: float = 0.0  # added to those of the coverage estimate

    def anchors(self, fitted: Intervals) -> Anchors:
        """From the method's own intervals at ``level``."""
        spread = (fitted.upper - fitted.lower + self.support.whole) / 2
        return Anchors(fitted.prediction, np.maximum(spread, self.least_spread))

    def forward(self, values: np.ndarray, anchors: Anchors) -> np.ndarray:
        centre, spread = anchors
        moved: np.ndarray = centre + self.shift * spread + self.factor * (values - centre)
        return moved

    def inverse(self, values: np.ndarray, anchors: Anchors) -> np.ndarray:
        centre, spread = anchors
        original: np.ndarray = centre + (values - centre - self.shift * spread) / self.factor
        return original

    def apply(self, fitted: Intervals, anchors: Anchors) -> Intervals:
        """At any level. A bound on a limit of the support stays there, as outcomes pile on it."""
        edges = self.support.cells(fitted.lower, fitted.upper)
        lower, upper, centre = (self.forward(v, anchors) for v in (*edges, fitted.prediction))
        lower, upper = self.support.cut(lower, upper, centre)
        coverage = expit(logit(fitted.coverage) + self.log_odds)
        return Intervals(lower, upper, centre.clip(lower, upper), coverage)
