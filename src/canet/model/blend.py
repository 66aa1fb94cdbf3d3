"""The centre: learners weighted by their out-of-fold errors, with signs of how hard a row is."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from canet.data.rows import Rows
from canet.data.schemes import Folds
from canet.model.cross_fitting import CrossFitting, Learned
from canet.model.learners.boosting import BoostingLearner
from canet.model.learners.forest import ForestLearner
from canet.model.learners.learner import Average, Effort, Estimate, Learner, Predictor, Spread
from canet.model.learners.network import NetworkLearner
from canet.model.learners.process import ProcessLearner
from canet.model.learners.ridge import AfterRidge, RidgeLearner
from canet.model.learners.transformed import TransformedLearner
from canet.model.recipe import Recipe
from canet.saving.format import record

_LEAST_WEIGHT = 0.05
_WEIGHT_SD = 0.25  # around the fallback's, before any error is seen

Variance = Callable[[np.ndarray], np.ndarray]


class Centres(NamedTuple):
    """In standard deviations of the target."""

    centre: np.ndarray  # (rows,)
    signals: np.ndarray  # (rows, signals): the centre first
    disagreement: np.ndarray  # of the learners; its logarithm is one of the signals


@record("blend")
@dataclass(frozen=True)
class Blend:
    names: list[str]
    predictors: list[Predictor]
    weights: np.ndarray
    least_spread: float = 3e-3  # added to a spread before its logarithm is taken
    spread: Spread | None = None

    def widening(self, features: np.ndarray) -> np.ndarray:
        return self.spread.of(features) if self.spread else np.ones(len(features))

    def predict(self, features: np.ndarray) -> Centres:
        return self.combine([predictor.predict(features) for predictor in self.predictors])

    def combine(self, estimates: Sequence[Estimate]) -> Centres:
        means = np.stack([estimate.mean for estimate in estimates])
        centre = (self.weights[:, None] * means).sum(0)
        locations = [values for estimate in estimates for values in estimate.locations]
        spreads = [means.std(0), *(values for each in estimates for values in each.spreads)]
        logs = (np.log(spread + self.least_spread) for spread in spreads)
        signals = np.column_stack([centre, *locations, *logs])
        return Centres(centre, signals, spreads[0] + self.least_spread)


def choose_learners(recipe: Recipe, trees: bool) -> list[Learner]:
    """The same under every scheme. Those with a ridge can follow a trend."""
    learners = [smooth_learner(recipe)]
    learners += [TransformedLearner(RidgeLearner(), power=power) for power in (None, 0)]
    if trees:
        boosted = map(TransformedLearner, (BoostingLearner(), AfterRidge(BoostingLearner())))
        learners += [ForestLearner(), *boosted]
    return learners


def smooth_learner(recipe: Recipe) -> Learner:
    smooth = ProcessLearner() if recipe.few_rows else NetworkLearner()
    return TransformedLearner(smooth, unskewed=True)


def fit_blend(
    learners: Sequence[Learner], fitting: CrossFitting, effort: Effort, variance: Variance | None
) -> tuple[Blend, Centres, list[Learned]]:
    """A blend with no predictors yet, the cases' out-of-fold centres, and the learners it keeps."""
    from canet.training.cores import side_by_side

    def fit(learner: Learner) -> Learned:
        with effort.training.observer.part(learner.name, learner.cost):
            return fitting.fit(learner, effort)

    stays, cost = attrgetter("needs_calling_thread"), attrgetter("cost")
    with side_by_side(fit, learners, effort.recipe.learners_at_once, stays, cost) as learned:
        cases = fitting.cases.for_learning()
    y = (cases.y - fitting.scale.mean) / fitting.scale.sd
    errors = np.column_stack([each.out_of_fold.mean - y for each in learned])
    evidence = cases.weights * fitting.rows.scheme.relevance(fitting.folds)
    fallback = np.array([each.fallback for each in learners])
    weigh = _weights
    if variance:
        weigh = _weights_of_mean
        errors /= np.sqrt(variance(fitting.scale.restore(errors.mean(1) + y)))[:, None]
    weights = weigh(errors, cases, evidence, fallback)
    # A learner with no weight only slows prediction, unless its disagreement comes cheap: a ridge
    # that parts from the trees shows that a trend is in doubt.
    used = (weights > 0) | np.array([each.signals for each in learners])
    kept = list(compress(learned, used))
    spread = next(filter(None, (each.spread() for each in learners)), None)
    blend = Blend([each.learner.name for each in kept], [], weights[used], spread=spread)
    found = blend.combine([each.out_of_fold for each in kept])

    by_case = np.empty(errors.shape)
    for own, known in fitting.rows.scheme.known_cases(fitting.folds):
        by_case[own] = weigh(errors, cases, evidence * known, fallback)
    repeats = sum(share * each.repeats for share, each in zip(by_case.T, learned, strict=True))
    found.signals[:, 0] = centre = np.mean(repeats, 0)
    if variance:  # What is learnt next reads this centre, so no outcome may move it.
        return blend, found._replace(centre=centre), kept
    gain = _ensemble_gain(np.abs(y - repeats).mean(), np.abs(y - centre).mean(), fitting.folds)
    return blend, found._replace(centre=centre if gain == 1 else y + gain * (centre - y)), kept


