"""From cells as people write them to numbers, dates, times and categories."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa

from canet.data.tables.conventions import Conventions, Notation
from canet.data.tables.kinds import KINDS, Date, Number, Quantity
from canet.data.tables.stray_times import refuse_stray_times

_SAMPLE = 5_000


class CellReader(Conventions):
    """Reads one table's columns, in as many chunks as it comes in."""

    def kind(self, cells: pd.Series) -> str:
        """What most of a column's cells are. Reading it as that refuses the other cells."""
        cells = _with_pandas_type(cells).infer_objects()
        if self.is_time(cells) and Date.tells_periods(cells, self):
            return Date.kind
        if Date.are_serials(cells, self):
            return Date.kind
        if typed := [kind for kind, column in KINDS.items() if column.has_type(cells)]:
            return typed[0]
        text = self.number_text(_sample(cells)).dropna()
        if text.empty:
            text = _sample(self.number_text(cells).dropna())
        counts = text.str.lower().value_counts()
        if counts.empty:
            return Number.kind
        return next(kind for kind, column in KINDS.items() if column.detect(counts))

    def parse(self, table: pd.DataFrame, kinds: Mapping[str, str]) -> dict[str, pd.Series]:
        columns = {name: _with_pandas_type(table[name]) for name in kinds}
        for name, cells in columns.items():
            if not KINDS[kinds[name]].has_type(cells):
                KINDS[kinds[name]].observe(_sample(cells), self)
        parsed = {name: KINDS[kinds[name]].parse(cells, self) for name, cells in columns.items()}
        for name, cells in columns.items():
            kind = KINDS[kinds[name]]
            if self.rules.horizon and self.is_time(cells) and issubclass(kind, Quantity):
                refuse_stray_times(cells, kind.numbers(parsed[name])[0])
        return parsed

    def convert(self, table: pd.DataFrame, kinds: Mapping[str, str]) -> pd.DataFrame:
        """The columns named in ``kinds``, with types that say what they are."""
        columns = {name: v.reset_index(drop=True) for name, v in self.parse(table, kinds).items()}
        return pd.DataFrame(columns, pd.RangeIndex(len(table)), copy=False).set_axis(table.index)

    def numbers(self, cells: pd.Series) -> pd.Series:
        cells = _with_pandas_type(cells)
        Number.observe(_sample(cells), self)
        return Number.parse(cells, self)

    def notation(self, name: str) -> Notation:
        """What to assume of this column in a later table that does not show its conventions."""
        settled = {key: self.settle(pd.Series(name=name), key) for key in ("decimal", "dayfirst")}
        known = {aspect: value for aspect, value in settled.items() if value is not None}
        return known | self.shown.get(name, {})


def _sample(cells: pd.Series) -> pd.Series:
    return cells.iloc[:: len(cells) // _SAMPLE + 1] if len(cells) > _SAMPLE else cells


def _with_pandas_type(cells: pd.Series) -> pd.Series:
    if not isinstance(cells.dtype, pd.ArrowDtype):
        return cells
    values = pa.array(cells).to_pandas(date_as_object=False, integer_object_nulls=True)
    return values.set_axis(cells.index).rename(cells.name)
