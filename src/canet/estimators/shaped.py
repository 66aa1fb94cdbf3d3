"""The arguments of ``fit`` and ``update``, as one row for each series and period."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from canet.data.items.item import has_items, is_loader
from canet.data.tables.cells import CellReader
from canet.data.tables.inputs import as_numbers, as_table
from canet.data.tables.names import find_column
from canet.data.tables.rules import ColumnRules
from canet.data.tables.shaped import Shaped, Target
from canet.errors import CaNetError, setting
from canet.forecasting.shaping.step import Shaping, shape
from canet.forecasting.shaping.wide import free_name


class Arguments(NamedTuple):
    X: Any
    y: Any
    rules: ColumnRules | None = None  # if they differ from the user's
    shaping: Shaping | None = None


def as_series(X: Any, y: Any, sample_weight: Any, columns: dict[str, Any] | None) -> Arguments:
    rules = ColumnRules.parse(columns)
    if not rules.horizon or is_loader(X) or has_items(X):
        return Arguments(X, y)
    table, target = _joined(X, y, rules)
    if y is None and rules.target:
        target = rules.target if len(rules.target) > 1 else find_column(rules.target[0], table)
    if shaped := shape(table, target, CellReader(rules)):
        return _apart(shaped, sample_weight)
    rules.roles(table)
    if y is None and isinstance(target, str):
        return Arguments(table.drop(columns=target), table[target], replace(rules, target=[]))
    return Arguments(X, y)


def as_later_series(X: Any, y: Any, sample_weight: Any, shaping: Shaping | None) -> Arguments:
    if not shaping:
        return Arguments(X, y)
    table, target = _joined(X, y, shaping.rules)
    one = target if isinstance(target, str) else None
    return _apart(shaping.later(table, one, ColumnRules()), sample_weight)


def _joined(X: Any, y: Any, rules: ColumnRules) -> tuple[pd.DataFrame, Target]:
    """With the outcomes as columns, and their names."""
    table = as_table(X)
    if y is None:
        return table, None
    if len(np.shape(y)) < 2 or np.shape(y)[1] == 1:
        name = free_name("y" if getattr(y, "name", None) is None else str(y.name), table)
        return table.assign(**{name: as_numbers(y, "y", len(table), rules)}), name
    outcomes = as_table(y)
    if len(outcomes) != len(table):
        raise CaNetError(f"X has {len(table):,} rows but y has {len(outcomes):,}")
    if both := [name for name in outcomes if name in table]:
        raise CaNetError(f"{both[0]!r} is a column of both X and y; take it out of X")
    return pd.concat([table, outcomes.set_axis(table.index)], axis=1), list(outcomes)


def _apart(shaped: Shaped, sample_weight: Any) -> Arguments:
    if sample_weight is not None:
        raise CaNetError(
            "these rows are rearranged into series, which sample_weight cannot follow; put the "
            f"weights in a column, and name it in {setting('data.weight')}"
        )
    table, target, rules, shaping = shaped
    return Arguments(table.drop(columns=target), table[target], rules, shaping)
