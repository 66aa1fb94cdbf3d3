"""The default model's later stages, on an ensemble's readings in place of a blend of learners."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from canet.data.inputs import Inputs
from canet.data.items.item import has_items
from canet.data.rows import Rows
from canet.data.tables.scaling import Scale
from canet.model.deep.members import Members, Readings
from canet.model.default import DefaultModel
from canet.model.errors.density import misfit
from canet.model.fitting import Plan, fit_default
from canet.model.learners.given import ForecastLearner
from canet.model.learners.learner import Effort, FoldRows, Learner
from canet.model.learners.ridge import Linear
from canet.model.recipe import Recipe
from canet.model.source import Examples, Source
from canet.observer import Training
from canet.saving.format import record

_CENTRE = -len(Readings._fields)  # among the features, of which the readings are the last
_POWERS = np.linspace(0, 2.5, 11)  # One above 1 undoes a forest's shrinking to the mean.


@record("deep model")
@dataclass(frozen=True, kw_only=True)
class DeepModel(DefaultModel):
    members: Members
    sign_scales: list[Scale]  # of the readings after the centre
    keeps_centre: bool = False  # whether that is a frozen network's own prediction

    def read(self, given: Inputs) -> Inputs:
        readings = self.members.read(given.features)
        kept = self.scale.restore(readings.centre) if self.keeps_centre else None
        return Inputs(_features(given.features, readings, self.sign_scales), kept=kept)


def _features(given: np.ndarray, readings: Readings, scales: list[Scale]) -> np.ndarray:
    """A table's own come first."""
    signs = [scale.standardize(sign) for scale, sign in zip(scales, readings[1:], strict=True)]
    return np.column_stack([*([] if has_items(given) else [given]), readings.centre, *signs])


@record("power spread")
@dataclass(frozen=True)
class PowerSpread:
    """Errors grow with a power of the forest's size, and one of the interval head's width."""

    slopes: np.ndarray  # of the logarithm, in those two features

    def of(self, features: np.ndarray) -> np.ndarray:
        spread: np.ndarray = np.exp((features[:, _CENTRE + 1 : _CENTRE + 3] * self.slopes).sum(1))
        return spread


@dataclass
class _Ensemble(Learner):
    """Hands on the centre, which is out of fold already."""

    scale: Scale
    errors: PowerSpread

    name = "the networks"

    def fit(self, rows: FoldRows, effort: Effort) -> Linear:
        return ForecastLearner(self.name, _CENTRE, self.scale).fit(rows, effort)

    def spread(self) -> PowerSpread:
        return self.errors


def fit_deep(
    source: Source,
    rows: Rows,
    members: Members,
    readings: Readings,
    plan: Plan,
    training: Training,
    keeps_centre: bool,
) -> DeepModel:
    """``readings`` are those of ``rows``, out of fold."""
    scale, scales = source.schema.scale, list(map(Scale.fit, readings[1:]))
    rows = Rows(_features(rows.features, readings, scales), rows.y, rows.scheme, rows.weight)
    rows = replace(rows, kept=scale.restore(readings.centre) if keeps_centre else None)
    errors = np.abs(scale.standardize(rows.y) - readings.centre)
    sds = [own.sd for own in scales[:2]]
    spreads = (
        PowerSpread(np.multiply(powers, sds)) for powers in itertools.product(_POWERS, _POWERS)
    )
    spread = min(spreads, key=lambda each: misfit(errors, each.of(rows.features), rows.weight))
    examples = Examples(rows, np.arange(len(rows)), scale, Recipe(len(rows), members=1), rows)
    plan = replace(plan, learners=[_Ensemble(scale, spread)])
    model = fit_default(source, examples, plan, training)
    if not source.encoder.columns:
        model = replace(model, unfamiliarity=None)  # It judges by a table's ranges.
    return DeepModel(**vars(model), members=members, sign_scales=scales, keeps_centre=keeps_centre)
