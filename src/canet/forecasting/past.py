"""The columns of ``data.past`` as numbers. One of labels gives a number for each common label."""

import numpy as np
import pandas as pd

from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Boolean, Category
from canet.data.tables.names import find_column, match_column

_MOST_LABELS = 6


def past_labels(table: pd.DataFrame, encoder: Encoder) -> dict[str, Category | Boolean]:
    """Those of the columns that hold no numbers."""
    reader, forced = encoder.reader(table.columns), encoder.rules.forced_kinds(table.columns)
    found: dict[str, Category | Boolean] = {}
    for name in (find_column(name, table) for name in encoder.rules.past):
        kind = forced.get(name) or reader.kind(table[name])
        for column in (Category, Boolean):
            if kind == column.kind:
                found[name] = column.learn(reader.parse(table, {name: kind})[name], {})
    return found


def past_values(
    table: pd.DataFrame, encoder: Encoder, names: list[str], labels: dict[str, Category | Boolean]
) -> list[np.ndarray]:
    """NaN stands for a column that the table lacks."""
    reader, found = encoder.reader(table.columns), []
    for name in names:
        column, given = labels.get(name), match_column(name, table)
        count = min(column.indicators, _MOST_LABELS) if isinstance(column, Category) else 1
        if not given:
            found += [np.full(len(table), np.nan)] * count
        elif isinstance(column, Category):
            at = column.indices(reader.parse(table, {given: column.kind})[given])
            found += [(at == label).astype(float) for label in range(count)]
        else:
            values = reader.parse(table, {given: column.kind if column else "number"})[given]
            found.append(values.to_numpy(float, na_value=np.nan))
    return found
