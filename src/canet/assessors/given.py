"""Another tool's estimates, which are scored as they are."""

from dataclasses import dataclass

import numpy as np

from canet.assessors.interface import FittedEstimator
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError


@dataclass(frozen=True)
class GivenAssessment(FittedEstimator):
    column: str

    def coverage(
        self, features: np.ndarray, lower: np.ndarray, upper: np.ndarray, scale: Scale
    ) -> np.ndarray:
        raise CaNetError(f"{self.why_unsaved()}; fit an assessor to estimate new rows")

    def describe(self) -> list[str]:
        return [f"The coverage is the column {self.column!r}, as it was given."]

    def why_unsaved(self) -> str:
        return f"the estimates in {self.column!r} are another tool's, and nothing was fitted"
