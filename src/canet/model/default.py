"""The default model: feature steps, a blend, a density, the CaNet heads and a calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from canet.data.schemes import Rows
from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Category
from canet.data.tables.scaling import Scale
from canet.forecasting.history import History
from canet.forecasting.lags import AHEAD
from canet.model.blend import Blend, Centres, choose_learners, fit_blend
from canet.model.calibration.ladder import Ladder, fit_ladder
from canet.model.calibration.pools import make_pools
from canet.model.calibration.strata import Strata, fit_stratum_widening
from canet.model.cross_fitting import CrossFitting
from canet.model.errors.correction import Correction
from canet.model.errors.density import Context, Density, fit_density
from canet.model.errors.horizon import Horizon, distances_in_time, fit_horizon
from canet.model.errors.mean import MeanRule, fit_mean
from canet.model.errors.refiner import Refinement, fit_refiner, predict_corrections
from canet.model.errors.unfamiliarity import Unfamiliarity, fit_unfamiliarity
from canet.model.features.step import FeatureStep, joined
from canet.model.learners.given import following_forecast
from canet.model.learners.learner import Effort, Learner
from canet.model.recipe import Recipe
from canet.observer import Training
from canet.predictions.acceptance import TrialRows, independent_draws
from canet.predictions.adaptation import Adaptation
from canet.predictions.calibration import Calibration, outcome_ranks
from canet.predictions.coverage import CoverageEstimate
from canet.predictions.distribution import Distribution
from canet.predictions.support import Support
from canet.predictions.totals import Copula, fit_copula, label_numbers
from canet.saving.format import record
from canet.training.network import Network

_DENSITY_COST, _REFINER_COST = 3, 2  # beside the learners', for the progress bar


@record("default model")
@dataclass(frozen=True)
class DefaultModel:
    """Its features are the encoder's, the history's and the steps'; then any stratum and frame."""

    scale: Scale
    steps: list[FeatureStep]
    blend: Blend
    density: Density
    mean: MeanRule | None  # None: the centre, moved into the fitted level's interval
    horizon: Horizon | None
    unfamiliarity: Unfamiliarity | None
    strata: Strata | None
    stratum_widening: np.ndarray
    ladder: Ladder
    refiner: Network
    refinement: Refinement
    coverage: CoverageEstimate
    rows: np.ndarray  # the training row behind each of ``coverage.held_out``
    history: History | None = None
    copula: Copula | None = None  # None in a model that was saved before there were totals
    trial: TrialRows | None = None  # under split calibration, for the guarantee of ``accept``
    correction: Correction | None = None  # No fit makes one any more.

    @property
    def calibration(self) -> Calibration:
        return self.coverage.held_out.calibration

    def inputs(
        self, features: np.ndarray, step_values: Sequence[Any], stratum: np.ndarray | None
    ) -> np.ndarray:
        steps = zip(self.steps, step_values, strict=True)
        more = [step.transform(values) for step, values in steps]
        return joined(features, more if stratum is None else [*more, stratum[:, None]])

    def distribution(self, features: np.ndarray, rungs: range | None = None) -> Distribution:
        """With ``rungs``, it has those nested intervals too."""
        strata, doubt, support = np.zeros(len(features), dtype=int), None, self.calibration.support
        level, size, untested = 0.0, np.ones(len(features)), np.zeros(len(features))
        if self.history:
            features, (level, size, untested) = (
                features[:, :-3].astype(np.float32),
                features[:, -3:].T,
            )
        if self.strata:
            features, strata = features[:, :-1], features[:, -1].astype(int)
        centres, widening = self.blend.predict(features), size * self.stratum_widening[strata]
        widening = widening * self.blend.widening(features)
        widening = widening * self.horizon.of(features) if self.horizon else widening
        centre = level + size * self.scale.restore(centres.centre)
        context = Context(features, centres.signals, centre, widening)
        mixture, intervals = self.density.predict(context), None
        if rungs or self.correction:
            inputs = self.density.encode(context)
            corrections = predict_corrections(self.refiner, inputs)
        stretch = self.correction.start(inputs, mixture) if self.correction else None
        if self.unfamiliarity:
            added, far = self.unfamiliarity.of(features)
            mixture, factor = mixture.with_added_spread(size * np.hypot(added, untested))
            widening = widening * factor
            doubt = np.where(far, self.unfamiliarity.doubt, 1) if far.any() else None
        mean = self.mean.of(context.centre, mixture, support) if self.mean else context.centre
        if rungs:
            bounds = self.ladder.find(mixture, support, widening, rungs)
            start = self.refinement.start(mixture, bounds, self.ladder.fitted - rungs.start)
            intervals = self.refinement.intervals(start, corrections, rungs.start)
        if self.correction and stretch is not None:
            mixture = self.correction.apply(mixture, stretch, corrections.odds)
        return Distribution(self.calibration, mean, mixture, strata, intervals, doubt)

    def rungs(self, *levels: float) -> range:
        """Those that two-sided intervals at these levels need."""
        if self.calibration.shape == "even":
            return self.ladder.rungs_for(self.ladder.fitted + 1)
        return self.ladder.rungs_for(np.concatenate([self.calibration.scales(at) for at in levels]))

    def updated(
        self, features: np.ndarray, adaptation: Adaptation | None, *levels: float
    ) -> Distribution:
        """The rows' distribution after any updates, able to give intervals at ``levels``."""
        if not adaptation:
            return self.distribution(features, self.rungs(*levels) if levels else None)
        fitted = self.distribution(features, self.rungs(adaptation.level, *levels))
        return self.coverage.adapted(fitted, adaptation)

    def calibrated_on(self, rows: Rows) -> Self:
        """With the pools of rows that nothing was fitted on."""
        rows = rows.take(rows.scheme.thinned(Recipe.most_calibration_rows))
        calibration = self.calibration
        features = self.inputs(rows.features, rows.step_values, rows.stratum)
        found = self.distribution(features, range(len(self.ladder.lambda1)))
        assert found.intervals
        n_strata = len(calibration.pools) - 1
        pools = make_pools(
            rows, found.mixture, found.intervals, found.support, n_strata, exact=True
        )
        held_out = replace(self.coverage.held_out, calibration=replace(calibration, pools=pools))
        drawn = independent_draws(rows)
        trial = TrialRows(self.distribution(features[drawn]), rows.y[drawn])
        coverage = replace(self.coverage, held_out=held_out).completed()
        return replace(self, coverage=coverage, trial=trial)

    def small_strata(self) -> str | None:
        """A message that names the groups with too few rows for a calibration of their own."""
        needed, pools = (
            self.calibration.units_needed(self.calibration.level),
            self.calibration.pools,
        )
        small = [number for number in range(1, len(pools)) if pools[number].units < needed]
        if not (small and self.strata):
            return None
        listed = "; ".join(map(self.strata.describe, small[:20])) + "; ..." * (len(small) > 20)
        return (
            f"{len(small):,} of {len(pools) - 1:,} groups of model.by have fewer than {needed} "
            f"calibration rows or units, so they borrow from all rows and have no promise: {listed}"
        )


