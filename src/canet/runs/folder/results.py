"""The tables that runs and sweeps write."""

import re
from pathlib import Path

import pandas as pd

from canet.saving.files import replacing

PREDICTION_COLUMNS = ["y", "lower", "upper", "prediction", "coverage"]
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")


def write_summary_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gains a leading apostrophe."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
        return f"'{cell}" if risky else cell

    with replacing(path) as scratch:
        table.astype(object).map(inert).rename(columns=inert).to_csv(scratch, index=False)
