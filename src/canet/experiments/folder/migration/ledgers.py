"""What a run or a sweep of version 0.1.0 made. That version kept no ledger."""

from contextlib import suppress
from pathlib import Path

from canet.saving.files import read_json

_ANY_JOB = [".hydra", "traceback.txt"]
_PREDICTION = ["metrics.json", "intervals.csv"]
_FIT = [
    *("model", "report.html", "run.json", "run.log", "metrics.json", "predictions.csv"),
    *("validation.csv", "groups.csv", "history.csv", "stage_history.csv", "tuning.csv"),
    *("band.csv", "points.csv"),
]
_SWEEP = ["summary.csv", "ensembles.csv", "ensembles", "report.html"]
_NOT_OURS = (OSError, ValueError, KeyError, TypeError, AttributeError)


def made_by_run(folder: Path) -> list[str]:
    with suppress(*_NOT_OURS):
        record = read_json(folder / "job.json")
        results = _PREDICTION if record["overrides"].get("task") == "predict" else _FIT
        return _ANY_JOB + results if record["status"] == "done" else _ANY_JOB
    return []


def made_by_sweep(folder: Path) -> list[str]:
    with suppress(*_NOT_OURS), (folder / "summary.csv").open(encoding="utf-8") as summary:
        if summary.readline().endswith(",status,reason,folder\n"):
            jobs = map(read_json, folder.glob("*/job.json"))
            experiments = {job.get("overrides", {}).get("experiment") for job in jobs} - {None}
            return _SWEEP + [f"{name}.{kind}" for name in experiments for kind in ("csv", "png")]
    return []
