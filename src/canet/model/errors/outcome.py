"""The way from the blend's centre to the density, and from the density to the outcome.

Here both are direct. An outcome that piles up at zero, or that is censored, overrides them.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from canet.data.rows import Rows
from canet.model.errors.density import Context
from canet.model.errors.mean import MeanRule, fit_mean
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support
from canet.saving.format import record


class Parts(NamedTuple):
    centre: np.ndarray  # from which the mean is found
    rest: Context  # of what the density describes
    chance: np.ndarray | float = 0.0  # of a pile, which it does not describe


@record("outcome")
@dataclass(frozen=True)
class Outcome:
    sure_mean: ClassVar[bool] = False  # whether the distribution is built around a learnt mean

    def parts(self, context: Context, support: Support) -> Parts:
        return Parts(context.centre, context)

    def whole(self, rest: Mixture, parts: Parts, support: Support) -> Mixture:
        """From the density's distribution, the outcome's."""
        return rest

    def taught(self, cases: Rows) -> Rows:
        """As the density learns from them."""
        return cases

    def completed(self, cases: Rows, mixture: Mixture, support: Support) -> Rows:
        """With an outcome for every case, for the stages after the density."""
        return cases

    def spread(self, mixture: Mixture) -> np.ndarray:
        """Of the outcome's distribution, as the density would measure it."""
        return mixture.spread

    def mean_rule(self, cases: Rows, parts: Parts, mixture: Mixture, support: Support) -> MeanRule:
        return fit_mean(cases, parts.centre, mixture, support)
