"""Which series a row is of, and the cells that never vary within that series."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from canet.data.tables.cells import CellReader
from canet.data.tables.kinds import Category
from canet.data.tables.kinds.category import factorize
from canet.data.tables.names import find_column, match_column


class Labels(NamedTuple):
    columns: list[str]  # those that name a series, and then those that never vary within one
    n_keys: int  # how many of them name it
    cells: list[list[Any]]  # of each known series

    def numbers(self, table: pd.DataFrame, reader: CellReader) -> np.ndarray:
        """Each row's series. New ones follow the known ones, in the order of their first rows."""
        known = len(self.cells)
        series = np.zeros(known + len(table), int)
        for place, key in enumerate(self.columns[: self.n_keys]):
            name = find_column(key, table)
            cells = pd.Series([own[place] for own in self.cells], dtype=object, name=name)
            (old, old_labels), (new, labels) = (
                factorize(Category.parse(each, reader)) for each in (cells, table[name])
            )
            merged = pd.factorize(np.array([*old_labels, *labels], dtype=object))[0]
            codes = merged[np.append(old, new + len(old_labels))]
            series = pd.factorize(series * len(merged) + codes)[0]
        return series[known:]

    def of_new(self, table: pd.DataFrame, series: np.ndarray) -> list[list[Any]]:
        """The cells of each new one among the rows' ``series``."""
        numbers, first = np.unique(series, return_index=True)
        rows = table.iloc[first[numbers >= len(self.cells)]]
        found = [match_column(name, table) for name in self.columns]
        cells = [rows[name].tolist() if name else [None] * len(rows) for name in found]
        return [[plain_cell(each[at]) for each in cells] for at in range(len(rows))]

    def completed(self, table: pd.DataFrame, reader: CellReader) -> pd.DataFrame:
        """With each series' own value where a column that never varies is absent or blank."""
        found = {name: match_column(name, table) for name in self.columns[self.n_keys :]}
        lacking = [name for name, given in found.items() if not given or table[given].hasnans]
        if not lacking:
            return table
        known = pd.DataFrame(self.cells, columns=self.columns, dtype=object)
        known, table = known.reindex(self.numbers(table, reader)), table.copy()
        for name in lacking:
            cells, given = known[name].set_axis(table.index), found[name]
            if given:
                cells = table[given].astype(object).where(table[given].notna(), cells.to_numpy())
            table[given or name] = cells.infer_objects()
        return table


def series_numbers(table: pd.DataFrame, keys: list[str], reader: CellReader) -> np.ndarray:
    """Each row's series, where none is known yet."""
    return Labels(keys, len(keys), []).numbers(table, reader)


def plain_cell(cell: Any) -> Any:
    """As JSON can hold it."""
    return None if pd.isna(cell) else cell if isinstance(cell, str | int | float) else str(cell)
