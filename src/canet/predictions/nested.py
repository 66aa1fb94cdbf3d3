"""Each row's intervals at every level, one inside the other."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from canet.predictions.support import Support
from canet.saving.format import record


@record("nested intervals")
@dataclass(frozen=True)
class NestedIntervals:
    """At scale ``k + 1`` a row's interval is ``[median - below[k], median + above[k]]``.

    It grows linearly from the median at scale 0 and from rung to rung, and past the last rung in
    proportion.
    """

    median: np.ndarray
    below: np.ndarray  # (rungs, rows)
    above: np.ndarray
    head: np.ndarray  # the coverage head's correction to the log odds of a hit
    first: int = 0  # the number of the first rung here; lower scales are then not served

    def take(self, rows: np.ndarray) -> Self:
        reach = self.below[:, rows], self.above[:, rows]
        return type(self)(self.median[rows], *reach, self.head[rows], self.first)

    def scores(self, y: np.ndarray, support: Support) -> np.ndarray:
        """The least scale at which each row's delivered interval holds ``y``."""
        reach = _with_ends(np.where(y < self.median, self.below, self.above))
        distance, rows = np.abs(y - self.median), np.arange(len(y))
        step = (reach[1:-1] < distance).sum(0)
        start, end = reach[step, rows], reach[step + 1, rows]
        scale = self.first + step + (distance - start) / (end - start)
        scale[y == support.nearest(self.median)] = 0
        return np.where(support.holds(y), scale, np.inf)

    def bounds(self, scale: float | np.ndarray, support: Support) -> tuple[np.ndarray, np.ndarray]:
        # A hair more, so that rounding never excludes an outcome whose score equals the quantile.
        scale, rows = scale * (1 + 1e-9) - self.first, np.arange(len(self.median))
        step = np.minimum(np.floor(scale), len(self.below)).astype(int)
        below, above = (
            reach[step, rows] + (scale - step) * (reach[step + 1, rows] - reach[step, rows])
            for reach in map(_with_ends, (self.below, self.above))
        )
        return support.cut(self.median - below, self.median + above, self.median)


def _with_ends(reach: np.ndarray) -> np.ndarray:
    return np.vstack([np.zeros(reach.shape[1]), reach, 2 * reach[-1]])
