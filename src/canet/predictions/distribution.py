"""Each row's distribution, from which every interval, quantile and probability is read."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from canet.predictions.adaptation import Adaptation, Anchors
from canet.predictions.calibration import Calibration, Shares
from canet.predictions.conformal import require_calibration_rows
from canet.predictions.intervals import Intervals
from canet.predictions.mixture import Mixture
from canet.predictions.nested import NestedIntervals
from canet.predictions.support import Support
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
    kept: np.ndarray | None = None  # another model's prediction, which nothing may move

    @property
    def support(self) -> Support:
        return self.calibration.support

    def take(self, rows: np.ndarray) -> Self:
        """These rows, as they were fitted."""
        intervals = self.intervals.take(rows) if self.intervals else None
        doubt = None if self.doubt is None else self.doubt[rows]
        own = self.mean[rows], self.mixture.take(rows), self.strata[rows]
        kept = None if self.kept is None else self.kept[rows]
        return type(self)(self.calibration, *own, intervals, doubt, kept=kept)

    def as_fitted(self) -> Self:
        return replace(self, updated=None)

    def lifted(self, support: Support) -> Self:
        """With the density's own tail where a limit was. Nested intervals would end there."""
        mean = self.mean + self.mixture.mean(support) - self.mixture.mean(self.support)
        calibration = replace(self.calibration, support=support, shape="even", loose_tail=0.0)
        return replace(self, calibration=calibration, mean=mean)

    def expectation(self) -> np.ndarray:
        return self.updated[0].mean(self.mean, self.updated[1]) if self.updated else self.mean

    def prediction(self) -> np.ndarray:
        return self.expectation() if self.kept is None else self.kept

    def quantile(self, share: Shares, side: int = 0) -> np.ndarray:
        """``side`` is 1 if it is to be an upper bound, and -1 if a lower one."""
        values = self.mixture.quantile(self.calibration.density_odds(share, self.strata, side))
        if self.updated:
            return self.updated[0].quantile(values, share, self.updated[1])
        return self.support.nearest(values) + 0.0

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """``(shares, rows)``. They never cross."""
        order = np.argsort(shares)
        values = np.stack([self.quantile(share) for share in shares[order]])
        return np.maximum.accumulate(values)[np.argsort(order)]

    def _tail(self, edge: np.ndarray) -> np.ndarray:
        """The mass above a place on the continuous scale."""

        def fitted(edge: np.ndarray) -> np.ndarray:
            odds = self.calibration.true_odds(self.mixture.log_odds(edge), self.strata)
            tail: np.ndarray = expit(-odds)
            if self.calibration.sure_mean and self.support.whole:  # Markov's inequality
                tail = np.minimum(tail, np.where(edge > 0, self.mean / (edge.clip(0) + 0.5), 1))
            return tail

        if self.updated:
            return self.updated[0].exceedance(fitted, edge, self.updated[1])
        return fitted(edge)

    def exceedance(self, threshold: np.ndarray) -> np.ndarray:
        """The probability of an outcome above each row's threshold."""
        support = self.support
        tail = self._tail(support.cells(threshold, threshold)[1])
        return np.select([threshold < support.low, threshold >= support.high], [1.0, 0.0], tail)

    def between(self, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        """The probability of an outcome from ``lower`` to ``upper``, both included."""
        support = self.support
        # An update may have put mass on single values, which a lower bound must take in.
        hair = 2e-6 * self.updated[0].least_spread if self.updated else 0
        tail = self._tail(support.cells(lower, lower)[0] - hair)
        at_least = np.select([lower <= support.low, lower > support.high], [1.0, 0.0], tail)
        chance = np.where(lower > upper, 0.0, (at_least - self.exceedance(upper)).clip(0, 1))
        return np.where(np.isnan(lower), np.nan, chance)

    def doubted(self, chance: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        """``chance``, lowered for the rows that are far from the training rows."""
        if self.doubt is None:
            return chance
        mass = self.mixture.mass(lower, upper, self.support)
        kept = self.mixture.widened(self.doubt).mass(lower, upper, self.support) / mass.clip(1e-12)
        lowered: np.ndarray = chance * np.where(self.doubt > 1, kept.clip(0, 1), 1)
        return lowered

    def _nested(self, side: str) -> bool:
        """Whether these bounds come from the nested intervals, and not from quantiles."""
        return side == "both" and self.calibration.shape != "even"

    def _tail_bounds(self, level: float, side: str) -> tuple[np.ndarray, np.ndarray]:
        tail, ends = self.calibration.tail(level, side), np.ones(len(self.mean))
        lower = self.support.low * ends if side == "upper" else self.quantile(tail, -1)
        upper = self.support.high * ends if side == "lower" else self.quantile(1 - tail, 1)
        if (followed := self.support.followed) is not None:
            lower = lower.clip(max=followed)
        return self.support.reaching(lower, self.support.opened(upper))

    def bounds(self, level: float, side: str = "both") -> tuple[np.ndarray, np.ndarray]:
        """As fitted; ``adapted`` then applies any updates."""
        if self._nested(side):
            assert self.intervals
            return self.intervals.bounds(self.calibration.scales(level)[self.strata], self.support)
        pool = self.calibration.pools[0]
        if not pool.any_level:
            both_tails = pool.exact and side == "both"
            require_calibration_rows(pool.units, (1 + level) / 2 if both_tails else level)
        return self.as_fitted()._tail_bounds(level, side)

    def adapted(self, fitted: Intervals, level: float, side: str) -> Intervals:
        if not self.updated:
            return fitted
        (adaptation, anchors), support = self.updated, self.support
        moved = adaptation.apply(fitted, anchors, level)._replace(prediction=self.prediction())
        at_limits = fitted.lower <= support.low, fitted.upper >= support.high
        if not adaptation.follows_quantiles or (self._nested(side) and not np.any(at_limits)):
            return moved
        lower, upper = self._tail_bounds(level, side)
        if self._nested(side):
            # A bound leaves a limit of the target only together with the outcomes piled there.
            half, sound = 0.5 * support.whole, ~anchors.collapsed
            ends = np.broadcast_arrays(support.low + half, support.high - half, anchors.centre)
            inner = support.cut(*(adaptation.forward(values, anchors) for values in ends))
            lower = np.where(at_limits[0] & sound, np.minimum(lower, inner[0]), moved.lower)
            upper = np.where(at_limits[1] & sound, np.maximum(upper, inner[1]), moved.upper)
        return moved._replace(lower=lower, upper=upper)