@dataclass(frozen=True)
class Plan:
    """What the user asked for, and what the stages must know of the table."""

    trees: bool
    learners: Sequence[Learner]  # the user's
    steps: Sequence[FeatureStep]  # unfitted
    level: float
    shape: str
    lambdas: dict[str, float]  # those that the user set
    scale: Scale  # of the outcomes as the learners get them
    support: Support
    encoder: Encoder
    strata: Strata | None
    history: History | None

    @property
    def n_strata(self) -> int:
        return len(self.strata.combinations) if self.strata else 0

    @property
    def indicators(self) -> list[range]:
        """The inputs of each column of categories."""
        categories = (each for each in self.encoder.columns if isinstance(each, Category))
        return [
            self.encoder.inputs_of(each.name)[: each.indicators]
            for each in categories
            if each.indicators
        ]

    @property
    def time_input(self) -> int | None:
        """The input by which later rows lie ahead. A history counts steps instead."""
        time = self.encoder.rules.roles(self.encoder.names).get("time")
        return self.encoder.inputs_of(time).start if time and not self.history else None


def fit_default(rows: Rows, plan: Plan, recipe: Recipe, training: Training) -> DefaultModel:
    folds = rows.scheme.folds(recipe.folds, training.seed)
    recipe = replace(recipe, evidence=float(rows.evidence.mean()))
    effort = Effort(recipe, replace(training, trainer=recipe.trainer(training.trainer)))
    history_at = plan.encoder.n_inputs if plan.history else None
    learners = [*choose_learners(recipe, plan.trees, history_at), *plan.learners]
    unlearnable = None if plan.time_input is None else plan.encoder.unseen_cycles
    with training.observer.whole(
        sum(each.cost for each in learners) + _DENSITY_COST + _REFINER_COST
    ):
        fitting = CrossFitting(rows.relative(), folds, plan.steps, plan.scale, unlearnable)
        return _fit_errors(*fit_blend(learners, fitting, effort), fitting, rows.y, plan, effort)


