"""The default shape gives way to equal tails where its narrowness costs the hard rows too much."""

from dataclasses import replace

import numpy as np

from canet.data.schemes import Rows
from canet.predictions.distribution import Distribution

_MOST_LOSS = 0.1  # of the interval score


def with_fair_shape(held_out: Distribution, cases: Rows) -> Distribution:
    calibration = held_out.calibration
    if calibration.shape != "balanced":
        return held_out
    even = replace(held_out, calibration=replace(calibration, shape="even"))
    if calibration.support.followed is not None:  # An infinite width cannot be made narrow.
        return even
    return even if _score(held_out, cases) > (1 + _MOST_LOSS) * _score(even, cases) else held_out


def _score(held_out: Distribution, cases: Rows) -> float:
    level = held_out.calibration.level
    lower, upper = held_out.bounds(level)
    outside = np.maximum(lower - cases.y, cases.y - upper).clip(0)
    return float(cases.weights @ (upper - lower + 2 / (1 - level) * outside))
