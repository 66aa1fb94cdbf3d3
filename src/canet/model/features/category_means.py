"""Each category's effect on the outcome, shrunk as a random effect is."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from canet import limits
from canet.data.rows import Rows
from canet.data.sampling import sample_rows
from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Category
from canet.model.features.step import FeatureStep
from canet.model.learners.ridge import fit_ridge
from canet.model.recipe import Recipe
from canet.saving.format import record

_PARTS = 20  # A training row's own inputs come from the other parts.
_ROUNDS = 3


@record("category means")
@dataclass(frozen=True)
class CategoryMeans(FeatureStep):
    """For a column with more categories than get an indicator."""

    column: str
    # (categories + 1, 2): each one's effect, and the doubt about it. The last is for a new one.
    inputs: np.ndarray
    indicators: list[int] = field(default_factory=list)  # where the column's own inputs stand

    @classmethod
    def for_table(cls, encoder: Encoder) -> list[Self]:
        return [
            cls(c.name, np.zeros((len(c.categories) + 1, 2)), list(encoder.inputs_of(c.name)))
            for c in encoder.columns
            if isinstance(c, Category) and len(c.categories) > limits.MAX_CATEGORIES
        ]

    def read(self, table: pd.DataFrame, encoder: Encoder) -> np.ndarray:
        column = encoder.column(self.column)
        assert isinstance(column, Category)
        return column.indices(encoder.values(table, self.column))

    def transform(self, values: np.ndarray) -> np.ndarray:
        inputs: np.ndarray = self.inputs[values]
        return inputs

    def fit_transform(self, values: np.ndarray, rows: Rows) -> tuple[Self, np.ndarray]:
        size, some = len(self.inputs), sample_rows(len(rows), Recipe.most_linear_rows)
        codes, weight, effects = values % size, rows.weights * (values >= 0), np.zeros(size)
        others = np.delete(np.arange(rows.features.shape[1]), self.indicators)
        sample = rows.take(some)
        sample = replace(sample, features=sample.features[:, others])

        def totals(terms: np.ndarray | float, mask: np.ndarray | bool = True) -> np.ndarray:
            return np.bincount(codes, weight * terms * mask, size)

        # What the other columns explain is taken out first, or it would be noise in each mean.
        for _ in range(_ROUNDS):
            coefficients = np.zeros(rows.features.shape[1], np.float32)
            rest = replace(sample, y=(rows.y - effects[codes])[some])
            coefficients[others] = fit_ridge(rest).coefficients
            residual = rows.y - rows.features @ coefficients
            residual -= residual.mean()
            sums, counts = totals(residual), totals(1)
            prior = _prior_rows(sums, counts, float(weight @ residual**2))
            effects = sums / (counts + prior)

        def inputs(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
            effect, doubt = sums / (counts + prior), np.sqrt(prior / (counts + prior))
            return np.column_stack([effect, doubt]).astype(np.float32)

        parts, out_of_fold = rows.scheme.parts(_PARTS), np.empty((len(rows), 2), np.float32)
        for own in (parts == part for part in range(parts.max() + 1)):
            out_of_fold[own] = inputs(totals(residual, ~own), totals(1, ~own))[codes[own]]
        return replace(self, inputs=inputs(sums, counts)), out_of_fold


def _prior_rows(sums: np.ndarray, counts: np.ndarray, squares: float) -> float:
    """The variance within categories over that between them, by the method of moments."""
    seen, total = counts > 0, counts.sum()
    within = max(squares - (sums[seen] ** 2 / counts[seen]).sum(), 0) / max(total - seen.sum(), 1)
    return float(np.clip(within / max(squares / total - within, 1e-9), 0.01, 1000))
