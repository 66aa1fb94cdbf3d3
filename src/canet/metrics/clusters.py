"""Error bars for rows that come in units or moments, and so tell less than their number says."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

# The optional columns of scored rows. Copies of one row share a number under "original".
CLUSTER_COLUMNS = {"unit": "units", "moment": "times", "original": "distinct rows"}
# Below these counts, the spread between clusters cannot be estimated.
LEAST_UNITS, LEAST_MOMENTS = 10, 5


def row_weights(rows: pd.DataFrame) -> np.ndarray | None:
    return rows["weight"].to_numpy(float) if "weight" in rows else None


def counted_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Without those whose weight is zero."""
    return rows[rows["weight"] > 0] if "weight" in rows else rows


@dataclass(frozen=True)
class Clusters:
    index: np.ndarray  # each row's cluster, from 0: moments in time, others as they first appear
    counted: str
    weight: np.ndarray | None = None

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        weight = row_weights(rows)
        for column, counted in CLUSTER_COLUMNS.items():
            if column in rows:
                return cls(pd.factorize(rows[column], sort=column == "moment")[0], counted, weight)
        return cls(np.arange(len(rows)), "rows", weight)

    def take(self, rows: np.ndarray) -> Self:
        weight = None if self.weight is None else self.weight[rows]
        return type(self)(pd.factorize(self.index[rows], sort=True)[0], self.counted, weight)

    def __len__(self) -> int:
        return int(self.index.max(initial=-1)) + 1

    @property
    def in_time(self) -> bool:
        return self.counted == CLUSTER_COLUMNS["moment"]

    @property
    def too_few(self) -> bool:
        least = LEAST_MOMENTS if self.in_time else LEAST_UNITS
        return self.counted != "rows" and len(self) < least

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weight))

    def means(self, values: np.ndarray) -> np.ndarray:
        means: np.ndarray = np.bincount(self.index, values) / np.bincount(self.index)
        return means

    def effective_rows(self, values: np.ndarray, tail: float = 0.025) -> float:
        """How many independent rows would fix the mean of ``values`` as well as these do.

        The count is lowered by Student's t at ``tail``, as the spread is itself an estimate.
        """
        weight = np.ones(len(values)) if self.weight is None else self.weight / self.weight.mean()
        # The count if all rows of a cluster were copies of one (Kish's, for weighted rows).
        fewest = len(values) ** 2 / float(np.sum(np.bincount(self.index, weight) ** 2.0))
        if self.counted == "rows" or self.too_few or values.min() == values.max():
            return fewest
        deviations = values - self.mean(values)
        totals = np.bincount(self.index, weight * deviations)
        freedom = len(self) - 1
        if self.in_time:
            # Runs in time show in the slowest waves: the equal-weighted cosine estimate.
            freedom = max(math.ceil(0.4 * len(self) ** (2 / 3)), LEAST_MOMENTS - 1)
        from scipy.fft import dct

        waves = dct(totals, norm="ortho")[1 : freedom + 1]
        inflation = max(len(self) * np.mean(waves**2) / (weight @ deviations**2), 1)
        rows = len(values) / inflation * (ndtri(tail) / stdtrit(freedom, tail)) ** 2
        return float(max(rows, 1 if self.in_time else fewest))
