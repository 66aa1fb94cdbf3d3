"""Rows that occur more than once. A model that has seen one copy knows the other's outcome."""

import numpy as np
import pandas as pd

from canet.data.tables.cells import CellReader
from canet.data.tables.kinds import KINDS, Category, Number
from canet.data.tables.rules import ColumnRules
from canet.data.tables.strings import TEXT


def find_copies(features: pd.DataFrame, y: np.ndarray) -> np.ndarray | None:
    """A number for each row that it shares with its copies alone, or None if none has a copy.

    Where the features take few values and so does the outcome, rows are equal by chance, and new
    rows will be equal to them too. Those are no copies.
    """
    inputs = pd.factorize(pd.util.hash_pandas_object(features, index=False))[0]
    outcomes = pd.factorize(y)[0]
    alike = np.bincount(inputs)[inputs] - 1
    by_chance = alike * np.bincount(outcomes)[outcomes] >= len(y)
    keys = np.where(by_chance, -1 - np.arange(len(y)), inputs * len(y) + outcomes)
    numbers: np.ndarray = pd.factorize(keys)[0]
    return numbers if numbers.max() + 1 < len(y) else None


def telling_columns(table: pd.DataFrame, rules: ColumnRules) -> pd.DataFrame:
    """The table without identifiers and dropped columns, in which even copies may differ."""
    reader, forced = CellReader(rules), rules.forced_kinds(table.columns)
    weight = rules.roles(table.columns).get("weight")

    def tells(name: str, leads: bool) -> bool:
        if name == weight:
            return False
        if name in forced:
            return forced[name] != "dropped"
        kind, cells = KINDS[reader.kind(table[name])], table[name]
        cells = reader.numbers(cells) if Number.has_type(cells) else cells
        readable = kind is Category or kind.has_type(cells)
        return not (readable and kind.is_identifier(cells, leads))

    table = table.astype({name: TEXT for name in table if table[name].dtype == object})
    kept = [name for position, name in enumerate(table) if tells(name, position == 0)]
    return table[kept] if kept else table
