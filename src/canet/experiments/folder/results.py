"""The tables that runs and sweeps write."""

import re
from pathlib import Path

import pandas as pd

from canet.saving.files import replacing

PREDICTION_COLUMNS = ["y", "lower", "upper", "prediction", "coverage"]
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")


def as_inert(table: pd.DataFrame) -> pd.DataFrame:
    """Text that a spreadsheet would run as a formula gains a leading apostrophe."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
        return f"'{cell}" if risky else cell

    cells = table.astype(object)
    for place, kind in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            cells.isetitem(place, cells.iloc[:, place].map(inert))
    return cells.rename(columns=inert)


def write_summary_csv(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        as_inert(table).to_csv(scratch, index=False)
