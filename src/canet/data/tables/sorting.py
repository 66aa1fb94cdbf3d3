"""Numbers that were given to the rows after the table was sorted by its target."""

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from canet.data.tables.cells import CellReader
from canet.data.tables.kinds import Number
from canet.data.tables.rules import ColumnRules
from canet.data.tables.timelike import tells_time
from canet.errors import CaNetError, setting

_FEWEST_ROWS = 30
_GLANCE = 200  # rows, which clear almost every column
_ASTRAY = 0.02  # of the steps, for rows that were added or corrected later
# The median change in the logarithm of the slope. Between sorted draws it is above 1.
_SMOOTH = 0.4


def refuse_numbering(table: pd.DataFrame, y: np.ndarray, rules: ColumnRules) -> None:
    """Such a column tells every outcome in this table, test rows too, and none of a new row."""
    if rules.time or len(y) < _FEWEST_ROWS:  # Running totals rise together in time.
        return
    settled = {*rules.forced_kinds(table.columns), *rules.roles(table.columns).values()}
    reader, few = CellReader(rules), slice(None, None, len(y) // _GLANCE + 1)
    for place, name in enumerate(table):
        if name in settled or not _are_whole(table[name].iloc[few]):
            continue
        values = reader.numbers(table[name])
        # A measurement repeats, and an identifier is left out anyway.
        if values.nunique() < 0.8 * values.count() or Number.is_identifier(values, place == 0):
            continue
        timely = tells_time(name, Number.kind, values.min(), values.max())
        if not timely and _only_ranks(values.to_numpy(), y):
            raise CaNetError(
                f"column {name!r} follows the order of the target exactly, as the row numbers of a "
                f"sorted table do; set {setting('data.drop', [name])}, or "
                f"{setting('data.numbers', [name])} if it is a real feature"
            )


def _are_whole(cells: pd.Series) -> bool:
    numbers = pd.Series()
    if Number.has_type(cells) or is_string_dtype(cells.dtype):
        numbers = pd.to_numeric(cells.dropna(), errors="coerce")  # A word fails the test below.
    values = numbers.to_numpy(float)
    return len(values) >= _FEWEST_ROWS and bool((values == values.round()).all())


def _only_ranks(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether ``y`` only rises or only falls with ``x``, but by no smooth law."""
    x, first = np.unique(x, return_index=True)
    slopes = (np.diff(y[first]) / np.diff(x))[~np.isnan(x[1:])]
    rises, falls = (slopes > 0).sum(), (slopes < 0).sum()
    if not rises + falls or min(rises, falls) > _ASTRAY * (rises + falls):
        return False
    if np.mean(slopes == 0) > 0.1:
        return True
    return bool(np.median(np.abs(np.diff(np.log(np.abs(slopes[slopes != 0]))))) > _SMOOTH)
