"""Which rows are summed into each total."""

from typing import Any

import numpy as np
import pandas as pd

from canet.data.tables.rules import find_column
from canet.errors import CaNetError


def total_keys(table: pd.DataFrame, by: Any, added: pd.Index) -> tuple[pd.DataFrame, np.ndarray]:
    """The cells in ``by`` that name each total, and the number of each row's total."""
    wanted: Any = [] if by is None else np.ravel(np.array(by, dtype=object))
    names = list(dict.fromkeys(find_column(str(name), table) for name in wanted))
    if taken := [name for name in names if name in added]:
        raise CaNetError(f"totals have a column {taken[0]!r} of their own; rename yours")
    keys, totals = table[names].reset_index(drop=True), np.zeros(len(table), dtype=int)
    if names:
        totals = keys.groupby(names, dropna=False, observed=True).ngroup().to_numpy(int)
    return keys.iloc[np.unique(totals, return_index=True)[1]].reset_index(drop=True), totals
