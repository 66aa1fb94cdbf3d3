"""The default coverage estimate for another tool's intervals: a density of their errors."""

from dataclasses import dataclass

import numpy as np

from canet.assessors.inputs import LEAST_WIDTH, interval_context
from canet.assessors.interface import BoundedRows, CoverageEstimator, FittedEstimator
from canet.assessors.spread import Spread, fit_spread
from canet.data.schemes import Folds
from canet.data.tables.scaling import Scale
from canet.model.errors.density import Context, Density, DensityInputs, fit_density
from canet.model.recipe import Recipe
from canet.observer import Training
from canet.predictions.coverage import Recalibration
from canet.predictions.support import Support
from canet.saving.format import record


@record("assessment")
@dataclass(frozen=True)
class Assessment(FittedEstimator):
    density: Density
    support: Support
    recalibration: Recalibration
    least_width: float = LEAST_WIDTH
    spread: Spread | None = None

    def coverage(
        self, features: np.ndarray, lower: np.ndarray, upper: np.ndarray, scale: Scale
    ) -> np.ndarray:
        context = interval_context(features, lower, upper, scale, self.least_width)
        if self.spread:
            scales = self.density.inputs.signal_scales[::2]
            context = _widened(context, self.spread.log_size(_inputs(context, scales)))
        mass = self.density.predict(context).mass(lower, upper, self.support)
        return self.recalibration.apply(mass)

    def describe(self) -> list[str]:
        varies = "The spread of the outcome was found to vary from row to row."
        notes = [varies if self.spread else self.density.describe("the width of the interval")]
        if not self.recalibration.trust:
            notes.append("No estimate beat a constant out of fold, so all rows get one coverage.")
        return notes


def _inputs(context: Context, signal_scales: list[Scale]) -> np.ndarray:
    return DensityInputs("features and signals", signal_scales).encode(context)


def _widened(context: Context, log_size: np.ndarray) -> Context:
    """The size is also the middle signal, so that the density can correct it."""
    signals = np.insert(context.signals, 1, log_size, axis=1)
    return context._replace(signals=signals, widening=np.exp(log_size))


class Default(CoverageEstimator):
    name = "default"

    def cross_fit(
        self, bounded: BoundedRows, folds: Folds, training: Training
    ) -> tuple[Assessment, np.ndarray]:
        rows, lower, upper = bounded.rows, bounded.lower, bounded.upper
        scale, support = bounded.scale, bounded.support
        context = interval_context(rows.features, lower, upper, scale)
        inputs = _inputs(context, [*map(Scale.fit, context.signals.T)])
        spread = None
        if found := fit_spread(rows, inputs, rows.y - context.centre, folds):
            spread, context = found[0], _widened(context, found[1])
        density = fit_density(rows, context, scale, support, folds, Recipe(len(rows)), training)
        mass = density.predict(context, folds).mass(lower, upper, support)
        hit, coverage = bounded.hit, np.empty(len(rows))
        # Fitted to the other folds' hits, so that no row's outcome shapes its own estimate.
        for train, held_out in folds.pairs:
            coverage[held_out] = _recalibration(mass[train], hit[train]).apply(mass[held_out])
        return Assessment(density, support, _recalibration(mass, hit), spread=spread), coverage


def _recalibration(mass: np.ndarray, hit: np.ndarray) -> Recalibration:
    return Recalibration.fit(mass, hit, constant=(hit.sum() + 0.5) / (len(hit) + 1))
