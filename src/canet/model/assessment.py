"""The coverage estimate for another tool's intervals."""

from dataclasses import dataclass

import numpy as np

from canet.model.coverage import Recalibration
from canet.model.density import Context, Density, fit_density
from canet.model.recipe import Recipe
from canet.model.support import Support
from canet.monitor import Training
from canet.saving.format import record
from canet.schemes import Rows
from canet.tables.scaling import Scale

LEAST_WIDTH = 3e-3  # in standard deviations of the target
_OPEN_WIDTH = 20  # likewise; it stands for the width of a one-sided interval


@record("assessment")
@dataclass(frozen=True)
class Assessment:
    density: Density
    support: Support
    recalibration: Recalibration
    bound_names: list[str]  # by which task=predict finds the bounds in a file
    least_width: float = LEAST_WIDTH
    level: float = 0.95  # that the intervals claim

    def coverage(
        self, features: np.ndarray, lower: np.ndarray, upper: np.ndarray, scale: Scale
    ) -> np.ndarray:
        context = interval_context(features, lower, upper, scale, self.least_width)
        mass = self.density.predict(context).mass(lower, upper, self.support)
        return np.where(lower > upper, 0.0, self.recalibration.apply(mass))


def midpoints(lower: np.ndarray, upper: np.ndarray, scale: Scale) -> np.ndarray:
    """For a one-sided interval, its finite bound."""
    low = np.where(np.isfinite(lower), lower, np.where(np.isfinite(upper), upper, scale.mean))
    middle: np.ndarray = (low + np.where(np.isfinite(upper), upper, low)) / 2
    return middle


def interval_context(
    features: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    scale: Scale,
    least_width: float = LEAST_WIDTH,
) -> Context:
    centre = scale.standardize(midpoints(lower, upper, scale))
    width = np.nan_to_num(np.abs(upper - lower) / scale.sd, nan=_OPEN_WIDTH, posinf=_OPEN_WIDTH)
    # Single precision, so that rounding in upper - lower does not make one width look like many.
    log_width = np.log(width + least_width).astype(np.float32).round(4)
    signals = np.column_stack([centre, log_width])
    return Context(features, signals, scale.restore(centre), np.ones(len(centre)))


def fit_assessment(
    rows: Rows,
    lower: np.ndarray,
    upper: np.ndarray,
    names: list[str],
    scale: Scale,
    support: Support,
    training: Training,
) -> tuple[Assessment, np.ndarray]:
    """Also each row's out-of-fold coverage."""
    folds = rows.scheme.inner_folds(seed=training.seed)
    context = interval_context(rows.features, lower, upper, scale)
    density = fit_density(rows, context, scale, support, folds, Recipe(len(rows)), training)
    mass = density.predict(context, folds).mass(lower, upper, support)
    hit, coverage = (lower <= rows.y) & (rows.y <= upper), np.empty(len(rows))
    # Fitted to the other folds' hits, so that no row's outcome shapes its own estimate.
    for train, held_out in folds.pairs:
        coverage[held_out] = _recalibration(mass[train], hit[train]).apply(mass[held_out])
    return Assessment(density, support, _recalibration(mass, hit), names), coverage


def _recalibration(mass: np.ndarray, hit: np.ndarray) -> Recalibration:
    return Recalibration.fit(mass, hit, constant=(hit.sum() + 0.5) / (len(hit) + 1))
