"""One coverage for all rows: the figure that every other estimator has to beat."""

from dataclasses import dataclass

import numpy as np

from canet.assessors.interface import BoundedRows, CoverageEstimator, FittedEstimator
from canet.data.tables.scaling import Scale
from canet.observer import Training
from canet.saving.format import record


@record("constant assessment")
@dataclass(frozen=True)
class ConstantAssessment(FittedEstimator):
    share: float

    def coverage(
        self, features: np.ndarray, lower: np.ndarray, upper: np.ndarray, scale: Scale
    ) -> np.ndarray:
        return np.full(len(features), self.share)

    def describe(self) -> list[str]:
        return [f"Every row gets the share of hits, {self.share:.1%}."]


class Constant(CoverageEstimator):
    name = "constant"

    def fit(self, bounded: BoundedRows, training: Training) -> ConstantAssessment:
        return ConstantAssessment(bounded.hit_share)
