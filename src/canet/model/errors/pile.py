"""Outcomes that pile up on a limit, such as days with no sale, get a probability of their own.

The density then describes the other outcomes alone. Where the pile is likely, the mean comes from
here too, since the blend's absolute error would choose the limit itself.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from canet.data.schemes import Rows
from canet.model.errors.density import Context
from canet.model.errors.glm import fit_glm, linear, logistic, poisson
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support
from canet.saving.format import record

_LIKELY = 0.1, 0.4  # the chances of the pile between which the mean passes from the blend to here
_MOST_SHIFT = 3.0  # of a logarithm, from its usual value


@record("pile inputs")
@dataclass(frozen=True)
class PileInputs:
    """Places among the features."""

    usual: int  # of the logarithm of the usual outcome; the log odds of one above zero follow it
    others: list[int]
    prior_sd: list[float]  # of the coefficient of each of ``others``

    def read(self, context: Context) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Those two, and the design."""
        usual, odds = context.features[:, self.usual : self.usual + 2].T.astype(float)
        blend = np.log(context.centre.clip(0) / np.exp(usual) + 1)
        design = np.column_stack(
            [np.ones(len(usual)), blend - np.log(2), context.features[:, self.others]]
        )
        return usual, odds, design


class Parts(NamedTuple):
    chance: np.ndarray  # of the pile
    mean: np.ndarray
    rest: Context  # of the other outcomes


@record("pile")
@dataclass(frozen=True)
class Pile:
    inputs: PileInputs
    of_mean: np.ndarray
    of_odds: np.ndarray  # of an outcome that is not on the pile
    typical: float = 0.0  # the logarithm of the other outcomes' median over their mean

    def parts(self, context: Context, support: Support) -> Parts:
        usual, odds, design = self.inputs.read(context)
        shift = linear(design, self.of_mean).clip(-_MOST_SHIFT, _MOST_SHIFT)
        off = expit(odds + linear(np.column_stack([shift, design]), self.of_odds)).clip(1e-4, 1)
        share = np.interp(1 - off, _LIKELY, [0, 1])
        mean = (1 - share) * context.centre.clip(0) + share * np.exp(usual + shift)
        off = np.minimum(off, mean) if support.whole else off  # The least other count is one.
        centre = mean / off.clip(1e-4) * np.exp(share * self.typical)
        return Parts(1 - off, mean, context._replace(centre=centre, piled=share))

    @classmethod
    def fit(cls, inputs: PileInputs, cases: Rows, context: Context, support: Support) -> Self:
        usual, odds, design = inputs.read(context)
        off, precision = cases.y > 0, np.array([0.07, 0.15, *inputs.prior_sd]) ** -2.0
        # Each row tells as much as a count would, and those that are seldom on the pile nothing.
        evidence = cases.evidence * expit(odds) * expit(-odds)
        ratios = (cases.y / np.exp(usual)).clip(max=20 / expit(odds))
        of_mean = fit_glm(poisson, design, ratios, 0 * usual, 0.7 * evidence, precision)
        shift = linear(design, of_mean).clip(-_MOST_SHIFT, _MOST_SHIFT)
        design, precision = np.column_stack([shift, design]), np.append(0.5, precision / 4)
        found = cls(
            inputs, of_mean, fit_glm(logistic, design, off, odds, cases.evidence, precision)
        )
        rest = found.parts(context, support).rest
        logs = np.log(cases.y[off] / rest.centre[off].clip(1e-300)).clip(-3, 3)
        weights = (cases.evidence * rest.piled)[off]
        return replace(found, typical=float(weights @ logs / (weights.sum() + 3)))


def with_pile(mixture: Mixture, chance: np.ndarray, support: Support) -> Mixture:
    """With one more component, which makes up what the others leave of the pile's chance."""
    edge = np.full(len(chance), support.low + 0.5 * support.whole)
    spilt = mixture.cdf(edge).clip(max=1 - 1e-9)
    weight = ((chance - spilt) / (1 - spilt)).clip(0)
    scale = 1e-3 * (mixture.spread.clip(max=1) if support.whole else mixture.spread)
    return Mixture(
        np.vstack([(1 - weight) * mixture.weight, weight]),
        np.vstack([mixture.location, support.low - 20 * scale]),
        np.vstack([mixture.scale, scale]),
    )
