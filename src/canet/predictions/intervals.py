"""The four answers that every method gives."""

from typing import NamedTuple

import numpy as np


class Intervals(NamedTuple):
    """What a method predicts, as arrays with a value for each row.

    Args:
        lower, upper: The bounds, in the target's units.
        prediction: The predicted outcome, in the target's units.
        coverage: The estimated chance that the outcome is inside, or NaN without an estimate.
    """

    lower: np.ndarray
    upper: np.ndarray
    prediction: np.ndarray
    coverage: np.ndarray
