"""Records that no fit makes any more, but that saved models of series still hold."""

from dataclasses import dataclass

import numpy as np

from canet.data.tables.scaling import Scale
from canet.forecasting.pretrained import INPUTS, Pretrained
from canet.model.learners.learner import Estimate
from canet.saving.format import record

_LEAST_WIDENING = 0.2  # A series that has long been flat may still move.


@record("pretrained forecast")
@dataclass(frozen=True)
class PretrainedForecast:
    """In models of format 3, the pretrained model is one of the blend's learners."""

    first: int  # the place of the pretrained model's first input
    scale: Scale

    def predict(self, features: np.ndarray) -> Estimate:
        median, *spreads = Pretrained.inputs_at(features, self.first)
        mean = (median - self.scale.mean) / self.scale.sd
        return Estimate(mean, (), [np.exp(each) / self.scale.sd for each in spreads])


@record("pretrained spread")
@dataclass(frozen=True)
class PretrainedSpread:
    """In models of format 3, errors start from the pretrained model's spread."""

    first: int

    def of(self, features: np.ndarray) -> np.ndarray:
        spreads = np.exp(features[:, self.first + 1 : self.first + INPUTS].astype(float))
        widening: np.ndarray = spreads.mean(1) + _LEAST_WIDENING
        return widening
