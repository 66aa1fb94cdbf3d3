"""What every coverage estimator is given, and what it gives back."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from canet.data.rows import Rows
from canet.data.schemes import Folds
from canet.data.tables.scaling import Scale
from canet.observer import Training
from canet.predictions.support import Support


@dataclass(frozen=True)
class BoundedRows:
    """Encoded rows with their outcomes and their intervals, in the target's units."""

    rows: Rows
    lower: np.ndarray
    upper: np.ndarray
    scale: Scale
    support: Support

    @property
    def hit(self) -> np.ndarray:
        hit: np.ndarray = (self.lower <= self.rows.y) & (self.rows.y <= self.upper)
        return hit

    @property
    def hit_share(self) -> float:
        """Never quite 0 or 1."""
        return float((self.rows.weights @ self.hit + 0.5) / (len(self.rows) + 1))

    def take(self, indices: np.ndarray) -> Self:
        rows = self.rows.take(indices)
        return replace(self, rows=rows, lower=self.lower[indices], upper=self.upper[indices])


@dataclass(frozen=True, kw_only=True)
class FittedEstimator:
    # By these, task=predict finds the bounds in a file.
    bound_names: list[str] = field(default_factory=lambda: ["lower", "upper"])
    level: float = 0.95  # that the intervals claim

    def coverage(
        self, features: np.ndarray, lower: np.ndarray, upper: np.ndarray, scale: Scale
    ) -> np.ndarray:
        raise NotImplementedError

    def describe(self) -> list[str]:
        return []

    def why_unsaved(self) -> str:
        """Empty if it can be saved."""
        return ""


class CoverageEstimator:
    """A subclass gives ``fit``, or ``cross_fit`` if it trains all folds at once."""

    name: ClassVar[str]

    def fit(self, bounded: BoundedRows, training: Training) -> FittedEstimator:
        raise NotImplementedError

    def cross_fit(
        self, bounded: BoundedRows, folds: Folds, training: Training
    ) -> tuple[FittedEstimator, np.ndarray]:
        """The estimator for new rows, and each of these rows' coverage out of fold."""
        coverage = np.empty(len(bounded.rows))
        for train, held_out in folds.pairs:
            fitted, own = self.fit(bounded.take(train), training), bounded.take(held_out)
            coverage[held_out] = fitted.coverage(own.rows.features, own.lower, own.upper, own.scale)
        return self.fit(bounded, training), coverage
