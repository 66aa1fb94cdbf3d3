"""For a ladder of levels, the bounds of least ``width + lambda1 * P(miss)`` under a density."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from canet.data.sampling import sample_rows
from canet.model.recipe import Recipe
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support
from canet.saving.format import record

# Under the shape `balanced`, no row is planned to miss more than this many times too often.
MOST_MISS = 1.5
# The rungs' log odds, from the fitted level's. The near ones are where calibration mostly lands.
_RUNGS = np.array(
    [-9, -7.5, -6, -4.5, -3.3, -2.3, -1.5, -0.85, -0.35, 0, 0.35, 0.9, 1.8, 3, 4.5, 6]
)
_SEARCHES = 1_024  # at a time, which keeps their arrays in the cache
_EITHER_WAY = np.array([-1.0, 1.0])[:, None, None]


class Bounds(NamedTuple):
    median: np.ndarray  # (rows,)
    lower: np.ndarray  # (rungs, rows)
    upper: np.ndarray


@record("ladder")
@dataclass(frozen=True)
class Ladder:
    """The first three fields have a value for each rung."""

    lambda1: list[float]  # in the target's units
    # The loss alone would give up on a hard row. Each bound keeps this much mass on its inner side,
    least_mass: list[float]
    # and no row is planned to miss more often than this.
    most_miss: list[float]
    fitted: int  # the rung of the fitted level
    # Where the search starts, in scales beyond each component's location.
    starts: list[float] = field(default_factory=lambda: [0, 1, 2, 3, 4.5, 6.5, 10])
    halvings: int = 6
    median_halvings: int = 12

    def rungs_for(self, conformal_scale: np.ndarray | float) -> range:
        """Rung ``k`` stands at scale ``k + 1``. The range always holds the fitted rung."""
        top = len(self.lambda1) - 1
        first = min(np.floor(np.min(conformal_scale)) - 1, self.fitted)
        last = max(np.ceil(np.max(conformal_scale)) - 1, self.fitted)
        return range(int(max(first, 0)), int(min(last, top)) + 1)

    def find(
        self, mixture: Mixture, support: Support, widening: np.ndarray, rungs: range
    ) -> Bounds:
        """lambda1 grows with a row's ``widening``, which therefore costs the row no coverage."""
        median = np.clip(mixture.median(self.median_halvings), support.low, support.high)
        lambda1, least_mass, most_miss = (
            np.array(values[rungs.start : rungs.stop])[:, None]
            for values in (self.lambda1, self.least_mass, self.most_miss)
        )
        # The lower bounds are found as the upper bounds of the mirrored rows.
        sides = Mixture.join([mixture.mirrored(), mixture])
        limits = np.repeat([-support.low, support.high], len(median))
        prices = lambda1 * np.tile(widening, 2)
        bounds, medians = np.empty(prices.shape), np.concatenate([-median, median])
        for at in (slice(start, start + _SEARCHES) for start in range(0, len(limits), _SEARCHES)):
            own = sides.take(at), medians[at], limits[at], prices[:, at]
            bounds[:, at] = self._search(*own, least_mass)
        if (most_miss < 1).any():
            tails = np.where(bounds >= limits, 0, 1 - sides.cdf(bounds))
            excess = np.tile(np.add(*np.split(tails, 2, 1)) / most_miss, 2)
            rung, row = np.nonzero((excess > 1) & (tails > 1e-9))
            allowed = tails[rung, row] / excess[rung, row]
            raised = sides.take(row).quantile(np.log((1 - allowed) / allowed))
            bounds[rung, row] = np.minimum(raised, limits[row])
        lower, upper = np.split(bounds, 2, 1)
        return Bounds(median, -lower, upper)

    def _search(
        self,
        mixture: Mixture,
        median: np.ndarray,
        limit: np.ndarray,
        lambda1: np.ndarray,
        least_mass: np.ndarray,
    ) -> np.ndarray:
        def priced(candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            candidates = np.minimum(np.maximum(candidates, median), limit)
            below = mixture.cdf(candidates)
            below[candidates >= limit] = 1
            cost = candidates - median - lambda1 * below
            return candidates, np.where(below >= least_mass, cost, np.inf)

        starts = mixture.location[:, None] + mixture.scale[:, None] * np.array(self.starts)[:, None]
        starts, costs = priced(starts.reshape(-1, 1, len(median)))
        bound: np.ndarray = np.take_along_axis(starts[:, 0], costs.argmin(0), 0)
        least, step = costs.min(0), (bound - median) / 4
        for _ in range(self.halvings):
            for moved, cost in zip(*priced(bound + _EITHER_WAY * step), strict=True):
                bound, least = np.where(cost < least, moved, bound), np.minimum(cost, least)
            step = step / 2
        return bound


def fit_ladder(
    mixture: Mixture,
    widening: np.ndarray,
    support: Support,
    level: float,
    shape: str,
    lambda1: float | None,
) -> Ladder:
    """Each rung gets the lambda1 at which its level is planned. A given one has a single rung."""
    odds = logit(level) + _RUNGS
    odds = odds[(_RUNGS == 0) | ((odds > -1.5) & (odds < 7) & (lambda1 is None))]
    levels, fitted = expit(odds), int(np.argmin(np.abs(odds - logit(level))))
    least_mass = (0.5 + levels / 10).tolist()  # a fifth of the level
    most_miss = np.ones(len(levels)) if shape == "narrowest" else MOST_MISS * (1 - levels)
    if lambda1 is not None:
        return Ladder([lambda1], least_mass, most_miss.tolist(), fitted)
    rows = sample_rows(len(widening), Recipe.most_lambda1_rows)
    mixture, widening = mixture.take(rows), widening[rows]
    tried = np.median(mixture.spread / widening) * np.exp(np.arange(-3, 11, 0.5))
    probe = Ladder(tried.tolist(), [0.52] * len(tried), [1] * len(tried), 0)
    median, lower, upper = probe.find(mixture, support, widening, range(len(tried)))
    missed = 1 - mixture.mass(*support.cut(lower, upper, median), support)
    prices = []
    for wanted, most in zip(odds, most_miss, strict=True):
        planned = -logit(np.minimum(missed, most).mean(1).clip(1e-12, 1 - 1e-12))
        prices.append(np.exp(np.interp(wanted, np.maximum.accumulate(planned), np.log(tried))))
    return Ladder(np.maximum.accumulate(prices).tolist(), least_mass, most_miss.tolist(), fitted)
