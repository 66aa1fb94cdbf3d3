"""The tables that runs and sweeps write."""

from pathlib import Path

import pandas as pd

from canet.data.tables.formulas import as_inert
from canet.saving.files import replacing

PREDICTION_COLUMNS = ["y", "lower", "upper", "prediction", "coverage"]


def write_summary_csv(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        as_inert(table).to_csv(scratch, index=False)
