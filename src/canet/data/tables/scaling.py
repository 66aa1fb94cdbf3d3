"""Standardisation that one wild value cannot spoil."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from canet.saving.format import record

_FENCE = 10.0  # in widths of the bulk of the values
_LARGEST = 1e30


@record("scale")
@dataclass(frozen=True)
class Scale:
    """``low`` and ``high`` are the training range, without values far outside the bulk."""

    mean: float
    sd: float
    low: float
    high: float
    margin: float = 0.5  # of the range's length, beyond which a value is far

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        trim = max(len(values) // 200, len(values) >= 10)
        first, last = np.partition(values, (trim, -1 - trim))[[trim, -1 - trim]]
        reach = _FENCE * (last - first) if last > first else np.inf
        kept = values[(first - reach <= values) & (values <= last + reach)]
        low, high = float(kept.min()), float(kept.max())
        if low == high:
            return cls(low, abs(low) * 1e-6 or 1.0, low, high)
        # Taken on the unit range, where squares neither overflow nor vanish.
        unit = (np.clip(values, low, high) - low) / (high - low)
        span = high - low
        return cls(low + span * float(unit.mean()), span * float(unit.std()), low, high)

    @classmethod
    def identity(cls) -> Self:
        return cls(0.0, 1.0, -_LARGEST, _LARGEST)

    def is_far(self, values: np.ndarray) -> np.ndarray:
        margin = (self.high - self.low) * self.margin
        far: np.ndarray = (values < self.low - margin) | (values > self.high + margin)
        return far

    def standardize(self, values: np.ndarray) -> np.ndarray:
        """Far values are pulled in to where ``is_far`` begins."""
        margin = (self.high - self.low) * self.margin
        clipped: np.ndarray = np.clip(values, self.low - margin, self.high + margin)
        return (clipped - self.mean) / self.sd

    def restore(self, values: np.ndarray) -> np.ndarray:
        return values.astype(np.float64) * self.sd + self.mean
