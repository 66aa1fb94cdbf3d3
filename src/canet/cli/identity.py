"""What makes two jobs the same job, and the name of a job's folder in a sweep."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from canet.cli.settings import plain_settings
from canet.cli.tasks.registry import task_named
from canet.errors import CaNetError
from canet.experiments.folder.migration.identities import as_first_released
from canet.experiments.folder.record import (
    Record,
    distinct_jobs,
    fingerprint,
    model_digest,
    table_digest,
)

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


def essential(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in _INCIDENTAL}


def table_content(settings: dict[str, Any]) -> str | None:
    path = _table_path(settings)
    return table_digest(path) if path else None


def _table_path(settings: dict[str, Any]) -> Path | None:
    path = settings["input"] or settings["data"].get("path")
    return Path(str(path)).expanduser() if path else None


def identities(config: DictConfig, overrides: dict[str, str]) -> tuple[str, str]:
    """Of the job, and of its ensemble: all jobs that differ from it only in the seed."""
    try:
        settings = essential(plain_settings(config))
        inputs = task_named(settings["task"]).inputs
    except (OmegaConfBaseException, CaNetError):
        return fingerprint(overrides), ""  # The job will fail, and needs a folder to say why.
    settings = as_first_released(settings)
    if "table" in inputs and (path := _table_path(settings)):
        settings["content"] = table_digest(path)
    if "model" in inputs and settings["load"]:
        settings["loaded"] = model_digest(Path(str(settings["load"])).expanduser())
    return fingerprint(settings), fingerprint(settings | {"seed": None})


def typed_overrides(overrides: list[str]) -> dict[str, str]:
    pairs = (override.lstrip("+").partition("=") for override in overrides)
    return {
        key: re.sub(r"^'(.*)'$", r"\1", value).replace("\\${", "${")
        for key, _, value in pairs
        if key.partition(".")[0] not in _INCIDENTAL
    }


def _earlier_folder(sweep: Path, identity: str) -> str | None:
    """A job is its settings, whichever of them were typed when it got its folder."""
    found = {}
    for folder in sorted(sweep.glob(f"*_{identity[:8]}")):
        with suppress(OSError, CaNetError):
            if (record := Record.read(folder)).identity == identity:
                found[folder] = record
    return next((folder.name for folder in distinct_jobs(found)), None)


def _job_folder(*, _root_: DictConfig) -> str:
    """Readable, one for each job of a sweep, and different for different jobs."""
    overrides = typed_overrides(list(_root_.hydra.overrides.task))
    identity, _ = identities(_root_, overrides)
    if earlier := _earlier_folder(Path(_root_.hydra.sweep.dir), identity):
        return earlier
    words = [
        value if key in ("data", "model", "assessor") else f"{key.rpartition('.')[2]}={value[-24:]}"
        for key, value in sorted(overrides.items())
        if key != "experiment"
    ]
    readable = re.sub(r"[^A-Za-z0-9_.=-]+", "-", "_".join(words))[:100]
    return f"{readable or 'job'}_{identity[:8]}"


OmegaConf.register_new_resolver("job_folder", _job_folder, replace=True)
