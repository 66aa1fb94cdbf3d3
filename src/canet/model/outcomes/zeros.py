"""The chance that a count or a cost is zero.

It starts from the row's mean, as a negative binomial would give it, which stays right at any
exposure. A logistic regression corrects that, for features may move how often and how much apart.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from canet.data.rows import Rows
from canet.data.sampling import sample_rows
from canet.data.schemes import Folds
from canet.model.errors.density import Context
from canet.model.errors.glm import fit_glm, fit_shrunk, linear, logistic
from canet.model.errors.outcome import Parts
from canet.model.errors.pile import MANY_ZEROS, Pile
from canet.model.learners.ridge import telling_inputs
from canet.model.learners.transformed import Unskewing
from canet.model.recipe import Recipe
from canet.predictions.support import Support
from canet.saving.format import record

_LEAST_RATE = 0.005  # as a share of the usual one
_MOST_ODDS = 12.0
_PRECISIONS = [0.05, 2.0, 20.0]  # of the constant, the mean's further effect, and the exposure's


@record("zero pile")
@dataclass(frozen=True)
class ZeroPile(Pile):
    least_rate: float
    factor: float  # by which the means add up to the outcomes
    size: float  # of one event, which for a count is 1
    shape: float  # of the negative binomial number of events
    exposures: list[float]  # the least and the greatest that were seen
    inputs: np.ndarray  # the places of the features that the regression reads
    unskewing: Unskewing
    coefficients: np.ndarray
    usual_odds: float = 0.0

    sure_mean = True

    def _odds(self, mean: np.ndarray) -> np.ndarray:
        """The logarithm of those of at least one event."""
        hazard = self.shape * np.log1p(mean / self.size / self.shape)
        odds: np.ndarray = np.log(np.expm1(hazard.clip(1e-12, _MOST_ODDS)))
        return odds

    def read(self, context: Context) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean, the log odds that follow from it, and what may correct them."""
        assert context.frame
        exposure, (least, most) = context.frame.scale, self.exposures
        rate = self.factor * (context.centre / exposure).clip(self.least_rate)
        signs = [self._odds(rate) - self.usual_odds, np.log(exposure.clip(least, most))]
        features = self.unskewing.transform(context.features[:, self.inputs])
        design = np.column_stack([np.ones(len(rate)), *signs, features])
        return rate * exposure, self._odds(rate * exposure), design

    def parts(self, context: Context, support: Support) -> Parts:
        mean, odds, design = self.read(context)
        return self.parts_at(mean, odds + linear(design, self.coefficients), context, support)

    def parts_at(
        self, mean: np.ndarray, odds: np.ndarray, context: Context, support: Support
    ) -> Parts:
        assert context.frame
        off, widening = expit(odds).clip(1e-12), context.widening / context.frame.scale
        off = np.minimum(off, mean) if support.whole else off  # The least other count is one.
        centre = mean / off
        if self.size == 1:  # Where counts are rare, those above zero are nearly all one.
            further = centre.clip(1) - 0.95
            widening = widening * np.sqrt(further * (1 + further / max(self.shape, 1)))
        own = np.column_stack([np.log(centre), odds])
        signals = np.column_stack([own, context.signals])
        rest = context._replace(centre=centre, widening=widening, signals=signals)
        return Parts(mean, rest, 1 - off)


def fit_zeros(
    cases: Rows, context: Context, support: Support, folds: Folds
) -> tuple[ZeroPile, Parts]:
    """Also the cases' parts, with each chance out of fold."""
    assert context.frame
    y, weights, exposure, off = cases.y, cases.weights, context.frame.scale, cases.y > 0
    least = _LEAST_RATE * float(weights @ y / (weights @ exposure)) + 1e-300
    mean = exposure * (context.centre / exposure).clip(least)
    factor = float((weights @ y + 1e-300) / (weights @ mean))
    size, shape = _events(cases, factor * mean, support)
    inputs = telling_inputs(context.features, off * 1.0, Recipe.most_glm_inputs)
    unskewing = Unskewing.fit(context.features[:, inputs])
    seen = [float(exposure.min()), float(exposure.max())]
    zeros = ZeroPile(least, factor, size, shape, seen, inputs, unskewing, np.empty(0))
    zeros = replace(zeros, usual_odds=float(zeros.read(context)[2][:, 1].mean()))
    mean, odds, design = zeros.read(context)

    def taught(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        rows = rows[sample_rows(len(rows), Recipe.most_linear_rows)]
        return design[rows], off[rows], odds[rows], cases.evidence[rows]

    found, precision = fit_shrunk(logistic, *taught(np.arange(len(y))), _PRECISIONS)
    held_out = odds.copy()
    for train, own in folds.pairs:
        held_out[own] += design[own] @ fit_glm(logistic, *taught(train), precision, found)
    zeros = replace(zeros, coefficients=found)
    return zeros, zeros.parts_at(mean, held_out, context, support)


def _events(cases: Rows, mean: np.ndarray, support: Support) -> tuple[float, float]:
    """The size of one event, and the shape of their number, which only counts show."""
    y, above = cases.y, cases.y[cases.y > 0]
    if len(above) and not (
        support.whole and (np.mean(above == 1) > 0.03 or np.mean(y == 0) < MANY_ZEROS)
    ):
        return float(above.mean()), 1.0
    weights = cases.weights / (1 + mean) ** 2
    excess = weights @ ((y - mean) ** 2 - y) / (weights @ mean**2 + 1e-300)
    return 1.0, float(1 / np.clip(excess, 1e-3, 20))
