"""What a sweep's interactive charts are drawn from."""

import json
import math
from pathlib import Path
from typing import Any

import pandas as pd

from canet.report.contests import assesses
from canet.report.names import NAMES

_MOST_EPOCHS = 40
_CURVES = ["epoch", "train/loss", "val/loss", "val/cp", "val/ac", "val/iw", "val/ece1"]


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """With null for NaN, as JSON needs."""
    records: list[dict[str, Any]] = json.loads(table.to_json(orient="records", double_precision=6))
    return records


def _history(job: Path) -> dict[str, list[float | None]]:
    if not (job / "history.csv").is_file():
        return {}
    history = pd.read_csv(job / "history.csv").filter(_CURVES)
    history = history[:: len(history) // _MOST_EPOCHS + 1]
    return {
        name: [float(f"{value:.4g}") if math.isfinite(value) else None for value in values.tolist()]
        for name, values in history.items()
    }


def chart_data(
    folder: Path,
    jobs: pd.DataFrame,
    varied: list[str],
    ensembles: pd.DataFrame,
    pairs: pd.DataFrame,
) -> dict[str, Any]:
    """``jobs`` also has the columns ``recommended`` and ``ensemble``."""
    figures = [name for name in NAMES if name in jobs]
    lines = _records(
        jobs[[*figures, "folder", "status", "recommended", "ensemble"]].assign(
            level=jobs["run.level"]
        )
    )
    for line, (_, job) in zip(lines, jobs.iterrows(), strict=True):
        line["settings"] = {key: job[key] for key in varied}
        line["history"] = _history(folder / job["folder"])
    # The explorer's two axes, and the figure that ranks the settings.
    leading = {"across": "iw_std", "up": "cp", "score": "interval_score"}
    if assesses(jobs.dropna(subset="run.model")):
        leading = {"across": "ece1", "up": "brier_skill", "score": "brier_skill"}
    return {
        "leading": leading,
        "jobs": lines,
        "keys": varied,
        "names": {name: NAMES[name] for name in figures},
        "ensembles": _records(ensembles.filter(figures)),
        "pairs": _records(pairs[["task", "setting", "difference", "high"]]),
    }
