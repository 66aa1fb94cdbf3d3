"""The interpolations that the configs use, and the job's settings as plain values."""

import re
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from canet.cli.building import MOVED
from canet.cli.suite import table_settings
from canet.errors import CaNetError
from canet.experiments.folder.record import fingerprint, model_digest, table_digest
from canet.experiments.sweeps.published import ladder_lambda1

# These change how a job is watched or placed, not what it computes.
_INCIDENTAL = (
    "hydra",
    "logger",
    "progress",
    "checkpoint_seconds",
    "jobs_per_gpu",
    "on_change",
    "objective",
    "allow",
    "figures",
    "report",
    "fail_on_alarm",
)

# The keys of version 0.1.0, by group or by ``_target_``. Its identities counted them even when
# null, and its folders bear those identities, so this table must never change.
_NETWORK = (
    "members width depth activation optimizer lr weight_decay schedule batch_size steps_per_epoch "
    "scale_target"
)
_PAPER = f"{_NETWORK} lambda1 lambda3 lambda3_schedule lambda3_start"
_FIRST_KEYS = {
    "": "task level seed load input output epsilon rung",
    "trainer": "accelerator devices max_epochs precision",
    "canet.data.catalog.load_dataset": "name split paper",
    "canet.data.table.load_table": (
        "path target split test_share lower upper encoding separator header sheet decimal dayfirst "
        "drop numbers categories dates missing"
    ),
    "canet.methods.regressor.CaNetRegressor": (
        "calibration calibration_share trees support minimum maximum lambda1 lambda2 lambda3 "
        "members"
    ),
    "canet.methods.paper.PaperCaNet": f"{_PAPER} lambda2",
    "canet.methods.baselines.nnkcde.NNKCDE": "max_neighbours",
    "canet.methods.baselines.qd_ens.QualityDrivenEnsemble": _PAPER,
    "canet.methods.baselines.qrf.QuantileForest": "trees leaf_rows feature_share",
    "canet.methods.baselines.split_conformal.SplitConformal": f"{_NETWORK} calibration_share",
    "canet.methods.baselines.two_stage.TwoStage": _PAPER,
}


def plain_settings(config: DictConfig) -> dict[str, Any]:
    keys = [str(key) for key in config if key != "hydra"]
    values = {key: config[key] for key in keys}
    settings: dict[str, Any] = {
        key: OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
        if OmegaConf.is_config(value)
        else value
        for key, value in values.items()
    }
    if settings["data"].get("suite") is True:
        settings["data"] = table_settings(settings["data"])
    return settings


def _as_first_released(settings: dict[str, Any], group: str = "") -> dict[str, Any]:
    """Undo what does not change a job: a ``_target_`` that moved, and new keys left at null."""
    if target := settings.get("_target_"):
        group = next((old for old, new in MOVED.items() if new == target), str(target))
        settings = settings | {"_target_": group}
    if group not in _FIRST_KEYS:
        return settings
    return {
        key: _as_first_released(value, key) if isinstance(value, dict) else value
        for key, value in settings.items()
        if value not in (None, {}) or key in _FIRST_KEYS[group].split()
    }


def essential(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in _INCIDENTAL}


def table_path(settings: dict[str, Any]) -> Path | None:
    """Of the table whose content is part of the job's identity."""
    path = settings["input"] or settings["data"].get("path")
    return Path(str(path)).expanduser() if path and settings["task"] != "predict" else None


def identities(config: DictConfig, overrides: dict[str, str]) -> tuple[str, str]:
    """Of the job, and of its ensemble: all jobs that differ from it only in the seed."""
    try:
        settings = essential(plain_settings(config))
    except (OmegaConfBaseException, CaNetError):
        return fingerprint(overrides), ""  # The job will fail, and needs a folder to say why.
    settings = _as_first_released(settings)
    if path := table_path(settings):
        settings["content"] = table_digest(path)
    if settings["task"] in ("update", "monitor", "test") and settings["load"]:
        settings["loaded"] = model_digest(Path(str(settings["load"])).expanduser())
    return fingerprint(settings), fingerprint(settings | {"seed": None})


def typed_overrides(overrides: list[str]) -> dict[str, str]:
    pairs = (override.lstrip("+").partition("=") for override in overrides)
    return {
        key: re.sub(r"^'(.*)'$", r"\1", value).replace("\\${", "${")
        for key, _, value in pairs
        if key.partition(".")[0] not in _INCIDENTAL
    }


def _job_folder(*, _root_: DictConfig) -> str:
    """Readable, the same for the same job in any sweep, and different for different jobs."""
    overrides = typed_overrides(list(_root_.hydra.overrides.task))
    identity, _ = identities(_root_, overrides)
    words = [
        value if key in ("data", "model", "assessor") else f"{key.rpartition('.')[2]}={value[-24:]}"
        for key, value in sorted(overrides.items())
        if key != "experiment"
    ]
    readable = re.sub(r"[^A-Za-z0-9_.=-]+", "-", "_".join(words))[:100]
    return f"{readable or 'job'}_{identity[:8]}"


OmegaConf.register_new_resolver("job_folder", _job_folder, replace=True)
OmegaConf.register_new_resolver("published_lambda1", ladder_lambda1, replace=True)
