"""The default model's fit, stage by stage: a blend, a density, the CaNet heads, a calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from canet.data.inputs import Frame
from canet.data.rows import Rows
from canet.data.schemes import Folds
from canet.data.tables.scaling import Scale
from canet.model.blend import Blend, Centres, fit_blend, fitting_for_new_rows
from canet.model.calibration.ladder import Ladder, fit_ladder
from canet.model.calibration.pools import make_pools
from canet.model.calibration.shape import with_fair_shape
from canet.model.calibration.strata import fit_stratum_widening
from canet.model.cross_fitting import CrossFitting
from canet.model.default import DefaultModel
from canet.model.errors.copula import normal_scores
from canet.model.errors.density import Context, ErrorModel
from canet.model.errors.horizon import Horizon
from canet.model.errors.refiner import Refinement, fit_refiner, predict_corrections
from canet.model.errors.unfamiliarity import fit_unfamiliarity
from canet.model.features.step import FeatureStep
from canet.model.learners.given import following_forecast
from canet.model.learners.learner import Effort, Learner
from canet.model.source import Examples, Source
from canet.observer import Training
from canet.predictions.calibration import Calibration, outcome_ranks
from canet.predictions.coverage import CoverageEstimate
from canet.predictions.distribution import Distribution
from canet.predictions.mixture import Mixture
from canet.predictions.nested import NestedIntervals
from canet.predictions.support import Support
from canet.training.network import Network

_DENSITY_COST, _HEADS_COST = 3, 2  # beside the learners', for the progress bar


@dataclass(frozen=True)
class Plan:
    """What the user asked for."""

    level: float
    shape: str
    lambdas: dict[str, float]  # those that the user set
    support: Support
    learners: Sequence[Learner]
    steps: Sequence[FeatureStep]  # unfitted
    any_level: bool = False  # whether a level that its units are too few for is still answered


class _Widening(NamedTuple):
    """What is known to make errors larger, before a density is learnt."""

    horizon: Horizon | None
    by_stratum: np.ndarray
    context: Context  # of the cases


class _Heads(NamedTuple):
    ladder: Ladder
    refiner: Network
    refinement: Refinement
    intervals: NestedIntervals  # of the cases, out of fold


def fit_default(source: Source, examples: Examples, plan: Plan, training: Training) -> DefaultModel:
    rows, scale = examples.rows, examples.scale
    folds = rows.scheme.folds(examples.recipe.folds, training.seed)
    recipe = replace(examples.recipe, evidence=float(rows.evidence.mean()))
    training = replace(training, trainer=recipe.trainer(training.trainer))
    unlearnable = None if source.time_input is None else source.encoder.unseen_cycles
    cost = sum(each.cost for each in plan.learners) + _DENSITY_COST + _HEADS_COST
    with training.observer.whole(cost):
        fitting = CrossFitting(examples.taught, folds, plan.steps, scale, unlearnable)
        effort = Effort(recipe, training)
        blend, centres, learned = fit_blend(plan.learners, fitting, effort, examples.variance)
        widening = _fit_widening(source, fitting, blend, centres)

        # All later stages learn from these cases: the blend's out-of-fold errors.
        kept = np.flatnonzero(rows.scheme.calibrating(folds))
        kept = kept[fitting.cases.scheme.take(kept).thinned(recipe.most_calibration_rows)]
        weight = None if rows.weight is None else rows.weight[folds.cases]
        calibrating = replace(fitting.cases, y=rows.y[folds.cases], weight=weight).take(kept)
        cases, context = calibrating.for_learning(), widening.context.take(kept)
        inner = cases.scheme.inner_folds(seed=training.seed)
        effort = Effort(replace(recipe, n_rows=len(cases)), training)

        with training.observer.part("density", _DENSITY_COST):
            outcome, parts = source.outcome(cases, context, plan.support, inner)
            taught, context = outcome.taught(cases), parts.rest
            density = source.density(taught, context, scale, plan.support, inner, effort)
        mixture = outcome.whole(density.predict(context, inner), parts, plan.support)
        calibrating = outcome.completed(calibrating, mixture, plan.support)
        cases = calibrating.for_learning()
        # The heads are too small to gain from a second core.
        with (
            training.observer.part("CaNet heads", _HEADS_COST),
            fitting_for_new_rows(learned, recipe) as predictors,
        ):
            heads = _fit_heads(cases, context, density, mixture, scale, inner, plan, effort)

    # One wild outcome would otherwise move every row's mean.
    tamed = cases.absolute(scale.restore(scale.standardize(cases.relative().y)))
    mean = outcome.mean_rule(replace(cases, y=tamed), parts, mixture, plan.support)
    n_strata = len(widening.by_stratum) - 1
    pools = make_pools(calibrating, mixture, heads.intervals, plan.support, n_strata, exact=False)
    pools = [replace(pool, any_level=plan.any_level) for pool in pools]
    calibration = Calibration(
        plan.support, plan.shape, plan.level, pools, sure_mean=outcome.sure_mean
    )
    means = mean.of(parts.centre, mixture, plan.support)
    held_out = Distribution(calibration, means, mixture, _strata(cases), heads.intervals)
    held_out = with_fair_shape(replace(held_out, kept=cases.kept), cases)
    unsorted = replace(pools[0], weight=calibrating.scheme.calibration_weights(calibrating.weight))
    scores = normal_scores(unsorted, outcome_ranks(mixture, cases.y, plan.support))
    encoded = replace(fitting.rows, features=rows.features[:, : source.encoder.n_inputs])
    predictors = following_forecast(predictors, plan.learners, fitting.rows, scale)
    return DefaultModel(
        scale=scale,
        steps=fitting.steps,
        blend=replace(blend, predictors=predictors),
        density=density,
        mean=mean,
        horizon=widening.horizon,
        unfamiliarity=fit_unfamiliarity(
            encoded,
            folds,
            scale.restore(centres.centre),
            source.indicators,
            source.time_input,
            scale,
            source.encoder.cycles,
        ),
        stratum_widening=widening.by_stratum * cases.scheme.caution,
        ladder=heads.ladder,
        refiner=heads.refiner,
        refinement=heads.refinement,
        coverage=CoverageEstimate(held_out, cases.y, cases.evidence).completed(),
        rows=examples.of_row[folds.cases[kept]],
        outcome=outcome,
        copula=source.copula(calibrating, scores, folds.numbers[kept], len(rows)),
    )


def _strata(rows: Rows) -> np.ndarray:
    return np.zeros(len(rows), dtype=int) if rows.stratum is None else rows.stratum


def _fit_widening(
    source: Source, fitting: CrossFitting, blend: Blend, centres: Centres
) -> _Widening:
    cases, centre = fitting.cases.for_learning(), fitting.scale.restore(centres.centre)
    horizon, widening = source.horizon(fitting.rows, fitting.folds, cases, centre)
    widening = widening * blend.widening(cases.features)
    strata, frame = _strata(cases), cases.frame or Frame.plain(len(cases))
    n_strata = len(source.strata.combinations) if source.strata else 0
    by_stratum = fit_stratum_widening(np.abs(cases.y - centre) / widening, strata, n_strata)
    widening = frame.scale * widening * by_stratum[strata]
    centre = frame.absolute(centre)
    context = Context(
        cases.features, centres.signals, centre, widening, frame, centres.disagreement
    )
    return _Widening(horizon, by_stratum, context)


def _fit_heads(
    cases: Rows,
    context: Context,
    density: ErrorModel,
    mixture: Mixture,
    scale: Scale,
    folds: Folds,
    plan: Plan,
    effort: Effort,
) -> _Heads:
    """The density's own intervals, as the paper's two heads correct them."""
    given = plan.lambdas["lambda1"] * scale.sd if "lambda1" in plan.lambdas else None
    prices = density.prices(context)
    ladder = fit_ladder(mixture, prices, plan.support, plan.level, plan.shape, given)
    bounds = ladder.find(mixture, plan.support, prices, range(len(ladder.lambda1)))
    least_reach = 0.02 * float(np.quantile(density.units(context), 0.05))
    refinement, inputs = Refinement(plan.support, least_reach), density.encode(context)
    start, lambda1 = refinement.start(mixture, bounds, ladder.fitted), ladder.lambda1[ladder.fitted]
    refiner = fit_refiner(
        replace(cases, features=inputs),
        start,
        mixture,
        lambda1 * prices,
        scale.sd,
        effort.recipe.refiner | {"lambda1": lambda1 / scale.sd} | plan.lambdas,
        folds,
        effort.training,
    )
    intervals = refinement.intervals(start, predict_corrections(refiner, inputs, folds), 0)
    return _Heads(ladder, refiner, refinement, intervals)
