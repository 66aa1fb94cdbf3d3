"""The reasons that a job with ``report=false`` leaves to ``task=report``.

The job keeps the cells of the rows that its page will list. So its table need not stay in place,
and no code that its config names has to run.
"""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.errors import CaNetError, CaNetWarning
from canet.estimators.loading import load
from canet.experiments.folder.ownership import LISTED_ROWS, Ledger
from canet.experiments.folder.results import PREDICTION_COLUMNS, write_summary_csv
from canet.experiments.scoring.row_details import row_details
from canet.experiments.scoring.run import Contents
from canet.report.saved import read_table
from canet.saving.files import read_json, write_json


def keep_rows(data: Dataset, listed: pd.Index, folder: Path) -> None:
    """``listed`` holds the positions in ``data`` of the rows of ``row_details.csv``."""
    import pyarrow

    # A user's own Dataset may hold cells that Parquet cannot, and they are not worth a fit.
    with suppress(pyarrow.ArrowException, ValueError):
        cells = data.features.iloc[listed].astype(data.text_types())
        (folder / LISTED_ROWS).write_bytes(cells.to_parquet(index=False))


def add_reasons(folder: Path, allow: list[str]) -> None:
    """Where they cannot be worked out, ``run.json`` gains the cause, for the page to give."""
    run = read_json(folder / "run.json")
    if not run.get("row_details", {}).get("deferred"):
        return
    try:
        found = _explained(folder, run, allow)
    except CaNetError as error:
        found = Contents({"row_details": run["row_details"] | {"deferred": str(error)}})
    ledger = Ledger(folder, "run")
    with ledger.staged() as scratch:
        for name, table in found.tables.items():
            write_summary_csv(table, scratch / f"{name}.csv")
        write_json(scratch / "run.json", run | found.facts)
    if found.tables:
        ledger.remove(LISTED_ROWS)


def _explained(folder: Path, run: dict[str, Any], allow: list[str]) -> Contents:
    if why := run["row_details"].get("lost"):
        raise CaNetError(why)
    if "unsaved" in run:
        raise CaNetError("the model could not be saved")
    try:
        features = pd.read_parquet(folder / LISTED_ROWS)
        listed = read_table(folder / "row_details.csv")
        test = listed.iloc[:, 1:6].set_axis(PREDICTION_COLUMNS, axis=1).astype(float)
    except (OSError, ValueError) as error:
        raise CaNetError(f"{LISTED_ROWS} or row_details.csv is missing or damaged") from error
    model, level = load(run.get("tested_model", folder / "model"), allow), run["level"]
    with warnings.catch_warnings(action="ignore", category=CaNetWarning):  # The job gave them.
        again = model.predict_interval(features, level)[["lower", "upper"]]
    close = {"rtol": 0, "atol": 1e-4 * run["target_sd"]}
    if len(again) != len(test) or not np.allclose(again, test[["lower", "upper"]], **close):
        raise CaNetError("the saved model no longer gives these rows' intervals")
    rows = np.arange(len(test))
    data = Dataset(run["data"], features, test["y"].set_axis(listed.iloc[:, 0]), rows[:0], rows)
    return row_details(model, data, test, level, explains=True)
