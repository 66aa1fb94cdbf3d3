"""Columns of true and false."""

from typing import Any

import pandas as pd

from canet.data.tables.conventions import Conventions, refuse_strays
from canet.data.tables.kinds.column import Quantity
from canet.saving.format import record

_TRUTH = {
    **dict.fromkeys(("true", "yes", "t", "y", "wahr", "vrai", "1", "1.0"), 1.0),
    **dict.fromkeys(("false", "no", "f", "n", "falsch", "faux", "0", "0.0"), 0.0),
}


@record("boolean")
class Boolean(Quantity):
    kind = "boolean"

    @staticmethod
    def has_type(cells: pd.Series) -> bool:
        return pd.api.types.is_bool_dtype(cells) and cells.dtype != "category"

    @staticmethod
    def detect(counts: pd.Series) -> bool:
        return counts.index.isin(list(_TRUTH)).all() and counts.index.map(_TRUTH).nunique() == 2

    @staticmethod
    def parse(cells: pd.Series, conventions: Conventions) -> pd.Series:
        if Boolean.has_type(cells):
            return cells
        text = conventions.text(cells).str.lower()
        values = text.map(_TRUTH).astype(float)
        refuse_strays(cells, text.notna() & values.isna(), "true or false")
        return values.astype("boolean")

    @staticmethod
    def spell(value: Any) -> str:
        return "true" if value else "false"
