"""The default shape gives way to equal tails where its narrowness costs the hard rows too much."""

import math
from dataclasses import replace

import numpy as np

from canet.data.rows import Rows
from canet.model.calibration.ladder import MOST_MISS
from canet.predictions.distribution import Distribution

_MOST_LOSS = 0.1  # of the interval score
_FLAT = 0.01  # A loss that the score hardly shows may still save much width.


def with_fair_shape(held_out: Distribution, cases: Rows) -> Distribution:
    calibration, level = held_out.calibration, held_out.calibration.level
    if calibration.shape != "balanced":
        return held_out

    def with_tails(times: float) -> Distribution:
        tail = times * (1 - level) / 2 if times > 1 else 0.0
        return replace(held_out, calibration=replace(calibration, shape="even", loose_tail=tail))

    chosen = with_tails(1)
    if calibration.support.followed is not None:  # An infinite width cannot be made narrow.
        return chosen
    even = _scored(chosen, cases)[0]
    if _scored(held_out, cases)[0] <= (1 + _MOST_LOSS) * even:
        return held_out
    # Only all rows together are checked here, so groups that have their own level keep their tails.
    surely = level + 2 * math.sqrt(level * (1 - level) / calibration.pools[0].units)
    for times in np.linspace(1.1, MOST_MISS, 5) if len(calibration.pools) == 1 else ():
        score, held = _scored(with_tails(float(times)), cases)
        if score > (1 + _FLAT) * even or held < surely:
            break
        chosen = with_tails(float(times))
    return chosen


def _scored(held_out: Distribution, cases: Rows) -> tuple[float, float]:
    """The mean interval score, and the coverage."""
    level = held_out.calibration.level
    lower, upper = held_out.bounds(level)
    outside = np.maximum(lower - cases.y, cases.y - upper).clip(0)
    scores = upper - lower + 2 / (1 - level) * outside
    return float(np.mean(cases.weights * scores)), float(np.mean(cases.weights * (outside == 0)))
