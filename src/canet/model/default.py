"""The default model, which gives each new row its distribution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from canet.data.inputs import LATER, NEW, Frame, Inputs
from canet.data.rows import Rows
from canet.data.tables.scaling import Scale
from canet.model.blend import Blend
from canet.model.calibration.ladder import Ladder
from canet.model.calibration.pools import make_pools
from canet.model.errors.density import Context, ErrorModel
from canet.model.errors.horizon import Horizon
from canet.model.errors.mean import MeanRule
from canet.model.errors.outcome import Outcome
from canet.model.errors.refiner import Refinement, predict_corrections
from canet.model.errors.unfamiliarity import Unfamiliarity
from canet.model.features.step import FeatureStep, StepValues, joined
from canet.model.recipe import Recipe
from canet.predictions.acceptance import TrialRows, independent_draws
from canet.predictions.calibration import Calibration
from canet.predictions.coverage import CoverageEstimate
from canet.predictions.distribution import Distribution
from canet.predictions.mixture import Mixture
from canet.predictions.stand_ins import with_rounded_errors, with_stand_ins
from canet.predictions.totals import Copula
from canet.saving.format import record
from canet.training.network import Network


@record("route")
@dataclass(frozen=True)
class Route:
    """The model of some kinds of rows, beside that of the kind which the user asked about."""

    kinds: list[int]
    model: "DefaultModel"
    places: np.ndarray  # of its features among all; -1 for one that it is shown as zero


@record("default model")
@dataclass(frozen=True)
class DefaultModel:
    scale: Scale
    steps: list[FeatureStep]
    blend: Blend
    density: ErrorModel
    mean: MeanRule
    horizon: Horizon | None
    unfamiliarity: Unfamiliarity | None
    stratum_widening: np.ndarray
    ladder: Ladder
    refiner: Network
    refinement: Refinement
    coverage: CoverageEstimate
    # The training row behind each of ``coverage.held_out``; None once those are stand-ins.
    rows: np.ndarray | None
    copula: Copula | None = None  # None in a model that was saved before there were totals
    trial: TrialRows | None = None  # under split calibration, for the guarantee of ``accept``
    routes: list[Route] = field(default_factory=list)
    n_features: int | None = None  # its own, where those of routes' steps follow them
    later_spread: float = 0.0  # what a later time adds to a new unit's error
    outcome: Outcome = field(default_factory=Outcome)

    @property
    def calibration(self) -> Calibration:
        return self.coverage.held_out.calibration

    @property
    def all_steps(self) -> list[FeatureStep]:
        return self.steps + [step for route in self.routes for step in route.model.steps]

    def inputs(self, given: Inputs, values: StepValues) -> Inputs:
        """With those of the feature steps."""
        more = [step.transform(values[step.key]) for step in self.all_steps]
        return replace(given, features=joined(given.features, more))

    def by_kind(self, rows: Inputs) -> Iterator[tuple[np.ndarray, "DefaultModel", Inputs]]:
        """Some rows' places, the model that serves them, and the rows as that model reads them."""
        left = np.ones(len(rows), dtype=bool)
        if (kind := rows.kind) is None:
            yield np.flatnonzero(left), self, rows
            return
        untested = self.later_spread * (kind == NEW + LATER)
        frame = rows.frame or Frame.plain(len(rows))
        rows = replace(rows, frame=replace(frame, untested=untested))
        for route in self.routes:
            if len(at := np.flatnonzero(np.isin(kind, route.kinds))):
                features = np.where(route.places < 0, 0, rows.features[at][:, route.places])
                left[at] = False
                yield at, route.model, replace(rows[at], features=features)
        if left.any() or not len(rows):
            own = replace(rows[left], features=rows.features[left, : self.n_features])
            yield np.flatnonzero(left), self, own

    def distribution(self, rows: Inputs, levels: Sequence[float] = ()) -> Distribution:
        """Able to give two-sided intervals at ``levels``."""
        if not levels:
            return self._distribution(rows, None)
        if self.calibration.shape == "even":
            return self._distribution(rows, self.ladder.rungs_for(self.ladder.fitted + 1))
        scales = np.concatenate([self.calibration.scales(level) for level in levels])
        return self._distribution(rows, self.ladder.rungs_for(scales))

    def _distribution(self, rows: Inputs, rungs: range | None) -> Distribution:
        """With ``rungs``, it has those nested intervals too."""
        features, frame = rows.features, rows.frame or Frame.plain(len(rows))
        strata = np.zeros(len(rows), dtype=int) if rows.stratum is None else rows.stratum
        doubt, support = None, self.calibration.support

        centres = self.blend.predict(features)
        widening = frame.scale * self.stratum_widening[strata] * self.blend.widening(features)
        widening = widening * self.horizon.of(features) if self.horizon else widening
        centre = frame.absolute(self.scale.restore(centres.centre))
        context = Context(features, centres.signals, centre, widening, frame, centres.disagreement)
        parts = self.outcome.parts(context, support)
        context = parts.rest
        mixture = learnt = self.density.predict(context)
        intervals, widening = None, self.density.prices(context)
        if self.unfamiliarity:
            added, far = self.unfamiliarity.of(features)
            mixture, factor = mixture.with_added_spread(
                frame.scale * np.hypot(added, frame.untested)
            )
            widening = widening * factor
            doubt = np.where(far, self.unfamiliarity.doubt, 1) if far.any() else None
        mixture = self.outcome.whole(mixture, parts, support)
        mean = self.mean.of(parts.centre, mixture, support)
        if rungs:
            bounds = self.ladder.find(mixture, support, widening, rungs)
            start = self.refinement.start(mixture, bounds, self.ladder.fitted - rungs.start)
            corrections = predict_corrections(self.refiner, self.density.encode(context))
            intervals = self.refinement.intervals(start, corrections, rungs.start)
        mixture = self._finished(mixture, learnt, context)
        return Distribution(
            self.calibration, mean, mixture, strata, intervals, doubt, kept=rows.kept
        )

    def _finished(self, mixture: Mixture, learnt: Mixture, context: Context) -> Mixture:
        """``learnt`` is the density's own, before any spread was added for an unfamiliar row."""
        return mixture

    def without_rows(self) -> Self:
        """With no training row's outcome or position."""
        trial = with_rounded_errors(self.trial) if self.trial else None
        routes = [replace(each, model=each.model.without_rows()) for each in self.routes]
        coverage = with_stand_ins(self.coverage)
        return replace(self, coverage=coverage, rows=None, trial=trial, routes=routes)

    def calibrated_on(self, rows: Rows) -> Self:
        """With the pools of rows that nothing was fitted on."""
        rows = rows.take(rows.scheme.thinned(Recipe.most_calibration_rows))
        calibration = self.calibration
        values = {step.key: own for step, own in zip(self.steps, rows.step_values, strict=True)}
        inputs = self.inputs(
            Inputs(rows.features, rows.stratum, rows.frame, kept=rows.kept), values
        )
        found = self._distribution(inputs, range(len(self.ladder.lambda1)))
        assert found.intervals
        n_strata = len(calibration.pools) - 1
        pools = make_pools(
            rows, found.mixture, found.intervals, found.support, n_strata, exact=True
        )
        calibration = replace(calibration, pools=pools, loose_tail=0.0)
        if pools[0].units < calibration.units_needed(calibration.level):
            calibration = replace(calibration, shape="balanced")  # Two tails need more rows.
        held_out = replace(self.coverage.held_out, calibration=calibration)
        drawn = independent_draws(rows)
        trial = TrialRows(self.distribution(inputs[drawn]), rows.y[drawn])
        coverage = replace(self.coverage, held_out=held_out).completed()
        return replace(self, coverage=coverage, trial=trial)
