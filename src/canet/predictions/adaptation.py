"""What updates have changed in each row's distribution: mostly, a shift and a factor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from canet.predictions.calibration import Shares
from canet.predictions.intervals import Intervals
from canet.predictions.support import Support
from canet.saving.format import record


class Anchors(NamedTuple):
    """What an update knows of each row, which is the same whatever is asked of the row."""

    centre: np.ndarray
    spread: np.ndarray
    collapsed: np.ndarray  # whether its interval is a single point, which no factor can open


@record("recent errors")
@dataclass(frozen=True)
class RecentErrors:
    """Those of collapsed rows, in rising order. They become such a row's distribution."""

    errors: np.ndarray
    weights: np.ndarray  # which add up to one

    def quantile(self, share: Shares) -> np.ndarray:
        found = np.quantile(self.errors, share, weights=self.weights, method="inverted_cdf")
        return np.asarray(found)

    def below(self, values: np.ndarray, side: Literal["left", "right"] = "right") -> np.ndarray:
        totals: np.ndarray = np.append(0, self.weights.cumsum()).clip(0, 1)
        return totals[np.searchsorted(self.errors, values, side)]

    def interval(self, level: float) -> tuple[float, float, float]:
        """The ends of the errors nearest the median that hold ``level``, and what they hold."""
        median = self.quantile(0.5)
        distances = np.abs(self.errors - median)
        inside = distances <= np.quantile(
            distances, level, weights=self.weights, method="inverted_cdf"
        )
        rows = 1 / (self.weights @ self.weights)
        held = (rows * self.weights[inside].sum() + level) / (rows + 2)
        return self.errors[inside].min(), self.errors[inside].max(), held


@record("adaptation")
@dataclass(frozen=True)
class Adaptation:
    level: float  # at which the anchors are read and misses are tracked
    support: Support
    least_spread: float
    shift: float = 0.0  # in spreads
    factor: float = 1.0
    log_odds: float = 0.0  # added to those of the coverage estimate
    opened: RecentErrors | None = None  # None while the collapsed rows hold the level
    rate: float = 1.0  # multiplies each row's exposure, before all else

    # Whether one-sided and equal-tailed bounds are the adapted quantiles.
    follows_quantiles: ClassVar[bool] = True

    def anchors(self, fitted: Intervals, median: np.ndarray | None = None) -> Anchors:
        """From the method's own intervals at ``level``, and its median if it has one."""
        width = fitted.upper - fitted.lower
        spread = np.maximum((width + self.support.whole) / 2, self.least_spread)
        centre = fitted.prediction if median is None else median
        return Anchors(centre, spread, width <= 2 * self.least_spread)

    def _map(self, anchors: Anchors) -> tuple[np.ndarray, np.ndarray]:
        """Each row's shift and factor. A collapsed row teaches neither, and takes neither."""
        shift = np.where(anchors.collapsed, 0, self.shift * anchors.spread)
        return shift, np.where(anchors.collapsed, 1, self.factor)

    def forward(self, values: np.ndarray, anchors: Anchors) -> np.ndarray:
        shift, factor = self._map(anchors)
        moved: np.ndarray = anchors.centre + shift + factor * (values - anchors.centre)
        return moved

    def inverse(self, values: np.ndarray, anchors: Anchors) -> np.ndarray:
        shift, factor = self._map(anchors)
        original: np.ndarray = anchors.centre + (values - anchors.centre - shift) / factor
        return original

    def mean(self, fitted: np.ndarray, anchors: Anchors) -> np.ndarray:
        mean = self.forward(fitted, anchors)
        if self.opened:
            errors = self.opened.weights @ self.opened.errors
            mean = np.where(anchors.collapsed, anchors.centre + errors, mean)
        return mean.clip(self.support.low, self.support.high)

    def quantile(self, fitted: np.ndarray, share: Shares, anchors: Anchors) -> np.ndarray:
        """``fitted`` is on the density's own axis: not yet rounded, nor cut at a limit."""
        values = self.forward(fitted, anchors)
        if self.opened:
            values = np.where(
                anchors.collapsed, anchors.centre + self.opened.quantile(share), values
            )
        return self.support.nearest(values) + 0.0

    def exceedance(
        self, fitted: Callable[[np.ndarray], np.ndarray], edge: np.ndarray, anchors: Anchors
    ) -> np.ndarray:
        """``fitted`` gives the mass above an edge, on the density's own axis."""
        tail = fitted(self.inverse(edge, anchors))
        if self.opened:
            own = 1 - self.opened.below(edge - anchors.centre + 1e-6 * self.least_spread)
            tail = np.where(anchors.collapsed, own, tail)
        return tail

    def apply(self, fitted: Intervals, anchors: Anchors, level: float) -> Intervals:
        """A bound on a limit of the support stays there, as outcomes pile on it."""
        edges = self.support.cells(fitted.lower, fitted.upper)
        lower, upper, centre = (self.forward(v, anchors) for v in (*edges, fitted.prediction))
        coverage, kept = expit(logit(fitted.coverage) + self.log_odds), self._kept(centre, anchors)
        if self.opened:
            (least, most, held), own = self.opened.interval(level), anchors.collapsed
            lower, upper = np.where(
                own, anchors.centre + np.array([[least], [most]]), [lower, upper]
            )
            kept = np.where(own, anchors.centre + self.opened.quantile(0.5), kept)
            coverage = np.where(own & ~np.isnan(coverage), held, coverage)
        lower, upper = self.support.cut(lower, upper, kept)
        return Intervals(lower, upper, self.mean(fitted.prediction, anchors), coverage)

    def _kept(self, prediction: np.ndarray, anchors: Anchors) -> np.ndarray:
        """The value that every interval holds. It is the same at all levels, so that they nest."""
        return self.forward(anchors.centre, anchors)
