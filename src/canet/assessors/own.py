"""The user's own estimator, which needs no import of ours."""

import copy
import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from canet.assessors.interface import BoundedRows, CoverageEstimator, FittedEstimator
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError
from canet.observer import Training

_METHODS = {"fit": ("X", "y", "lower", "upper"), "predict": ("X", "lower", "upper")}


@dataclass(frozen=True)
class OwnAssessment(FittedEstimator):
    estimator: Any

    def coverage(
        self, features: np.ndarray, lower: np.ndarray, upper: np.ndarray, scale: Scale
    ) -> np.ndarray:
        result = self.estimator.predict(features.copy(), lower.copy(), upper.copy())
        try:
            values = np.asarray(result, dtype=float)
        except (TypeError, ValueError, RuntimeError):
            values = None
        if values is None or result is None:
            fault = f"a {type(result).__name__} that is no array of numbers"
        elif values.shape not in ((len(features),), (len(features), 1)):
            fault = f"shape {values.shape} for {len(features):,} rows"
        elif len(wrong := values[~((values >= 0) & (values <= 1))]):
            fault = f"the value {wrong[0]:g}"
        else:
            return values.ravel()
        raise CaNetError(
            f"{type(self.estimator).__name__}.predict returned {fault}; "
            "return one probability from 0 to 1 for each row"
        )

    def describe(self) -> list[str]:
        return [f"The coverage comes from {type(self.estimator).__name__}."]

    def why_unsaved(self) -> str:
        name = type(self.estimator).__name__
        return f"{name} is your own class, and a saved model holds no code"


@dataclass
class Own(CoverageEstimator):
    estimator: Any  # never fitted itself: each fold gets a copy

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type):
            raise CaNetError(f"give an instance, {self.estimator.__name__}(), and not the class")
        for method, arguments in _METHODS.items():
            try:
                inspect.signature(getattr(self.estimator, method)).bind(*arguments)
            except (AttributeError, TypeError) as error:
                raise CaNetError(
                    f"{type(self.estimator).__name__} is no coverage estimator; give it the "
                    f"method {method}({', '.join(arguments)})"
                ) from error

    def fit(self, bounded: BoundedRows, training: Training) -> OwnAssessment:
        estimator, rows = copy.deepcopy(self.estimator), bounded.rows
        takes_weights = "sample_weight" in inspect.signature(estimator.fit).parameters
        weighted = takes_weights and rows.weight is not None
        arrays = (rows.features, rows.y, bounded.lower, bounded.upper)
        estimator.fit(*map(np.copy, arrays), **{"sample_weight": rows.weights} if weighted else {})
        return OwnAssessment(estimator)
