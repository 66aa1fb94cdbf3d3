"""``data.drop``: a run blanks these columns before it scores, so no file can hold their cells."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.data.tables.names import match_column
from canet.data.tables.rules import ColumnRules
from canet.estimators.base import TableEstimator


def without_dropped(data: Dataset, model: TableEstimator[Any], named: Iterable[str]) -> Dataset:
    """The columns that the model needs keep their cells, as do those ``named`` by another key."""
    encoder, table = model.schema_.encoder, data.features
    dropped = [*encoder.rules.drop, *ColumnRules.parse(data.columns).drop]
    kept = [
        *named,
        *(column.name for column in encoder.columns),
        *model.unencoded_columns(),
        *encoder.rules.roles(encoder.names).values(),
    ]
    present = list(map(str, table))
    hidden = {match_column(name, present) for name in dropped}
    hidden -= {match_column(name, present) for name in kept}
    if not (names := [name for name in table if str(name) in hidden]):
        return data
    blanked = table.reset_index(drop=True)
    blanked[names] = np.nan  # A model of an array still finds its columns by their places.
    if not (exact := data.exact_coverage):
        return replace(data, features=blanked)

    def from_whole_rows(rows: pd.DataFrame, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        return exact(table.iloc[rows.index], lower, upper)

    return replace(data, features=blanked, exact_coverage=from_whole_rows)
