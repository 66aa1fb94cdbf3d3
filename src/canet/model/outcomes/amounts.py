"""The source of counts and costs: outcomes that are often zero, or that grow with an exposure.

The blend learns the mean for each unit of exposure, by squared error, since an absolute error would
choose zero.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from canet.data.inputs import Frame, Inputs
from canet.data.rows import Rows
from canet.data.schemes import Folds
from canet.data.tables.encoding import Schema
from canet.data.tables.kinds import Column, Number
from canet.data.tables.names import find_column
from canet.data.tables.novelty import Novelty
from canet.data.tables.roles import exposures
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError, setting
from canet.model.blend import smooth_learner
from canet.model.errors.density import Context, ErrorModel
from canet.model.errors.outcome import Outcome, Parts
from canet.model.learners.boosting import BoostingLearner
from canet.model.learners.forest import ForestLearner
from canet.model.learners.learner import Effort, Learner
from canet.model.learners.poisson import PoissonLearner
from canet.model.learners.ridge import RidgeLearner
from canet.model.learners.transformed import TransformedLearner
from canet.model.outcomes.zeros import fit_zeros
from canet.model.recipe import Recipe
from canet.model.source import Examples, Own, Source
from canet.predictions.adaptation import Adaptation
from canet.predictions.support import Support
from canet.saving.format import record


@record("amount source")
@dataclass(frozen=True)
class AmountSource(Source):
    usual_exposure: float = 1.0

    has_rate = True

    @classmethod
    def fit(cls, schema: Schema, table: pd.DataFrame, y: np.ndarray) -> Self:
        usual = float(cls(schema)._frame(table).scale.mean())
        if y.min() < 0:
            raise CaNetError(
                f"{setting('data.exposure')} is for counts and amounts, but the target is negative "
                f"in {(y < 0).sum():,} rows; correct them, or leave it out"
            )
        return cls(schema, usual)

    @property
    def frame_column(self) -> str | None:
        return self.encoder.rules.roles(self.encoder.names).get("exposure")

    def _frame(self, table: pd.DataFrame) -> Frame:
        frame = Frame.plain(len(table))
        if not self.frame_column:
            return frame
        cells, reader = table[find_column(self.frame_column, table)], self.encoder.reader(table)
        return replace(frame, scale=exposures(cells, reader) / self.usual_exposure)

    def with_outcomes(self, rows: Own, table: pd.DataFrame) -> Own:
        rows = super().with_outcomes(rows, table)
        return replace(rows, frame=self._frame(table)) if self.frame_column else rows

    def support(self, found: Support, rows: Rows, table: pd.DataFrame) -> Support:
        """A longer exposure has more, and a shorter one less, than any pile so far."""
        own = found.without(found.piles, rows.y)
        return replace(own, minimum=own.minimum or 0.0)

    def examples(self, rows: Rows, table: pd.DataFrame, recipe: Recipe) -> Examples:
        rates = rows
        if rows.frame:
            rates = replace(
                rows, y=rows.y / rows.frame.scale, weight=rows.weights * rows.frame.scale
            )
        variance = partial(_variance, float(np.average(rates.y, weights=rates.weight)))
        return Examples(rows, np.arange(len(rows)), Scale.fit(rates.y), recipe, rates, variance)

    def learners(self, examples: Examples, trees: bool) -> list[Learner]:
        regression = partial(TransformedLearner, unskewed=True, power=1)
        learners = [regression(PoissonLearner()), RidgeLearner(), smooth_learner(examples.recipe)]
        if trees:
            learners += [regression(PoissonLearner(BoostingLearner())), ForestLearner()]
            learners.append(TransformedLearner(BoostingLearner()))
        return learners

    def outcome(
        self, cases: Rows, context: Context, support: Support, folds: Folds
    ) -> tuple[Outcome, Parts]:
        return fit_zeros(cases, context, support, folds)

    def density(
        self,
        cases: Rows,
        context: Context,
        scale: Scale,
        support: Support,
        folds: Folds,
        effort: Effort,
    ) -> ErrorModel:
        """Of the outcomes above zero, whatever their exposure."""
        own = Scale.fit(cases.y[cases.y > 0]) if cases.y.any() else scale
        y = np.where(cases.y > 0, cases.y, context.centre)
        return super().density(
            replace(cases, y=y, frame=None), context, own, support, folds, effort
        )

    def read(self, table: pd.DataFrame, novelty: Novelty) -> Inputs:
        inputs = super().read(table, novelty)
        return replace(inputs, frame=self._frame(table)) if self.frame_column else inputs

    @property
    def key_columns(self) -> list[Column]:
        usual = pd.Series([self.usual_exposure], name=self.frame_column)
        return super().key_columns + ([Number.learn(usual, {})] if self.frame_column else [])

    def left_to_updates(self, adaptation: Adaptation, excess: float) -> Adaptation:
        """The rate moves the outcomes. The excess of hits that zeros force must not narrow them."""
        return replace(adaptation, shift=0.0, factor=math.exp(max(excess, 0)))

    def example_cells(self) -> pd.DataFrame:
        return pd.DataFrame(
            {self.frame_column: self.usual_exposure} if self.frame_column else {}, [0]
        )


def _variance(usual: float, mean: np.ndarray) -> np.ndarray:
    """In proportion to the mean, which may itself be too low."""
    return mean.clip(0) + 0.2 * usual + 1e-300
