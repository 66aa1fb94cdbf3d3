"""A stretch of each row's density about its median, which some models of format 3 hold."""

from dataclasses import dataclass

import numpy as np

from canet.model.learners.trees import Trees
from canet.predictions.mixture import Mixture
from canet.saving.format import record


@record("correction")
@dataclass(frozen=True)
class Correction:
    trees: Trees  # of the logarithm of the factor
    most_stretch: float

    def start(self, inputs: np.ndarray, mixture: Mixture) -> np.ndarray:
        features = np.column_stack([inputs, np.log(mixture.spread).astype(np.float32)])
        found: np.ndarray = self.trees.predict(features).mean(0, float)
        return found

    def apply(self, mixture: Mixture, start: np.ndarray, head: np.ndarray) -> Mixture:
        """``head`` has a row for each member."""
        factor = np.exp((self.most_stretch * np.tanh((start + head) / self.most_stretch)).mean(0))
        return mixture.moved(mixture.median() * (1 - factor), factor)
