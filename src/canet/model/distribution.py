"""Each row's distribution, from which every interval, quantile and probability is read."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from canet.conformal import require_calibration_rows
from canet.model.adaptation import Adaptation, Anchors
from canet.model.bounds import NestedIntervals
from canet.model.calibration import Calibration
from canet.model.mixture import Mixture
from canet.model.support import Support
from canet.saving.format import record

SIDES = ("both", "upper", "lower")


@record("distribution")
@dataclass(frozen=True)
class Distribution:
    """Of some rows' outcomes: the density, as the calibration and any updates correct it."""

    calibration: Calibration
    mean: np.ndarray
    mixture: Mixture
    strata: np.ndarray  # each row's group of ``model.by``, from 1; or 0 for none
    intervals: NestedIntervals | None = None  # for the levels that were asked for
    # For a row that is far from the training rows, by how much more its errors may be larger.
    doubt: np.ndarray | None = None
    updated: tuple[Adaptation, Anchors] | None = None

    @property
    def support(self) -> Support:
        return self.calibration.support

    def expectation(self) -> np.ndarray:
        if not self.updated:
            return self.mean
        adaptation, anchors = self.updated
        return (self.mean + adaptation.shift * anchors.spread).clip(
            self.support.low, self.support.high
        )

    def _quantile(self, probability: float, level: float | None = None) -> np.ndarray:
        odds = self.calibration.density_odds(probability, level)[self.strata]
        return self.support.nearest(self.mixture.quantile(odds)) + 0.0

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """``(shares, rows)``. They never cross."""
        order, support = np.argsort(shares), self.support
        values = np.stack([self._quantile(share) for share in shares[order]])
        if self.updated:
            moved = support.nearest(self.updated[0].forward(values, self.updated[1])) + 0.0
            # Outcomes pile on a limit, so a quantile there stays there.
            values = np.where((support.low < values) & (values < support.high), moved, values)
        return np.maximum.accumulate(values)[np.argsort(order)]

    def exceedance(self, threshold: np.ndarray) -> np.ndarray:
        """The probability of an outcome above each row's threshold."""
        support = self.support
        edge = support.cells(threshold, threshold)[1]
        if self.updated:
            lowest = support.low + 0.5 * support.whole
            edge = self.updated[0].inverse(edge, self.updated[1]).clip(lowest, support.high)
        tail = expit(-self.calibration.true_odds(self.mixture.log_odds(edge), self.strata))
        return np.select([threshold < support.low, threshold >= support.high], [1.0, 0.0], tail)

    def bounds(self, level: float, side: str = "both") -> tuple[np.ndarray, np.ndarray]:
        """As fitted."""
        calibration, support = self.calibration, self.support
        if side == "both" and calibration.shape != "even":
            assert self.intervals
            return self.intervals.bounds(calibration.scales(level)[self.strata], support)
        tail, pool = (1 - level) / (1 + (side == "both")), calibration.pools[0]
        require_calibration_rows(pool.units, 1 - tail if pool.exact else level)
        lower, upper = (
            np.full(len(self.mean), limit, dtype=float)
            if side == open_side
            else self._quantile(probability, level)
            for open_side, limit, probability in (
                ("upper", support.low, tail),
                ("lower", support.high, 1 - tail),
            )
        )
        return lower, upper
