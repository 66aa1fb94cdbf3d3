"""Calibration rows, and what they say of the density's scales and probabilities."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import logit

from canet.errors import CaNetError, setting
from canet.predictions.conformal import conformal_quantile, conformal_quantiles, rows_needed
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support
from canet.saving.format import record

SHAPES = ("balanced", "even", "narrowest")

Shares = float | np.ndarray  # one for all rows, or one for each


@record("pool")
@dataclass(frozen=True)
class Pool:
    scores: np.ndarray  # the least conformal scale that holds each outcome
    ranks: np.ndarray  # the log odds of each outcome's place in its own density
    weight: np.ndarray | None
    units: int  # how many independent rows they are worth
    exact: bool  # whether nothing was fitted on them, so that quantiles round outwards
    # A level that the units are too few for then gets the largest score, and is not refused.
    any_level: bool = field(default=False, kw_only=True)

    def scale(self, level: float) -> float:
        units = max(self.units, rows_needed(level)) if self.any_level else self.units
        return conformal_quantile(self.scores, level, units, self.weight)

    @cached_property
    def _curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The density's log odds, and the log odds that the rows bear out, both rising.

        The k-th of n ranks stands at k / (n + 1). Past the ends, the density's own tails go on.
        """
        ranks, which = np.unique(self.ranks, return_inverse=True)
        weight = np.bincount(which, self.weight)
        ranks, weight = ranks[weight > 0], weight[weight > 0] / weight.sum()
        shares = ((np.cumsum(weight) - weight / 2) * self.units + 0.5) / (self.units + 1)
        density, true = ([v[0] - 1e3, *v, v[-1] + 1e3] for v in (ranks, logit(shares)))
        return np.array(density), np.array(true)

    def density_odds(self, probability: Shares, side: int = 0) -> np.ndarray:
        """Where in a row's density its calibrated quantile lies.

        An exact pool rounds it up if ``side`` is 1 and down if -1; else away from the median.
        """
        density, true = self._curve
        odds = np.asarray(np.interp(logit(probability), true, density))
        if not self.exact:
            return odds
        sides = side or np.sign(probability - 0.5)
        for way in np.setdiff1d(sides, 0):
            level = np.round(probability if way > 0 else 1 - probability, 12)
            outward = conformal_quantiles(way * self.ranks, level, self.units, self.weight)
            odds = np.where(sides == way, way * np.maximum(way * odds, outward + 1e-7), odds)
        return odds

    def true_odds(self, density_odds: np.ndarray) -> np.ndarray:
        odds: np.ndarray = np.interp(density_odds, *self._curve)
        return odds


@record("calibration")
@dataclass(frozen=True)
class Calibration:
    support: Support
    shape: str
    level: float  # the fitted one
    pools: list[Pool]  # of all rows, then of each stratum
    # Under equal tails, ties can force more coverage than the level. Each tail may then be this
    # large, at the fitted level and below it.
    loose_tail: float = 0.0
    # Whether a row's mean is surer than the far tail of the ranks, and so caps its chances.
    sure_mean: bool = False
    _scales: dict[float, np.ndarray] = field(default_factory=dict, init=False)

    def units_needed(self, level: float) -> int:
        both_tails = self.shape == "even" and self.pools[0].exact
        return rows_needed((1 + level) / 2 if both_tails else level)

    def tail(self, level: float, side: str) -> float:
        """The share that each bound leaves out."""
        if side != "both":
            return 1 - level
        return max((1 - level) / 2, self.loose_tail * (level <= self.level))

    def _each(self, level: float, ask: Callable[[Pool], float]) -> np.ndarray:
        """A value for each stratum. One with too few units for the level takes that of all rows."""
        needed, shared = self.units_needed(level), ask(self.pools[0])
        return np.array(
            [shared, *(ask(p) if p.units >= needed else shared for p in self.pools[1:])]
        )

    def scales(self, level: float) -> np.ndarray:
        """The conformal scale of each stratum."""
        if level not in self._scales:
            scales = self._each(level, lambda pool: pool.scale(level))
            if np.isinf(scales).any():
                raise CaNetError(
                    f"the training rows are {self.support.describe()} but too many calibration "
                    f"rows are not; set {setting('model.support', False)}"
                )
            self._scales[level] = scales
        return self._scales[level]

    def _own_pools(self, strata: np.ndarray) -> Iterator[tuple[np.ndarray, Pool]]:
        """Each with a mask of its rows. The fitted level says which strata have one."""
        needed = self.units_needed(self.level)
        for stratum in np.unique(strata[strata > 0]):
            if (pool := self.pools[stratum]).units >= needed:
                yield strata == stratum, pool

    def density_odds(self, shares: Shares, strata: np.ndarray, side: int = 0) -> np.ndarray:
        """Where in each row's density its calibrated quantile lies."""
        odds = np.full(len(strata), self.pools[0].density_odds(shares, side))
        for rows, pool in self._own_pools(strata):
            own = shares[rows] if isinstance(shares, np.ndarray) else shares
            odds[rows] = pool.density_odds(own, side)
        return odds

    def true_odds(self, odds: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """The calibrated log odds at each row's place in its density."""
        true = self.pools[0].true_odds(odds)
        for rows, pool in self._own_pools(strata):
            true[rows] = pool.true_odds(odds[rows])
        return true


def outcome_ranks(mixture: Mixture, y: np.ndarray, support: Support) -> np.ndarray:
    """An outcome that is rounded, or piled on a limit, gets a random place within its cell."""
    start, end = support.cells(y, y)
    draw, reverse = np.random.default_rng(len(y)).random(len(y)), mixture.mirrored()
    below = draw * mixture.cdf(end) + (1 - draw) * mixture.cdf(start)
    above = draw * reverse.cdf(-end) + (1 - draw) * reverse.cdf(-start)
    ranks: np.ndarray = np.log(below + 1e-300) - np.log(above + 1e-300)
    return ranks
