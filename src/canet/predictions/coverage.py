"""From a density's probabilities to coverage estimates that out-of-fold hits bear out."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from canet.predictions.adaptation import Adaptation
from canet.predictions.distribution import Distribution
from canet.predictions.intervals import Intervals
from canet.saving.format import record

_SUREST = 1e-4
_FEW_MISSES = 18
# Before any hits are seen, the density is taken as right, give or take these amounts.
_PRIOR_MEAN = np.array([0.0, 1.0, 0.0])
_PRIOR_SD = np.array([0.15, 0.25, 0.3])


def log_odds(probability: np.ndarray, surest: float) -> np.ndarray:
    odds: np.ndarray = logit(np.clip(probability, surest, 1 - surest))
    return odds


@record("recalibration")
@dataclass(frozen=True)
class Recalibration:
    """A logistic regression under the paper's loss (3.3), shrunk towards a constant."""

    constant: float
    coefficients: np.ndarray
    # How far the estimate is believed: 0 leaves the constant.
    trust: float
    surest: float = _SUREST  # how near to 0 or 1 a probability may come

    @classmethod
    def fit(
        cls,
        mass: np.ndarray,
        hit: np.ndarray,
        constant: float,
        head: np.ndarray | float = 0.0,
        weight: np.ndarray | None = None,
    ) -> Self:
        """``head`` is the coverage head's correction to the log odds of ``mass``."""
        from scipy.optimize import minimize

        offset, design = _design(mass, head, constant, _SUREST)
        counts = np.ones(len(hit)) if weight is None else weight

        def cross_entropy(odds: np.ndarray | float) -> float:
            return float(counts @ (np.logaddexp(0, odds) - hit * odds))

        def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            odds = offset + coefficients @ design
            surprise = (coefficients - _PRIOR_MEAN) / _PRIOR_SD
            gradient = design @ (counts * (expit(odds) - hit)) + surprise / _PRIOR_SD
            value = cross_entropy(odds) + surprise @ surprise / 2
            return value / len(hit), gradient / len(hit)

        best = minimize(loss, _PRIOR_MEAN, jac=True, method="BFGS", options={"gtol": 1e-7})
        evidence = cross_entropy(offset) - best.fun * len(hit)
        # A handful of misses can favour an estimate by luck, and cannot set its scale.
        rarer = float(min(counts @ hit, counts @ ~hit))
        trust = expit(evidence - 1) * rarer**6 / (rarer**6 + _FEW_MISSES**6) if evidence > 1 else 0
        return cls(float(constant), best.x, float(trust))

    def apply(self, mass: np.ndarray, head: np.ndarray | float = 0.0) -> np.ndarray:
        offset, design = _design(mass, head, self.constant, self.surest)
        estimate = expit(offset + (self.coefficients[:, None] * design).sum(0))
        shrunk: np.ndarray = self.constant + self.trust * (estimate - self.constant)
        return shrunk


def _design(
    mass: np.ndarray, head: np.ndarray | float, constant: float, surest: float
) -> tuple[float, np.ndarray]:
    offset = float(log_odds(np.array(constant), surest))
    return offset, np.stack(np.broadcast_arrays(1.0, log_odds(mass, surest) - offset, head))


@record("coverage estimate")
@dataclass(frozen=True)
class CoverageEstimate:
    """It keeps the out-of-fold rows, to recalibrate on them for any level and side."""

    held_out: Distribution
    y: np.ndarray  # stand-ins, once the fit is over
    weight: np.ndarray | None  # what each row counts as evidence
    recalibration: Recalibration | None = None  # of the fitted level, so that loading is quick
    _known: dict[tuple[float, str], Recalibration] = field(default_factory=dict, init=False)

    def completed(self) -> Self:
        level = self.held_out.calibration.level
        return replace(self, recalibration=self._recalibrate(level, "both"))

    def intervals(self, distribution: Distribution, level: float, side: str = "both") -> Intervals:
        lower, upper = distribution.bounds(level, side)
        mass = distribution.mixture.mass(lower, upper, distribution.support)
        coverage = self.recalibration_at(level, side).apply(mass, _head(distribution, side))
        coverage = distribution.doubted(coverage, lower, upper)
        fitted = Intervals(lower, upper, distribution.as_fitted().prediction(), coverage)
        return distribution.adapted(fitted, level, side)

    def adapted(self, fitted: Distribution, adaptation: Adaptation | None) -> Distribution:
        """``fitted`` must have the intervals at the level that the updates track."""
        if not adaptation:
            return fitted
        if adaptation.support.passed:
            fitted = fitted.lifted(adaptation.support)
        tracked = self.intervals(fitted, adaptation.level)
        anchors = adaptation.anchors(tracked, fitted.quantile(0.5))
        return replace(fitted, updated=(adaptation, anchors))

    def recalibration_at(self, level: float, side: str = "both") -> Recalibration:
        if self.recalibration and (level, side) == (self.held_out.calibration.level, "both"):
            return self.recalibration
        if (level, side) not in self._known:
            if len(self._known) > 256:
                self._known.clear()
            self._known[level, side] = self._recalibrate(level, side)
        return self._known[level, side]

    def _recalibrate(self, level: float, side: str) -> Recalibration:
        rows, calibration = self.held_out, self.held_out.calibration
        (lower, upper), pool = rows.bounds(level, side), calibration.pools[0]
        mass = rows.mixture.mass(lower, upper, rows.support)
        hit = (lower <= self.y) & (self.y <= upper)
        # Tied outcomes, such as a pile of zeros, can force more coverage than was asked for.
        if side == "both" and calibration.shape != "even" and len(calibration.pools) == 1:
            reached = np.average(pool.scores <= calibration.scales(level)[0], weights=pool.weight)
        else:
            reached = np.average(hit, weights=self.weight)
        constant = max(level, float(reached) - 2 / pool.units)
        return Recalibration.fit(mass, hit, constant, _head(rows, side), self.weight)


def _head(rows: Distribution, side: str) -> np.ndarray | float:
    return rows.intervals.head if rows.intervals and side == "both" else 0.0
