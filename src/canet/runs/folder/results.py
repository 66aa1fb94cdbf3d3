"""Writing a run's results into its folder, all or nothing."""

import re
from contextlib import AbstractContextManager
from pathlib import Path

import pandas as pd

from canet.runs.folder.ownership import Ledger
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


def staged(folder: Path) -> AbstractContextManager[Path]:
    """A scratch folder whose files become the run's own if the block finishes."""
    return Ledger(folder, "run").staged()
