"""From the heads' outputs to bounds. Training uses tensors here, and prediction arrays."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from canet.saving.format import record
from canet.training.network import Network

# An untrained interval reaches this far to each side, in standard deviations of the target.
START_REACH = 2.0


def ordered_bounds(first: Any, second: Any, start_reach: float = START_REACH) -> tuple[Any, Any]:
    """The smaller and the larger of two outputs (C.2)."""
    middle, half = (first + second) / 2, abs((second - first) / 2 + start_reach)
    return middle - half, middle + half


@record("interval ensemble")
@dataclass(frozen=True)
class IntervalEnsemble:
    """Two outputs give the bounds, and two more, if it has them, the coverage."""

    network: Network
    start_reach: float = START_REACH
    # By how many standard errors of the members' mean each bound is moved outwards.
    widening: float = 0.0

    def member_values(self, outputs: np.ndarray) -> np.ndarray:
        """``(members, values, rows)``: lower bound, upper bound and coverage."""
        bounds = ordered_bounds(outputs[:, 0], outputs[:, 1], self.start_reach)
        coverage = [hit_probability(outputs)] if outputs.shape[1] > 2 else []
        return np.stack([*bounds, *coverage], 1)

    def _mean(self, outputs: np.ndarray) -> np.ndarray:
        values = self.member_values(outputs)
        mean: np.ndarray = values.mean(0)
        if self.widening and len(values) > 1:
            errors = values[:, :2].std(0, ddof=1) / math.sqrt(len(values))
            mean[:2] += self.widening * errors * [[-1], [1]]
        return mean

    def predict(self, features: np.ndarray) -> np.ndarray:
        """The members' mean (3.6)."""
        return self.network.outputs(features, self._mean)


def hit_probability(outputs: np.ndarray) -> np.ndarray:
    """The softmax of the last two outputs."""
    probability: np.ndarray = expit(outputs[:, -2] - outputs[:, -1])
    return probability
