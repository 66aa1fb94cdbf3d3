"""The groups of ``model.by``, in each of which the level holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Category
from canet.data.tables.names import find_column
from canet.errors import CaNetError, setting
from canet.predictions.calibration import Calibration
from canet.saving.format import record

MOST_STRATA = 1_000


@record("strata")
@dataclass(frozen=True)
class Strata:
    columns: list[Category]
    combinations: list[list[int]]  # for each stratum, its index among each column's categories

    @classmethod
    def learn(cls, table: pd.DataFrame, names: Sequence[str], encoder: Encoder) -> Self:
        labels = _labels(table, list(dict.fromkeys(find_column(n, table) for n in names)), encoder)
        columns = [Category.learn(values, {}) for values in labels]
        combinations = np.unique(_indices(columns, labels), axis=0)
        combinations = combinations[(combinations >= 0).all(1)]  # A one-off label makes no group.
        if not len(combinations):
            raise CaNetError(
                f"{setting('model.by')} gives each row a group of its own; name columns with few "
                "values"
            )
        if len(combinations) > MOST_STRATA:
            raise CaNetError(
                f"{setting('model.by')} gives {len(combinations):,} groups and the limit is "
                f"{MOST_STRATA:,}; name columns with few values"
            )
        return cls(columns, combinations.tolist())

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def numbers(self, table: pd.DataFrame, encoder: Encoder) -> np.ndarray:
        """Each row's stratum, counted from 1; or 0 if training had no such row."""
        indices = _indices(self.columns, _labels(table, self.names, encoder))
        seen, which = np.unique(indices, axis=0, return_inverse=True)
        known = {tuple(each): number for number, each in enumerate(self.combinations, 1)}
        return np.array([known.get(tuple(each), 0) for each in seen.tolist()], dtype=int)[which]

    def describe(self, number: int) -> str:
        indices = zip(self.columns, self.combinations[number - 1], strict=True)
        return " and ".join(f"{c.name}={c.categories[i] or '(missing)'}" for c, i in indices)

    def too_small(self, calibration: Calibration) -> str | None:
        """A message that names the groups with too few rows for a calibration of their own."""
        needed, pools = calibration.units_needed(calibration.level), calibration.pools
        if not (small := [at for at in range(1, len(pools)) if pools[at].units < needed]):
            return None
        named = "; ".join(map(self.describe, small[:20])) + ("; ..." if len(small) > 20 else "")
        return (
            f"{len(small):,} of {len(pools) - 1:,} groups of {setting('model.by')} have fewer "
            f"than {needed} calibration rows or units, so they borrow from all rows and have no "
            f"promise: {named}"
        )


def _labels(table: pd.DataFrame, names: Sequence[str], encoder: Encoder) -> list[pd.Series]:
    """Read as the model reads each column, so that ``yes`` and ``True`` are one group."""
    kinds = {column.name: column.kind for column in encoder.columns}
    found = {find_column(name, table): kinds.get(name, Category.kind) for name in names}
    reader = encoder.reader(table.columns)
    return [Category.parse(values, reader) for values in reader.parse(table, found).values()]


def _indices(columns: Sequence[Category], labels: Sequence[pd.Series]) -> np.ndarray:
    return np.column_stack([c.indices(values) for c, values in zip(columns, labels, strict=True)])


def fit_stratum_widening(errors: np.ndarray, strata: np.ndarray, n_strata: int) -> np.ndarray:
    """Each stratum's mean error against that of all rows, shrunk by five rows of the latter."""
    relative = errors / (errors.mean() + 1e-300)
    totals, counts = (np.bincount(strata, each, n_strata + 1) for each in (relative, None))
    widening: np.ndarray = (totals + 5) / (counts + 5)
    widening[0] = 1
    return widening
