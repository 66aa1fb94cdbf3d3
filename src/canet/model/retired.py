"""Records that only old saved models hold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from canet.model.default import DefaultModel
from canet.model.errors.density import Context
from canet.model.errors.refiner import predict_corrections
from canet.model.learners.learner import Estimate, Predictor
from canet.model.learners.network import MeanNetwork
from canet.model.learners.trees import Trees
from canet.predictions.adaptation import Adaptation, Anchors
from canet.predictions.calibration import Pool, Shares, outcome_ranks
from canet.predictions.intervals import Intervals
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support
from canet.saving.format import record
from canet.training.network import Network


@record("point network")
@dataclass(frozen=True)
class PointNetwork:
    network: Network
    encoding: "PiecewiseLinear | None"

    def predict(self, features: np.ndarray) -> Estimate:
        inputs = self.encoding.transform(features) if self.encoding else features
        return MeanNetwork(self.network).predict(inputs)


@record("piecewise linear")
@dataclass(frozen=True)
class PiecewiseLinear:
    """A ramp between each pair of a feature's quantiles (Gorishniy et al., 2022)."""

    feature: np.ndarray
    middle: np.ndarray
    half_width: np.ndarray

    def transform(self, features: np.ndarray) -> np.ndarray:
        ramps = features.take(self.feature, axis=1)
        ramps -= self.middle
        ramps /= self.half_width
        return np.clip(ramps, -1, 1, out=ramps)


@record("committee")
@dataclass(frozen=True)
class Committee:
    predictors: list[Predictor]
    trimmed: int  # how many of the lowest predictions, and of the highest, the mean leaves out

    def predict(self, features: np.ndarray) -> Estimate:
        estimates = [predictor.predict(features) for predictor in self.predictors]
        means = np.sort([estimate.mean for estimate in estimates], axis=0)
        spreads = [means.std(0), *(values for each in estimates for values in each.spreads)]
        return Estimate(means[self.trimmed : len(means) - self.trimmed].mean(0), (), spreads)


@record("unranked pool")
@dataclass(frozen=True)
class UnrankedPool(Pool):
    """Format 1 kept no ranks, so they come from the out-of-fold rows when they are needed."""

    mixture: Mixture
    y: np.ndarray
    support: Support

    @cached_property
    def _ranked(self) -> Pool:
        ranks = outcome_ranks(self.mixture, self.y, self.support)
        return Pool(self.scores, ranks, None, len(ranks), exact=False)

    def density_odds(self, probability: Shares, side: int = 0) -> np.ndarray:
        return self._ranked.density_odds(probability, side)

    def true_odds(self, density_odds: np.ndarray) -> np.ndarray:
        return self._ranked.true_odds(density_odds)


@record("adaptation of intervals")
@dataclass(frozen=True)
class IntervalAdaptation(Adaptation):
    """Format 2's, which moved values that were rounded already. The next update replaces it."""

    follows_quantiles = False

    def anchors(self, fitted: Intervals, median: np.ndarray | None = None) -> Anchors:
        return super().anchors(fitted)._replace(collapsed=np.zeros(len(fitted.lower), dtype=bool))

    def mean(self, fitted: np.ndarray, anchors: Anchors) -> np.ndarray:
        return (fitted + self.shift * anchors.spread).clip(self.support.low, self.support.high)

    def quantile(self, fitted: np.ndarray, share: Shares, anchors: Anchors) -> np.ndarray:
        values = self.support.nearest(fitted) + 0.0
        inside = (self.support.low < values) & (values < self.support.high)
        return np.where(inside, super().quantile(values, share, anchors), values)

    def exceedance(
        self, fitted: Callable[[np.ndarray], np.ndarray], edge: np.ndarray, anchors: Anchors
    ) -> np.ndarray:
        lowest = self.support.low + 0.5 * self.support.whole
        return fitted(self.inverse(edge, anchors).clip(lowest, self.support.high))

    def _kept(self, prediction: np.ndarray, anchors: Anchors) -> np.ndarray:
        return prediction


@record("corrected model")
@dataclass(frozen=True, kw_only=True)
class CorrectedModel(DefaultModel):
    """Format 3's, in which trees and the coverage head stretch a density about its median."""

    trees: Trees  # of the logarithm of the factor
    most_stretch: float

    def _finished(self, mixture: Mixture, learnt: Mixture, context: Context) -> Mixture:
        inputs, most = self.density.encode(context), self.most_stretch
        features = np.column_stack([inputs, np.log(learnt.spread).astype(np.float32)])
        start = self.trees.predict(features).mean(0, float)
        head = predict_corrections(self.refiner, inputs).odds
        factor = np.exp((most * np.tanh((start + head) / most)).mean(0))
        return mixture.moved(mixture.median() * (1 - factor), factor)
