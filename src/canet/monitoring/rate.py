"""For counts and costs, updates follow the ratio of outcomes to means, as if exposure had changed.

A shift would move the pile of zeros off zero, and most outcomes out of their intervals.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from canet.saving.format import record

_MEMORY = 500  # rows, over which an outcome's weight falls to 1 / e
_FORGOTTEN = 1e-4  # the weight under which a batch is dropped
_NOISE = 1.5  # standard errors
_LIMITS = 0.01, 100


@record("rate")
@dataclass(frozen=True)
class Rate:
    """The recent rows' shares in it, so that a correction can take back its own."""

    numbers: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # the tracker's
    batches: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    # Times each row's weight: its error, its mean as fitted, and the target's sd.
    shares: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))

    def after(
        self, numbers: np.ndarray, y: np.ndarray, mean: np.ndarray, weight: np.ndarray, sd: float
    ) -> Self:
        """The target's ``sd`` keeps a few zeros from passing for a certain fall."""
        fractions, exponents = np.frexp(weight * np.array([y - mean, mean, np.full(len(y), sd)]))
        shares = np.ldexp(fractions.round(3), exponents).T  # No outcome is kept exactly.
        whole = type(self)(
            np.append(self.numbers, numbers),
            np.append(self.batches, np.full(len(y), numbers[0])),
            np.vstack([self.shares, shares]),
        )
        batch, weights = whole._by_batch()
        return whole._take(weights[batch] > _FORGOTTEN)

    def without(self, numbers: np.ndarray) -> Self:
        return self._take(~np.isin(self.numbers, numbers))

    def _take(self, rows: np.ndarray) -> Self:
        return type(self)(self.numbers[rows], self.batches[rows], self.shares[rows])

    def _by_batch(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's batch, from 0, and each batch's weight, which falls with the rows after it."""
        _, batch, sizes = np.unique(self.batches, return_inverse=True, return_counts=True)
        return batch, np.exp((sizes.cumsum() - len(batch)) / _MEMORY)

    @property
    def ratio(self) -> float:
        """As far as it stands out from noise, which one wild outcome does not."""
        (batch, weights), (errors, means, sds) = self._by_batch(), self.shares.T
        excess, expected = weights[batch] @ errors, weights[batch] @ means
        variances = np.maximum(np.bincount(batch, errors**2), np.bincount(batch, sds**2))
        noise = _NOISE**2 * (weights**2 @ variances)
        if excess**2 <= noise or not expected:
            return 1.0
        return float(np.clip(1 + (excess - noise / excess) / expected, *_LIMITS))