def _fit_errors(
    blend: Blend, centres: Centres, fitting: CrossFitting, y: np.ndarray, plan: Plan, effort: Effort
) -> DefaultModel:
    """All that is learnt from the blend's out-of-fold errors."""
    rows, folds, (recipe, training) = fitting.rows, fitting.folds, effort
    scale, support = plan.scale, plan.support
    cases, centre = fitting.cases.for_learning(), scale.restore(centres.centre)

    horizon, widening = None, np.ones(len(cases))
    if plan.time_input is not None:
        ahead, last = distances_in_time(rows, folds, plan.time_input)
        horizon, widening = fit_horizon(cases, centre, plan.time_input, ahead, last)
    elif plan.history and not plan.history.pretrained:  # whose own spread follows the step
        place = plan.encoder.n_inputs + AHEAD
        horizon, widening = fit_horizon(
            cases, centre, place, cases.features[:, place].astype(float)
        )
    widening = widening * blend.widening(cases.features)
    own_inputs = replace(rows, features=rows.features[:, : plan.encoder.n_inputs])
    unfamiliarity = fit_unfamiliarity(
        own_inputs, folds, centre, plan.indicators, plan.time_input, scale, plan.encoder.cycles
    )
    strata = np.zeros(len(cases), dtype=int) if cases.stratum is None else cases.stratum
    errors = np.abs(cases.y - centre) / widening
    stratum_widening = fit_stratum_widening(errors, strata, plan.n_strata)
    level, size = (0, 1) if cases.frame is None else cases.frame.T[:2]
    widening = size * widening * stratum_widening[strata]
    context = Context(cases.features, centres.signals, level + size * centre, widening)

    kept = np.flatnonzero(folds.numbers >= folds.warm_up)
    kept = kept[cases.scheme.take(kept).thinned(recipe.most_calibration_rows)]
    calibrating, strata = replace(fitting.cases, y=y[folds.cases]).take(kept), strata[kept]
    cases = calibrating.for_learning()
    if len(kept) < len(centre):
        context = Context(*(values[kept] for values in context))
    inner = cases.scheme.inner_folds(seed=training.seed)
    recipe = replace(recipe, n_rows=len(cases))
    with training.observer.part("density", _DENSITY_COST):
        density = fit_density(cases, context, scale, support, inner, recipe, training)
    mixture, inputs = density.predict(context, inner), density.encode(context)
    mean = fit_mean(cases, context.centre, mixture, support)

    given = plan.lambdas["lambda1"] * scale.sd if "lambda1" in plan.lambdas else None
    ladder = fit_ladder(mixture, context.widening, support, plan.level, plan.shape, given)
    least_reach = 0.02 * float(np.quantile(density.unit.of(context), 0.05))
    refinement = Refinement(support, least_reach)
    bounds = ladder.find(mixture, support, context.widening, range(len(ladder.lambda1)))
    start, lambda1 = refinement.start(mixture, bounds, ladder.fitted), ladder.lambda1[ladder.fitted]
    with training.observer.part("CaNet heads", _REFINER_COST):
        refiner = fit_refiner(
            replace(cases, features=inputs),
            start,
            mixture,
            lambda1 * context.widening,
            scale.sd,
            recipe.refiner | {"lambda1": lambda1 / scale.sd} | plan.lambdas,
            inner,
            training,
        )
    corrections = predict_corrections(refiner, inputs, inner)
    intervals = refinement.intervals(start, corrections, 0)
    means = mean.of(context.centre, mixture, support)
    pools = make_pools(calibrating, mixture, intervals, support, plan.n_strata, exact=False)
    calibration = Calibration(support, plan.shape, plan.level, pools)
    held_out = Distribution(calibration, means, mixture, strata, intervals)
    # The copula needs the errors as they leaned together, which the pool has evened out.
    as_seen = replace(pools[0], ranks=outcome_ranks(mixture, cases.y, support))
    labels = label_numbers(plan.history.labels) if plan.history else None
    copula = fit_copula(
        calibrating, as_seen, folds.numbers[kept], len(rows), plan.indicators, labels
    )
    return DefaultModel(
        scale,
        fitting.steps,
        replace(blend, predictors=following_forecast(blend.predictors, plan.learners, rows, scale)),
        density,
        mean,
        horizon,
        unfamiliarity,
        plan.strata,
        stratum_widening * cases.scheme.caution,
        ladder,
        refiner,
        refinement,
        CoverageEstimate(held_out, cases.y, cases.evidence).completed(),
        folds.cases[kept],
        plan.history.trimmed() if plan.history else None,
        copula,
    )
