"""Outcomes that pile up at zero, such as days with no sale, get a probability of their own.

The density then describes the other outcomes alone.
"""

from dataclasses import dataclass, replace

import numpy as np

from canet.data.rows import Rows
from canet.model.errors.mean import MeanRule
from canet.model.errors.outcome import Outcome, Parts
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support

MANY_ZEROS = 0.1  # as a share of the outcomes


@dataclass(frozen=True)
class Pile(Outcome):
    """A subclass gives ``parts``, whose centre is the mean."""

    def whole(self, rest: Mixture, parts: Parts, support: Support) -> Mixture:
        """With one more component, which makes up what the others leave of the pile's chance."""
        edge = np.full(len(parts.centre), support.low + 0.5 * support.whole)
        spilt = rest.cdf(edge).clip(max=1 - 1e-9)
        weight = ((parts.chance - spilt) / (1 - spilt)).clip(0)
        scale = 1e-3 * (rest.spread.clip(max=1) if support.whole else rest.spread)
        return Mixture(
            np.vstack([(1 - weight) * rest.weight, weight]),
            np.vstack([rest.location, support.low - 20 * scale]),
            np.vstack([rest.scale, scale]),
        )

    def taught(self, cases: Rows) -> Rows:
        off = cases.y > 0
        return replace(cases, weight=cases.weights * off) if off.any() else cases

    def mean_rule(self, cases: Rows, parts: Parts, mixture: Mixture, support: Support) -> MeanRule:
        return MeanRule(0.0, 0.0)
