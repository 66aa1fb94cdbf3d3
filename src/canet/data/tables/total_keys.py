"""Which rows are summed into each total."""

from typing import Any

import numpy as np
import pandas as pd

from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Category
from canet.data.tables.kinds.category import factorize
from canet.data.tables.names import find_column, match_column
from canet.errors import CaNetError


def total_keys(
    table: pd.DataFrame, by: Any, added: pd.Index, encoder: Encoder
) -> tuple[pd.DataFrame, np.ndarray]:
    """The cells in ``by`` that name each total, and the number of each row's total."""
    wanted: Any = [] if by is None else np.ravel(np.array(by, dtype=object))
    names = list(dict.fromkeys(find_column(str(name), table) for name in wanted))
    if taken := [name for name in names if name in added]:
        raise CaNetError(f"totals have a column {taken[0]!r} of their own; rename yours")
    keys, totals = table[names].reset_index(drop=True), np.zeros(len(table), dtype=int)
    if names:
        keys = keys.assign(**{name: _one_spelling(keys[name], encoder) for name in names})
        totals = keys.groupby(names, dropna=False, observed=True).ngroup().to_numpy(int)
    return keys.iloc[np.unique(totals, return_index=True)[1]].reset_index(drop=True), totals


def _one_spelling(cells: pd.Series, encoder: Encoder) -> pd.Series:
    """Cells that the model reads as one value are all written as the first of them."""
    if cells.dtype.kind not in "OU" or isinstance(cells.dtype, pd.PeriodDtype):
        return cells
    name, columns = str(cells.name), {column.name: column for column in encoder.columns}
    column = columns.get(match_column(name, columns) or "")
    kind = column.kind if column else Category.kind
    values = encoder.reader([name]).parse(cells.to_frame(name), {name: kind})[name]
    codes = factorize(values)[0] if kind == Category.kind else pd.factorize(values)[0]
    if isinstance(column, Category):  # It also knows 020 for 20.
        known = column.indices(values)
        codes = np.where(known < 0, -1 - codes, known)
    _, first, which = np.unique(codes, return_index=True, return_inverse=True)
    return cells.iloc[first[which]].set_axis(cells.index)
