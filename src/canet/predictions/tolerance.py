"""Bounds that the user chooses: a distance from each row's prediction."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from canet.data.tables.cells import CellReader
from canet.data.tables.inputs import plain_number
from canet.data.tables.names import find_column
from canet.data.tables.rules import ColumnRules
from canet.errors import CaNetError, require_number
from canet.predictions.distribution import Distribution
from canet.predictions.intervals import Intervals

_WRITTEN = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(%?)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Tolerance:
    size: float | np.ndarray  # for all rows, or for each
    relative: bool = False  # whether it is a share of the prediction

    @classmethod
    def fixed(cls, within: Any) -> Self | None:
        """For a number or a share. None if ``within`` gives each row its own distance."""
        if isinstance(within, str):
            if not (written := _WRITTEN.fullmatch(within)):
                return None
            require_number("within", float(written[1]), 0)
            return cls(float(written[1]) / (100 if written[2] else 1), bool(written[2]))
        if np.ndim(within):
            return None
        require_number("within", within, 0)
        return cls(float(within))

    @classmethod
    def read(cls, within: Any, table: pd.DataFrame, rules: ColumnRules) -> Self:
        """Also from a column's name, or a distance for each row. A blank stays NaN."""
        if not (isinstance(within, str) and within in table) and (fixed := cls.fixed(within)):
            return fixed
        if isinstance(within, str):
            cells = table[find_column(within, table, "X")]
        else:
            cells = pd.Series(np.ravel(within), name="within").infer_objects()
        if len(cells) != len(table):
            raise CaNetError(f"X has {len(table):,} rows but within has {len(cells):,}")
        sizes = CellReader(rules).numbers(cells).to_numpy(float)
        if (sizes < 0).any():
            raise CaNetError(f"within must hold distances of at least 0, not {np.nanmin(sizes):g}")
        return cls(sizes)

    @property
    def by_row(self) -> bool:
        return isinstance(self.size, np.ndarray)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, size=self.size[rows]) if isinstance(self.size, np.ndarray) else self

    def bounds(self, prediction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reach = self.size * (np.abs(prediction) if self.relative else 1)
        return prediction - reach, prediction + reach

    def intervals(self, distribution: Distribution) -> Intervals:
        prediction = distribution.prediction()
        lower, upper = self.bounds(prediction)
        return Intervals(lower, upper, prediction, distribution.between(lower, upper))

    def __str__(self) -> str:
        size = float(np.mean(self.size)) * (100 if self.relative else 1)
        return plain_number(float(f"{size:.10g}")) + ("%" if self.relative else "")
