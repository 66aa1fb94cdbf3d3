"""From a network's outputs to a mixture, or to corrected bounds, without torch."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import softmax

from canet.saving.format import record

# The share of the width by which a refiner can move a bound. Below a half, the two cannot cross.
MOST_CORRECTION = 0.4


def corrected_bounds(
    lower: Any, upper: Any, down: Any, up: Any, most: float = MOST_CORRECTION
) -> tuple[Any, Any]:
    """Of arrays or tensors. ``down`` and ``up`` lie between -1 and 1."""
    reach = most * (upper - lower)
    return lower - reach * down, upper + reach * up


@record("mixture link")
@dataclass(frozen=True)
class MixtureLink:
    """From a network's ten outputs to three components: a shared scale, then three logits, three
    offsets and three log ratios of scale. ``likelihood.py`` does the same on tensors.
    """

    # Where training starts: two halves of a bell of unit spread, and a rare wide tail.
    start: list[float] = field(
        default_factory=lambda: [0.45, 0.0, 0.0, -2.0, -0.5, 0.5, 0.0, -0.1, -0.1, 1.0]
    )
    # The shape moves slower than the shared scale, because it takes far more rows to learn.
    pace: list[float] = field(default_factory=lambda: [1.0] + [0.3] * 9)
    # A softplus is nearly linear, so that noise in proportion to an input is easy to learn.
    softplus_beta: float = 4.0
    least_scale: float = 1e-3
    most_log_ratio: float = 6.0

    def parameters(self, outputs: np.ndarray) -> np.ndarray:
        return np.array(self.start)[:, None] + np.array(self.pace)[:, None] * outputs

    def components(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """``(10, rows)`` to weights, locations and scales."""
        shared, logits, offsets, log_ratios = np.split(self.parameters(outputs), [1, 4, 7])
        shared = np.logaddexp(0, self.softplus_beta * shared) / self.softplus_beta
        shared += self.least_scale
        ratios = np.exp(log_ratios.clip(-self.most_log_ratio, self.most_log_ratio))
        return softmax(logits, 0), offsets * shared, shared * ratios
