"""What a step that makes series of a table is given, and gives back."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from canet.data.tables.cells import CellReader
from canet.data.tables.rules import ColumnRules


class Shaped(NamedTuple):
    """A table that has been brought to one row for each series and period."""

    table: pd.DataFrame
    target: str
    rules: ColumnRules
    shaping: Any  # what does the same to later rows


Target = str | list[str] | None
Shape = Callable[[pd.DataFrame, Target, CellReader], Shaped | None]
