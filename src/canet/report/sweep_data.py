"""What a sweep's interactive charts are drawn from."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from canet.report.commands import shell, typed
from canet.report.names import NAMES

# A sweep may mix tables, so its scores are in standard deviations unless their name says not.
FIGURE_NAMES = NAMES | {
    "interval_score_std": "Interval score, in sd",
    "interval_score": "Interval score, in the target's units",
    "val_interval_score": "Validation interval score, in the target's units",
    "iw": "Mean width, in the target's units",
}
_MOST_EPOCHS, _MOST_LOGS, _LOG_LENGTH = 40, 100, 4_000


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """With null for NaN, as JSON needs."""
    lines: list[dict[str, Any]] = json.loads(table.to_json(orient="records", double_precision=8))
    return lines


def _epochs(job: Path) -> pd.DataFrame:
    path = job / "history.csv"
    return pd.read_csv(path) if path.is_file() else pd.DataFrame()


def _rounded(values: pd.Series) -> list[float | None]:
    return [float(f"{value:.4g}") if math.isfinite(value) else None for value in values.tolist()]


def _curves(job: Path) -> dict[str, list[float | None]]:
    epochs = _epochs(job)
    some = epochs[:: len(epochs) // _MOST_EPOCHS + 1]
    return {name: _rounded(values) for name, values in some.items()}


def ece_by_epoch(job: Path, keys: Iterable[str]) -> list[float | None]:
    """On validation rows. It is empty unless a lambda is among the sweep's ``keys``."""
    if not any(key.startswith("model.lambda") for key in keys):
        return []
    epochs = _epochs(job)
    return _rounded(epochs["val/ece1"]) if "val/ece1" in epochs else []


def redraw_command(folder: Path) -> str:
    """With ``{}`` where a job's folder may follow the sweep's."""
    return shell(["task=report", f"load={typed(folder.as_posix() + '{}')}"])


def job_lines(folder: Path, jobs: pd.DataFrame, varied: list[str]) -> list[dict[str, Any]]:
    facts = ("level", "task", "setting", "split", "best", "missed", "ensemble_number")
    figures = [name for name in FIGURE_NAMES if name in jobs]
    table = jobs[[*figures, "folder", "status", "reason"]]
    lines = records(table.assign(**{name: jobs[f"run.{name}"] for name in facts}))
    logged = set(jobs.loc[jobs["status"] == "failed", "folder"][:_MOST_LOGS])
    for line, job in zip(lines, jobs.to_dict("records"), strict=True):
        own = folder / job["folder"]
        line["settings"] = {key: job[key] for key in varied}
        line["assessor"] = job["run.model"] == "assessor"
        line["page"] = (own / "report.html").is_file()
        line["curves"] = _curves(own)
        line["ece"] = ece_by_epoch(own, varied)
        if (own / "levels.csv").is_file():
            line["levels"] = records(pd.read_csv(own / "levels.csv")[["level", "cp"]])
        if job["folder"] in logged and (own / "traceback.txt").is_file():
            line["log"] = (own / "traceback.txt").read_text("utf-8")[-_LOG_LENGTH:]
    return [{name: value for name, value in line.items() if value is not None} for line in lines]