def fitting_for_new_rows(
    kept: list[Learned], recipe: Recipe
) -> AbstractContextManager[list[Predictor]]:
    """The blend's predictors. No later stage needs them, so spare cores fit them meanwhile."""
    from canet.training.cores import side_by_side

    return side_by_side(
        lambda each: Average(each.serving()),
        kept,
        recipe.learners_at_once,
        lambda each: each.learner.needs_calling_thread,
    )


def _weights(
    errors: np.ndarray, cases: Rows, evidence: np.ndarray, fallback: np.ndarray
) -> np.ndarray:
    """From the cases that have ``evidence``, without the learners that would get next to none."""
    known = np.flatnonzero(evidence)
    errors, evidence, scheme = errors[known], evidence[known], cases.scheme.take(known)
    # Errors from few units or few stretches of time can favour a learner by luck.
    pull = float(np.clip(5 / math.sqrt(scheme.separate + 1), 0.18, 0.7 + 4 / (scheme.separate + 1)))
    blocks = len(np.unique(cases.scheme.blocks[known]))
    prior = pull, 4 * blocks / (blocks + 25)
    weights = _convex_weights(errors, evidence, *prior)
    kept = weights >= min(_LEAST_WEIGHT, weights.max())
    weights[kept] = _convex_weights(errors[:, kept], evidence, *prior)
    weights[~kept] = 0
    if not fallback.any():
        return weights
    earned = np.linspace(0, 1, 51)
    options = fallback + earned[:, None] * (weights - fallback)
    costs = np.log(evidence @ np.abs(errors @ options.T) + 1e-300) + earned**2 / scheme.separate
    chosen: np.ndarray = options[costs.argmin()]
    return chosen


def _weights_of_mean(
    errors: np.ndarray, cases: Rows, evidence: np.ndarray, fallback: np.ndarray
) -> np.ndarray:
    """For the least squared error. Most of it is noise, so only many rows move them far."""
    from scipy.optimize import nnls

    prior = fallback / fallback.sum()
    noise = np.sqrt((evidence @ errors**2).min() / max(np.count_nonzero(evidence), 1)) + 1e-300
    scaled = errors * np.sqrt(evidence * cases.scheme.evidence)[:, None] / noise
    scaled /= max(np.abs(scaled).max() / 1e3, 1)
    constraints = np.vstack([np.full(len(prior), 1e5), np.eye(len(prior)) / _WEIGHT_SD])
    wanted = np.concatenate([np.zeros(len(errors)), [1e5], prior / _WEIGHT_SD])
    weights: np.ndarray = nnls(np.vstack([scaled, constraints]), wanted)[0]
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / float(weights.sum())


def _convex_weights(
    errors: np.ndarray, evidence: np.ndarray, pull: float, sharpness: float
) -> np.ndarray:
    """Weights that sum to one, for the least absolute error.

    They are pulled towards one over each learner's error to the power of ``sharpness``.
    """
    from scipy.optimize import nnls

    n_learners, total = errors.shape[1], evidence.sum()
    weights = alone = softmax(-sharpness * np.log(evidence @ np.abs(errors) + 1e-300))
    constraints = np.vstack([np.full(n_learners, 1e3), pull * np.eye(n_learners)])
    wanted = np.concatenate([np.zeros(len(errors)), [1e3], pull * alone])
    for _ in range(8 if total else 0):
        size = np.abs(errors @ weights) + 1e-12
        typical = np.average(size, weights=evidence)
        reweighted = np.sqrt(evidence / total / np.maximum(size, 0.3 * typical) / typical)
        weights = nnls(np.vstack([errors * reweighted[:, None], constraints]), wanted)[0]
    convex: np.ndarray = weights / weights.sum()
    return convex


def _ensemble_gain(single_error: float, averaged_error: float, folds: Folds) -> float:
    """How much smaller a new row's error is than an out-of-fold error.

    A new row gets the mean of all members, and an out-of-fold row of only one per repeat. With
    bias b and member variance v, a mean of m has squared error b + v / m; two m's give the third.
    """
    if folds.repeats < 2 or averaged_error == 0:
        return 1.0
    excess = ((single_error / averaged_error) ** 2 - 1) / (folds.repeats - 1)
    return math.sqrt(np.clip(1 - (1 - folds.repeats / len(folds.serving)) * excess, 0.5, 1))
