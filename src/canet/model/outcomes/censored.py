"""The source of outcomes of which some are only known to be greater: times, and top-coded values.

The learners and the density work on the logarithm. A censored row teaches the learners through
Tobin's likelihood, as one step of Newton's method would, and the density through the mass above it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from canet.data.rows import Rows
from canet.data.schemes import Folds
from canet.data.tables.encoding import Schema
from canet.data.tables.roles import events
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError, setting
from canet.model.blend import smooth_learner
from canet.model.errors.density import Context, ErrorModel, fit_density
from canet.model.errors.outcome import Outcome, Parts
from canet.model.learners.boosting import BoostingLearner
from canet.model.learners.forest import ForestLearner
from canet.model.learners.learner import Effort, Learner
from canet.model.learners.ridge import AfterRidge, RidgeLearner, telling_inputs
from canet.model.learners.transformed import TransformedLearner, Unskewing
from canet.model.outcomes.times import Times
from canet.model.recipe import Recipe
from canet.model.source import Examples, Own, Source
from canet.predictions.support import Support
from canet.saving.format import record

_LEAST_EVENTS = 10
_LEAST_WEIGHT = 1e-3


@record("censored source")
@dataclass(frozen=True)
class CensoredSource(Source):
    offset: float = 0.0  # added to an outcome before its logarithm is taken

    @classmethod
    def fit(cls, schema: Schema, y: np.ndarray) -> Self:
        """Outcomes near zero would otherwise lie far below the rest, and rule the fit."""
        least = float(y.min())
        floor = 0.02 * float(np.median(y[y > 0])) if least >= 0 else 3 * schema.scale.sd
        return cls(schema, max(floor - least, 0))

    def require_seen_outcomes(self, wanted: str, way_out: str) -> None:
        raise CaNetError(
            f"{wanted} need every outcome to be seen, and this model has {setting('data.event')}; "
            + way_out
        )

    def with_outcomes(self, rows: Own, table: pd.DataFrame) -> Own:
        name = self.encoder.rules.roles(table)["event"]
        seen = events(table[name], self.encoder.reader(table))
        if seen.sum() < _LEAST_EVENTS:
            raise CaNetError(
                f"{setting('data.event')} needs at least {_LEAST_EVENTS} rows whose outcome was "
                f"seen, but {name!r} is true in {seen.sum()}; check that it marks the events"
            )
        return replace(rows, censored=~seen)

    def support(self, found: Support, rows: Rows, table: pd.DataFrame) -> Support:
        """A pile at the top is where the following ended, and no limit."""
        own = super().support(found, rows, table)
        top = [each for each in own.piles if each == own.maximum]
        return replace(own.without(top, rows.y), followed=float(rows.y.max()))

    def examples(self, rows: Rows, table: pd.DataFrame, recipe: Recipe) -> Examples:
        taught = _working(replace(rows, y=np.log(rows.y + self.offset)))
        scale = Scale.fit(taught.y)
        return Examples(rows, np.arange(len(rows)), scale, recipe, taught, np.ones_like)

    def learners(self, examples: Examples, trees: bool) -> list[Learner]:
        ridge = TransformedLearner(RidgeLearner(), unskewed=True, power=1)
        learners = [ridge, smooth_learner(examples.recipe)]
        learners += [ForestLearner(), AfterRidge(BoostingLearner())] if trees else []
        ridge.fallback = learners[1].fallback = True
        return learners

    def outcome(
        self, cases: Rows, context: Context, support: Support, folds: Folds
    ) -> tuple[Outcome, Parts]:
        times = Times(self.offset)
        return times, times.parts(context, support)

    def density(
        self,
        cases: Rows,
        context: Context,
        scale: Scale,
        support: Support,
        folds: Folds,
        effort: Effort,
    ) -> ErrorModel:
        assert cases.censored is not None
        start, end = support.cells(cases.y, cases.y)
        start, end = np.where(cases.censored, [cases.y, np.full(len(end), np.inf)], [start, end])
        with np.errstate(divide="ignore"):
            logs, start, end = np.log((np.array([cases.y, start, end]) + self.offset).clip(0))
        cases = replace(cases, y=logs)
        return fit_density(cases, context, Scale.fit(logs), Support(), folds, *effort, (start, end))


def _working(rows: Rows) -> Rows:
    """Outcomes and weights whose squared error is the likelihood's, near a linear fit."""
    assert rows.censored is not None
    centre, sd = _tobit(rows)
    errors = (rows.y - centre) / sd
    hazard = _hazard(errors)
    weight = np.where(rows.censored, hazard * (hazard - errors), 1).clip(_LEAST_WEIGHT, 1)
    y = np.where(rows.censored, centre + sd * hazard / weight, rows.y)
    return replace(rows, y=y, weight=rows.weights * weight / weight.mean())


def _hazard(errors: np.ndarray) -> np.ndarray:
    """The standard normal distribution's."""
    hazard: np.ndarray = np.exp(-(errors**2) / 2 - log_ndtr(-errors)) / np.sqrt(2 * np.pi)
    return hazard


def _tobit(rows: Rows) -> tuple[np.ndarray, float]:
    """Each row's centre and the errors' sd. In Olsen's terms, the likelihood has one peak."""
    from scipy.optimize import minimize

    assert rows.censored is not None
    features = rows.features[:, telling_inputs(rows.features, rows.y, Recipe.most_glm_inputs)]
    scale, censored, weights = Scale.fit(rows.y), rows.censored, rows.weights / len(rows)
    design = np.column_stack([np.ones(len(rows)), Unskewing.fit(features).transform(features)])
    y, seen = scale.standardize(rows.y), float(weights @ ~censored)
    penalty = np.append(0, np.full(features.shape[1], features.shape[1] / len(rows)))

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        sharpness, slopes = np.exp(values[0]), values[1:]
        errors = sharpness * y - design @ slopes
        losses = np.where(censored, -log_ndtr(-errors), errors**2 / 2)
        pull = weights * np.where(censored, _hazard(errors), errors)
        value = weights @ losses - seen * values[0] + penalty @ slopes**2 / 2
        return value, np.append(sharpness * pull @ y - seen, penalty * slopes - pull @ design)

    found = minimize(cost, np.zeros(1 + design.shape[1]), method="L-BFGS-B", jac=True).x
    sd = float(np.exp(-found[0]))
    return scale.restore(design @ found[1:] * sd), sd * scale.sd
