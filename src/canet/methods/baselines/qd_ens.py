"""Quality-driven ensembles (Pearce et al., 2018)."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from canet.methods.estimator import TrainingRows
from canet.methods.interface import Intervals
from canet.methods.network import Network, Training
from canet.methods.paper import IntervalNetwork

_LENGTHS = (8, 15, 30, 60, 120)  # steps per epoch


@dataclass(kw_only=True, eq=False, repr=False)
class QualityDrivenEnsemble(IntervalNetwork[Network]):
    kind = "qd_ens"
    state_type = Network

    def _fit(self, rows: TrainingRows, training: Training) -> Network:
        length = {}
        if self.steps_per_epoch is None and len(rows.z) <= 2_500:
            length["steps_per_epoch"] = self._best_length(rows, training)
        return self._fit_bounds(rows, training, objective="quality_driven", **length)

    def _best_length(self, rows: TrainingRows, training: Training) -> int:
        """On few rows, longer training narrows the intervals until they overfit. Stop before."""
        features, z = rows.features[rows.held_out], rows.z[rows.held_out]
        best = _LENGTHS[0]
        for steps in _LENGTHS[1:]:
            settings = {"objective": "quality_driven", "steps_per_epoch": steps}
            network = self._fit_bounds(rows, training, stage=f"trial of {steps} steps", **settings)
            lower, upper = network.apply(lambda v, _: widened_mean(v), features)
            if ((lower <= z) & (z <= upper)).mean() < self.level:
                break
            best = steps
        return best

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        return self._from_standard(*self.state_.apply(lambda v, _: widened_mean(v), features))


def widened_mean(bounds: Tensor) -> Tensor:
    """``(members, 2, rows)`` to the mean bounds, each moved outwards by 1.96 standard errors."""
    members = len(bounds)
    lower, upper = bounds.mean(0)
    down, up = 1.96 * bounds.std(0, correction=int(members > 1)) / math.sqrt(members)
    return torch.stack([lower - down, upper + up])
