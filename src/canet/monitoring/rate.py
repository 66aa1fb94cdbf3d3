"""For counts and costs, updates follow the ratio of outcomes to means, as if exposure had changed.

A shift would move the pile of zeros off zero, and most outcomes out of their intervals.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from canet.saving.format import record

_MEMORY = 500  # rows, over which an outcome's weight falls to 1 / e
_NOISE = 1.5  # standard errors
_LIMITS = 0.01, 100


@record("rate")
@dataclass(frozen=True)
class Rate:
    """Weighted sums over recent rows."""

    seen: float = 0.0
    expected: float = 0.0  # by the model as it was fitted
    variance: float = 0.0  # of their difference

    def after(self, y: np.ndarray, mean: np.ndarray, weight: np.ndarray, sd: float) -> Self:
        """The target's ``sd`` keeps a few zeros from passing for a certain fall."""
        kept = math.exp(-len(y) / _MEMORY)
        variance = max(weight**2 @ (y - mean) ** 2, weight @ weight * sd**2)
        return type(self)(
            kept * self.seen + float(weight @ y),
            kept * self.expected + float(weight @ mean),
            kept**2 * self.variance + float(variance),
        )

    @property
    def ratio(self) -> float:
        """As far as it stands out from noise, which one wild outcome does not."""
        excess, noise = self.seen - self.expected, _NOISE**2 * self.variance
        if excess**2 <= noise or not self.expected:
            return 1.0
        return float(np.clip(1 + (excess - noise / excess) / self.expected, *_LIMITS))
