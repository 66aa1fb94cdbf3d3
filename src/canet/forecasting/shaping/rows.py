"""A table with one row for each outcome, as the parts of the shaping hand it on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from canet.data.tables.cells import CellReader
from canet.data.tables.kinds import KINDS, Number, Quantity
from canet.data.tables.names import find_column, match_column
from canet.data.tables.roles import forced_kind, moments
from canet.data.tables.rules import ColumnRules
from canet.forecasting.labels import plain_cell, series_numbers

Stored = dict[str, list[Any]]  # a few rows by column, as a saved model can hold them


@dataclass(frozen=True)
class LongRows:
    """The time and the target are parsed. An outcome is NaN where it is unknown."""

    table: pd.DataFrame
    time: str
    target: str
    reader: CellReader

    @classmethod
    def parse(cls, table: pd.DataFrame, time: str, target: str, reader: CellReader) -> Self:
        y = reader.numbers(table[target])
        dated = y.notna() | reader.text(table[time]).notna()
        table = table.assign(**{target: y})[dated]
        return cls(table.assign(**{time: _times(table[time], reader)}), time, target, reader)

    @property
    def rules(self) -> ColumnRules:
        return self.reader.rules

    @property
    def keys(self) -> list[str]:
        return [find_column(name, self.table) for name in self.rules.series]

    @property
    def others(self) -> list[str]:
        taken = {self.time, self.target, *self.keys}
        return [name for name in self.table if name not in taken]

    @property
    def times(self) -> pd.Series:
        return self.table[self.time]

    @property
    def y(self) -> np.ndarray:
        values: np.ndarray = self.table[self.target].to_numpy(float)
        return values

    def among(self, names: list[str | None] | list[str]) -> list[str]:
        """Those of the other columns that these names mean."""
        meant = {match_column(name, self.table) for name in names if name}
        return [name for name in self.others if name in meant]

    def series(self) -> np.ndarray:
        return series_numbers(self.table, self.keys, self.reader)

    def with_table(self, table: pd.DataFrame) -> Self:
        return replace(self, table=table)

    def holds_numbers(self, name: str) -> bool:
        if self.rules.names_a_number(name):
            return True
        labels = [*self.rules.categories, *self.rules.texts, *self.rules.dates, *self.rules.drop]
        return name not in self.among(labels) and self.reader.kind(self.table[name]) == Number.kind

    def with_numbers(self, names: list[str]) -> Self:
        """Those of these columns that hold numbers are parsed, so that files can be mixed."""
        numbers = {n: self.reader.numbers(self.table[n]) for n in names if self.holds_numbers(n)}
        return self.with_table(self.table.assign(**numbers))

    def stored(self, table: pd.DataFrame) -> Stored:
        """Some of its rows for the saved model, which holds no cell of a dropped column."""
        kept = table.drop(columns=self.among(self.rules.drop))
        return {str(name): list(map(plain_cell, cells.tolist())) for name, cells in kept.items()}

    def after(self, earlier: pd.DataFrame) -> Self:
        """With these rows in front, in the columns that it has."""
        if not len(earlier):
            return self
        known = earlier[[name for name in self.table if name in earlier]]
        parts = [known.dropna(axis=1, how="all"), self.table] if len(self.table) else [known]
        return self.with_table(
            pd.concat(parts, ignore_index=True).reindex(columns=self.table.keys())
        )


def _times(cells: pd.Series, reader: CellReader) -> pd.Series:
    """Each spelling is read once."""
    name, rules = str(cells.name), reader.rules
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)[0], cells.drop_duplicates()
    kind = forced_kind(name, rules) or reader.kind(distinct)
    values = reader.parse(distinct.to_frame(), {name: kind})[name]
    if not issubclass(KINDS[kind], Quantity) or kind == "boolean" or values.isna().any():
        moments(cells, rules)  # It words the refusal.
    return values.iloc[codes].set_axis(cells.index)
