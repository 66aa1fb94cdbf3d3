"""The values that a target can take."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from canet.errors import CaNetError, setting
from canet.saving.format import record


@record("support")
@dataclass(frozen=True)
class Support:
    minimum: float | None = None
    maximum: float | None = None
    whole: bool = False

    @classmethod
    def infer(
        cls, y: np.ndarray, minimum: float | None = None, maximum: float | None = None
    ) -> Self:
        whole = bool((y % 1 == 0).all())
        if minimum is None and y.min() >= 0:
            minimum = 0.0
        if whole:
            minimum = None if minimum is None else math.ceil(minimum)
            maximum = None if maximum is None else math.floor(maximum)
        return cls(minimum, maximum, whole)

    @property
    def low(self) -> float:
        return -math.inf if self.minimum is None else self.minimum

    @property
    def high(self) -> float:
        return math.inf if self.maximum is None else self.maximum

    def holds(self, y: np.ndarray) -> np.ndarray:
        possible: np.ndarray = (self.low <= y) & (y <= self.high) & (y == self.nearest(y))
        return possible

    def require(self, y: np.ndarray) -> None:
        if not (inside := self.holds(y)).all():
            raise CaNetError(
                f"the target is {y[~inside][0]:g} in a training row, outside "
                f"{setting('model.minimum')} and {setting('model.maximum')}; correct the row or "
                "the limit"
            )

    def nearest(self, values: np.ndarray) -> np.ndarray:
        possible: np.ndarray = np.clip(
            values.round() if self.whole else values, self.low, self.high
        )
        return possible

    def cut(
        self, lower: np.ndarray, upper: np.ndarray, centre: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same possible values in tighter bounds, and always the one nearest the centre."""
        if self.whole:
            lower, upper = np.ceil(lower), np.floor(upper)
        kept = self.nearest(centre)
        # Adding zero turns -0.0 into 0.0.
        return np.clip(lower, self.low, kept) + 0.0, np.clip(upper, kept, self.high) + 0.0

    def cells(self, lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The stretch of a continuous scale whose ``nearest`` values lie between the bounds."""
        if self.whole:
            lower, upper = np.ceil(lower), np.floor(upper)
        half = 0.5 * self.whole
        return (
            np.where(lower <= self.low, -np.inf, lower - half),
            np.where(upper >= self.high, np.inf, upper + half),
        )

    def describe(self) -> str:
        parts = ["whole numbers"] if self.whole else []
        if self.minimum is not None:
            parts.append(f"at least {self.low:g}")
        if self.maximum is not None:
            parts.append(f"at most {self.high:g}")
        return " and ".join(parts) or "any numbers"
