"""The mean of a series that is often zero, and its chance of being so.

Where zero is likely, the mean comes from here, since the blend's absolute error would choose zero.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from canet.data.rows import Rows
from canet.forecasting.demand import Demand
from canet.model.errors.density import Context
from canet.model.errors.glm import fit_glm, linear, logistic, poisson
from canet.model.errors.outcome import Parts
from canet.model.errors.pile import Pile
from canet.predictions.support import Support
from canet.saving.format import record

_LIKELY = 0.1, 0.4  # the chances of zero between which the mean passes from the blend to here
_SHIFTS = -8.0, 3.0  # of the mean's logarithm, from its usual value; a closed day's is far down


@record("sparse demand")
@dataclass(frozen=True)
class SparseDemand(Pile):
    # The places among the features of the table's own inputs, and of ``Demand``'s.
    own: list[int]
    demand: list[int]
    of_mean: np.ndarray
    of_odds: np.ndarray  # of an outcome above zero
    typical: float = 0.0  # the logarithm of those outcomes' median over their mean

    def _read(self, context: Context) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The usual mean's logarithm, the usual log odds, and what may correct them."""
        usual, odds, *signs = context.features[:, self.demand].T.astype(float)
        blend = np.log((context.centre.clip(0) / np.exp(usual) + 1) / 2)
        own = context.features[:, self.own]
        return usual, odds, np.column_stack([np.ones(len(usual)), blend, own, *signs])

    def parts(self, context: Context, support: Support) -> Parts:
        usual, odds, design = self._read(context)
        shift = linear(design, self.of_mean).clip(*_SHIFTS)
        off = expit(odds + linear(np.column_stack([shift, design]), self.of_odds)).clip(1e-4, 1)
        share = np.interp(1 - off, _LIKELY, [0, 1])
        mean = (1 - share) * context.centre.clip(0) + share * np.exp(usual + shift)
        off = np.minimum(off, mean) if support.whole else off  # The least other count is one.
        centre = mean / off.clip(1e-4) * np.exp(share * self.typical)
        return Parts(mean, context._replace(centre=centre, piled=share), 1 - off)

    @classmethod
    def fit(
        cls, own: list[int], demand: list[int], cases: Rows, context: Context, support: Support
    ) -> Self:
        found = cls(own, demand, np.empty(0), np.empty(0))
        (usual, odds, design), off = found._read(context), cases.y > 0
        precision = np.array([0.07, 0.15, *[0.1] * len(own), *Demand.prior_sd]) ** -2.0
        # Each row tells as much as a count would, and those that are seldom zero nothing.
        evidence = cases.evidence * expit(odds) * expit(-odds)
        ratios = (cases.y / np.exp(usual)).clip(max=20 / expit(odds))
        of_mean = fit_glm(poisson, design, ratios, 0 * usual, 0.7 * evidence, precision)
        shift = linear(design, of_mean).clip(*_SHIFTS)
        design, precision = np.column_stack([shift, design]), np.append(0.5, precision / 4)
        of_odds = fit_glm(logistic, design, off, odds, cases.evidence, precision)
        found = replace(found, of_mean=of_mean, of_odds=of_odds)
        rest = found.parts(context, support).rest
        logs = np.log(cases.y[off] / rest.centre[off].clip(1e-300)).clip(-3, 3)
        weights = (cases.evidence * rest.piled)[off]
        return replace(found, typical=float(weights @ logs / (weights.sum() + 3)))
