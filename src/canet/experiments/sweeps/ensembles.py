"""Jobs that differ only in their seed, averaged by (3.6) and scored as one."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from canet.data.sets import simulated, synthetic
from canet.data.sets.dataset import Dataset
from canet.data.tables.strings import read_csv
from canet.estimators.loading import load_to_save
from canet.metrics.calibration import Binning
from canet.metrics.intervals import METRICS, score
from canet.saving.files import read_json
from canet.saving.format import ARRAYS, MANIFEST

VALIDATION_FIGURES = ("cp", "iw_std", "ece1", "interval_score")


def ensemble_rows(folder: Path, into: Path, done: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The finished jobs are read from ``folder``, and merged models are saved under ``into``."""
    shared = [key for key in keys if key != "seed"]
    made_with = [key for key in ("code", "data_digest") if key in keys]
    rows = []
    for (identity, *versions), group in done.groupby(["run.ensemble", *made_with], sort=False):
        if len(group) > 1:
            members = [folder / name for name in group["folder"]]
            run = read_json(members[0] / "run.json")
            files = [job / "model" / file for job in members for file in (MANIFEST, ARRAYS)]
            intact = all(file.exists() for file in files)
            mergeable = intact and run["model"] == "canet_paper"
            name = "-".join([identity[:8], *filter(None, versions)]).replace("#", "")
            if saved := f"ensembles/{name}" if mergeable else "":
                _save_merged(members, into / saved)
            seeds = " ".join(group["seed"]) if "seed" in group else ""
            validation = _score(members, run, "validation.csv")
            about = {
                "seeds": seeds,
                "jobs": len(group),
                "folder": saved,
                "members": list(group["folder"]),
            }
            about |= _score(members, run, "predictions.csv")
            about |= {f"val_{name}": validation.get(name) for name in VALIDATION_FIGURES}
            rows.append(group.iloc[0][shared].to_dict() | about)
    figures = list(METRICS)
    if any("coverage_mae" in row for row in rows):
        figures.append("coverage_mae")
    figures += [f"val_{name}" for name in VALIDATION_FIGURES]
    return pd.DataFrame(rows, columns=[*shared, "seeds", "jobs", *figures, "folder", "members"])


def _score(members: list[Path], run: dict[str, Any], file: str) -> dict[str, float | None]:
    """On the rows that every member has."""
    if not all((job / file).exists() for job in members):
        return {}
    each = [read_csv(job / file, index_col="row") for job in members]
    averaged = ["lower", "upper", "prediction", "coverage"]
    means = sum(own[averaged] for own in each) / len(each)
    rows = each[0].drop(columns=averaged).join(means).dropna(subset="lower")
    rows = rows.astype(dict.fromkeys(["y", *averaged], float))
    if len(rows) and (data := _generated(run)) and data.exact_coverage:
        bounds = rows["lower"].to_numpy(), rows["upper"].to_numpy()
        rows["exact_coverage"] = data.exact_coverage(data.features.loc[rows.index], *bounds)
    return score(rows, run["level"], run["target_sd"], Binning(**run.get("binning", {})))


def _generated(run: dict[str, Any]) -> Dataset | None:
    """The rows of a built-in generator, drawn again."""
    settings = run.get("settings", {})
    data = {k.removeprefix("data."): v for k, v in settings.items() if k.startswith("data.")}
    if not data.pop("_target_", "canet.").startswith("canet."):
        return None
    if run["generator"] == simulated.NAME:
        return simulated.simulate(**data)
    name = run["generator"]
    return synthetic.generate(name, run["split"]) if name in synthetic.GENERATORS else None


def _save_merged(members: list[Path], folder: Path) -> None:
    merged, *others = models = [load_to_save(job / "model") for job in members]
    network = merged.state_.network.join([model.state_.network for model in models])
    merged.members += sum(model.members for model in others)
    merged.state_, merged.validation_ = replace(merged.state_, network=network), None
    merged.write(folder)
