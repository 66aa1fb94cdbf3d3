"""From one family of nested intervals per row to the interval and coverage at any level."""

from dataclasses import dataclass

import numpy as np

from canet.conformal import conformal_quantile
from canet.errors import CaNetError
from canet.methods.default.density import Mixture
from canet.methods.default.recalibration import Recalibration
from canet.methods.default.support import Support
from canet.methods.interface import Intervals


@dataclass(frozen=True)
class Shapes:
    """Row by row, the intervals ``[median - t * below, median + t * above]`` for all ``t``."""

    median: np.ndarray
    below: np.ndarray
    above: np.ndarray
    prediction: np.ndarray
    mixture: Mixture
    head: np.ndarray

    def scores(self, y: np.ndarray, support: Support) -> np.ndarray:
        """The least ``t`` at which each row's delivered interval holds ``y``."""
        stretch = np.maximum((self.median - y) / self.below, (y - self.median) / self.above)
        stretch[y == support.nearest(self.median)] = 0
        return np.where(support.holds(y), stretch, np.inf)

    def bounds(self, stretch: float, support: Support) -> tuple[np.ndarray, np.ndarray]:
        # A hair more, so that rounding never excludes an outcome whose score equals the quantile.
        stretch *= 1 + 1e-9
        lower, upper = self.median - stretch * self.below, self.median + stretch * self.above
        return support.cut(lower, upper, self.median)


@dataclass(frozen=True)
class Calibration:
    support: Support
    scores: np.ndarray  # of out-of-fold rows, or of a calibration split
    # Out-of-fold rows, on which the coverage estimate is recalibrated for each level.
    shapes: Shapes
    y: np.ndarray

    def at(self, level: float) -> tuple[float, Recalibration]:
        stretch = conformal_quantile(self.scores, level)
        if stretch == np.inf:
            raise CaNetError(
                f"the training rows are {self.support.describe()} but too many calibration rows "
                "are not; set model.support=false"
            )
        lower, upper = self.shapes.bounds(stretch, self.support)
        mass = self.shapes.mixture.mass(lower, upper, self.support)
        hit = (lower <= self.y) & (self.y <= upper)
        # Tied outcomes, such as a pile of zeros, can force more coverage than was asked for.
        constant = max(level, float((self.scores <= stretch).mean()) - 2 / len(self.scores))
        return stretch, Recalibration.fit(mass, hit, constant, self.shapes.head)

    def deliver(self, shapes: Shapes, level: float) -> Intervals:
        stretch, recalibration = self.at(level)
        lower, upper = shapes.bounds(stretch, self.support)
        coverage = recalibration.apply(shapes.mixture.mass(lower, upper, self.support), shapes.head)
        return Intervals(lower, upper, shapes.prediction.clip(lower, upper), coverage)
