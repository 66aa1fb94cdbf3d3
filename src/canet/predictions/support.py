"""The values that a target can take."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from canet.errors import CaNetError, setting
from canet.saving.format import record

_PILE, _PILE_SHARE = 10, 0.02  # the least of either


@record("support")
@dataclass(frozen=True)
class Support:
    minimum: float | None = None
    maximum: float | None = None
    whole: bool = False
    # The limits that only a pile of outcomes has shown, and which a later outcome may pass.
    piles: list[float] = field(default_factory=list)
    # Where outcomes are censored, the greatest that was followed. Nothing is known beyond it.
    followed: float | None = None
    # The lower and the upper pile, each if an update's outcome has passed it; or else empty.
    passed: list[float | None] = field(default_factory=list)

    @classmethod
    def infer(
        cls,
        y: np.ndarray,
        minimum: float | None = None,
        maximum: float | None = None,
        units: np.ndarray | None = None,
    ) -> Self:
        """With the rows' ``units``, a pile at either end is a limit too."""
        whole, piles = bool((y % 1 == 0).all()), []
        least, greatest = (None, None) if units is None else _piles(y, units)
        if minimum is None and least:
            piles.append(minimum := least)
        if maximum is None and greatest is not None:
            piles.append(maximum := greatest)
        if minimum is None and y.min() >= 0:
            minimum = 0.0
        if whole:
            minimum = None if minimum is None else math.ceil(minimum)
            maximum = None if maximum is None else math.floor(maximum)
        return cls(minimum, maximum, whole, piles)

    @property
    def low(self) -> float:
        return -math.inf if self.minimum is None else self.minimum

    @property
    def high(self) -> float:
        return math.inf if self.maximum is None else self.maximum

    def holds(self, y: np.ndarray) -> np.ndarray:
        possible: np.ndarray = (self.low <= y) & (y <= self.high) & (y == self.nearest(y))
        return possible

    def without(self, piles: list[float], y: np.ndarray) -> Self:
        """As if these had not been found among the outcomes ``y``."""
        floor = 0.0 if y.min() >= 0 else None
        minimum = floor if self.minimum in piles else self.minimum
        maximum = None if self.maximum in piles else self.maximum
        kept = [each for each in self.piles if each not in piles]
        return replace(self, minimum=minimum, maximum=maximum, piles=kept)

    def lifted(self, y: np.ndarray) -> Self:
        """Without a limit that only a pile had shown, if one of these outcomes lies beyond it."""
        own, (below, above) = self, self.passed or (None, None)
        if self.minimum in self.piles and y.min() < self.low:
            own, below = replace(own, minimum=0.0 if y.min() >= 0 else None), self.minimum
        if self.maximum in self.piles and y.max() > self.high:
            own, above = replace(own, maximum=None), self.maximum
        piles = [each for each in self.piles if each not in (below, above)]
        return self if own is self else replace(own, piles=piles, passed=[below, above])

    def reaching(self, lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """No interval lies wholly beyond a pile that was passed, as it may still have outcomes."""
        below, above = self.passed or (None, None)
        lower = lower if above is None else lower.clip(max=above)
        return lower, upper if below is None else upper.clip(min=below)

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

    def opened(self, values: np.ndarray) -> np.ndarray:
        """Infinite where they are past all that was followed."""
        return values if self.followed is None else np.where(values > self.followed, np.inf, values)

    def extrapolation(self, thresholds: np.ndarray) -> str:
        """A warning, if chances are asked past all that was followed."""
        if self.followed is None or not (thresholds[np.isfinite(thresholds)] > self.followed).any():
            return ""
        return (
            f"no training row was followed past {self.followed:g}, so the chance at a threshold "
            "beyond that is extrapolated"
        )

    def describe(self) -> str:
        parts = ["whole numbers"] if self.whole else []
        if self.minimum is not None:
            parts.append(f"at least {self.low:g}")
        if self.maximum is not None:
            parts.append(f"at most {self.high:g}")
        if self.followed is not None:
            parts.append(f"infinite past {self.followed:g}")
        return " and ".join(parts) or "any numbers"


def _piles(y: np.ndarray, units: np.ndarray) -> list[float | None]:
    """The least outcome and the greatest, each if many separate units have it."""
    each_once = pd.DataFrame({"unit": units, "y": y}).drop_duplicates()["y"]
    values, counts = np.unique(each_once, return_counts=True)
    ends, total = counts[[0, -1]], counts.sum()
    piled = ends >= max(_PILE, _PILE_SHARE * total, 3 * np.median(counts))
    if (np.diff(values) == 1).all():  # On a scale such as a rating's, every value is a pile.
        piled |= ends >= max(2 * _PILE, 2.5 * _PILE_SHARE * total)
    return [float(end) if own else None for end, own in zip(values[[0, -1]], piled, strict=True)]
