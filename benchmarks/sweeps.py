"""CaNet's side of the benchmarks: ordinary sweeps, which skip the jobs that they have finished."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
SMALL = ("boston", "concrete", "energy", "wine", "yacht")
LARGE = ("kin8nm", "plant", "protein")


def sweep(
    folder: str, splits: int, fixed: dict[str, str], sets: Iterable[str] = ()
) -> pd.DataFrame:
    """Run the jobs in ``outputs/folder``, and return a row of figures for each."""
    sets, place = list(sets), Path("outputs", folder)
    swept = [f"data.split=range({splits})", *[f"data={','.join(sets)}"] * bool(sets)]
    command = [sys.executable, HERE.parent / "run.py", "-m", "hydra/launcher=joblib", *swept]
    command += [f"hydra.sweep.dir={place}", *(f"{key}={value}" for key, value in fixed.items())]
    paths = os.pathsep.join([str(HERE), *filter(None, [os.environ.get("PYTHONPATH")])])
    subprocess.run(command, check=True, stdout=sys.stderr, env=os.environ | {"PYTHONPATH": paths})
    rows = []
    for record in place.glob("*/job.json"):
        overrides = json.loads(record.read_bytes())["overrides"]
        data, split = overrides.get("data"), int(overrides["data.split"])
        own = {key: value for key, value in overrides.items() if key not in ("data", "data.split")}
        if own == fixed and split < splits and (data in sets or not sets):
            rows.append(_figures(record.parent))
    if len(rows) != splits * max(len(sets), 1):
        sys.exit(f"{place} holds {len(rows)} jobs with {fixed}; spell values as job.json does")
    return pd.DataFrame(rows)


def default_model(small_splits: int, large_splits: int, sets: Iterable[str]) -> pd.DataFrame:
    """These jobs are also those of ``experiment=table1``, and are shared with it."""
    return on_benchmarks(
        "table1", {"experiment": "table1", "model": "canet"}, small_splits, large_splits, sets
    )


def on_benchmarks(
    folder: str, fixed: dict[str, str], small_splits: int, large_splits: int, sets: Iterable[str]
) -> pd.DataFrame:
    parts = [
        sweep(folder, splits, fixed, chosen)
        for group, splits in ((SMALL, small_splits), (LARGE, large_splits))
        if (chosen := [name for name in sets if name in group])
    ]
    return pd.concat(parts, ignore_index=True)


def _figures(job: Path) -> dict[str, object]:
    run, metrics = (json.loads((job / name).read_bytes()) for name in ("run.json", "metrics.json"))
    about = {"data": run["data"], "split": run["split"], "seconds": run["fit_cpu_seconds"]}
    return about | metrics | {"score_std": metrics["interval_score"] / run["target_sd"]}
