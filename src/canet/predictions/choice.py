"""What a user may choose at prediction, answered from the model's held-out rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from canet.predictions.acceptance import (
    CONFIDENCE,
    Acceptance,
    TrialRows,
    estimated_threshold,
    tested_threshold,
)
from canet.predictions.adaptation import Adaptation
from canet.predictions.coverage import CoverageEstimate
from canet.predictions.distribution import Distribution
from canet.predictions.intervals import Intervals
from canet.predictions.tolerance import Tolerance

_WORTHWHILE = 0.25  # the share of rows that a suggested tolerance accepts
_MANY_ROWS = 20


@dataclass(frozen=True)
class Choice:
    """Intervals at a tolerance, or else at a level; and which of them to accept."""

    estimate: CoverageEstimate
    trial: TrialRows | None
    adaptation: Adaptation | None
    level: float
    side: str = "both"
    tolerance: Tolerance | None = None
    accept: float | None = None

    @property
    def levels(self) -> list[float]:
        """Those at which a distribution must have two-sided intervals."""
        return [self.level] if self.side == "both" and not self.tolerance else []

    def of_rows(self, rows: np.ndarray) -> Self:
        if self.tolerance and self.tolerance.by_row:
            return replace(self, tolerance=self.tolerance.take(rows))
        return self

    def intervals(self, rows: Distribution) -> Intervals:
        if self.tolerance:
            return self.tolerance.intervals(rows)
        return self.estimate.intervals(rows, self.level, self.side)

    @property
    def guaranteed(self) -> bool:
        """Intervals at a level, and updates, depend on the very rows that would test them."""
        fixed = self.tolerance and not self.tolerance.by_row
        return bool(self.trial and fixed and not self.adaptation)

    def _chances(self, rows: Distribution, found: Intervals) -> np.ndarray:
        """By which rows are accepted. They are NaN where the tolerance is blank."""
        if not self.tolerance:
            return found.coverage
        chance = found.coverage
        if self.trial and self.guaranteed:
            rows = replace(rows, calibration=self.trial.distribution.calibration)
            chance = rows.between(found.lower, found.upper)
        # Rounded, so that rows which differ only in their last digits get one mark.
        return rows.doubted(chance, found.lower, found.upper).round(9)

    def _judged(self, rows: Distribution, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = self.intervals(rows)
        return self._chances(rows, found), (found.lower <= y) & (y <= found.upper)

    @cached_property
    def _held_out(self) -> Distribution:
        return self.estimate.adapted(self.estimate.held_out, self.adaptation)

    @cached_property
    def acceptance(self) -> Acceptance:
        assert self.accept is not None
        if self.tolerance and self.tolerance.by_row:
            # The held-out rows had no such tolerances, so each row must answer for itself.
            return Acceptance(self.accept)
        estimate, trial = self.estimate, self.trial
        chance, hit = self._judged(self._held_out, estimate.y)
        if trial and self.guaranteed:
            tried = self._judged(trial.distribution, trial.y)
            return Acceptance(tested_threshold(chance, *tried, self.accept), guaranteed=True)
        evidence = np.ones(len(hit)) if estimate.weight is None else estimate.weight
        known = None if self.adaptation else hit
        return Acceptance(estimated_threshold(chance, known, evidence, self.accept))

    def columns(self, rows: Distribution) -> dict[str, np.ndarray]:
        found = self.intervals(rows)
        if self.accept is None:
            return found._asdict()
        accepted = self._chances(rows, found) >= self.acceptance.threshold
        return found._asdict() | {"accepted": accepted}

    def refers_all(self, accepted: np.ndarray) -> bool:
        """Of a few rows, as a server gets them, none may be accepted by chance."""
        if accepted.any() or not len(accepted):
            return False
        if len(accepted) >= _MANY_ROWS or (self.tolerance and self.tolerance.by_row):
            return len(accepted) >= _MANY_ROWS
        return not self.columns(self._held_out)["accepted"].any()

    def none_accepted(self, rows: Distribution) -> str:
        return f"no row can be accepted at accept={self.accept:g}; {self._way_out(rows)}"

    def _way_out(self, rows: Distribution) -> str:
        relative = bool(self.tolerance and self.tolerance.relative)
        typical = 1.0 if relative else float(np.median(rows.mixture.spread))
        for factor in 1.25 ** np.arange(-24, 25):
            size = float(f"{typical * factor:.2g}")
            wider = replace(self, side="both", tolerance=Tolerance(size, relative))
            if (share := wider.columns(rows)["accepted"].mean()) >= _WORTHWHILE:
                return f"within={wider.tolerance} would accept about {share:.0%} of these rows"
        if self.trial:
            needed = math.ceil(math.log(1 - CONFIDENCE) / math.log(self.accept or 0.5))
            return (
                f"no tolerance would do, as the guarantee takes at least {needed} calibration "
                f"rows and there are {len(self.trial.y):,}; add rows, or lower accept"
            )
        return "no tolerance of this kind would do; give a distance, or lower accept"
