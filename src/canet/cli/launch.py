"""How Hydra has launched a job: with which overrides, in which folder, and in which sweep."""

from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from canet.cli import console
from canet.cli.building import import_from
from canet.cli.identity import typed_overrides
from canet.cli.settings import plain_settings
from canet.cli.tasks.registry import TASKS
from canet.cli.tasks.task import Job, Task
from canet.cli.unread import unread_keys
from canet.experiments.folder.record import Record

_YAML_WRITER = getattr(yaml, "CDumper", yaml.Dumper)


class Launch:
    def __init__(self, config: DictConfig) -> None:
        self.config, self._hydra = config, HydraConfig.get()
        runtime, swept = self._hydra.runtime, self._hydra.mode == RunMode.MULTIRUN
        self.folder = Path(runtime.output_dir)
        self.sweep = Path(self._hydra.sweep.dir).resolve() if swept else None
        self.side_by_side = swept and "joblib" in self._hydra.launcher._target_
        sources = runtime.config_sources
        self._config_dirs = [each.path for each in sources if each.provider == "command-line"]
        self._import_paths = [runtime.cwd, *self._config_dirs]
        # This may be a launcher's process.
        console.escape_unprintable()
        import_from(self._import_paths)

    # These resolve interpolations, and so may raise.
    @cached_property
    def overrides(self) -> dict[str, str]:
        return typed_overrides(list(self._hydra.overrides.task))

    @property
    def name(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.overrides.items())

    @cached_property
    def settings(self) -> dict[str, Any]:
        return plain_settings(self.config)

    def job(self, record: Record | None = None) -> Job:
        """Only a job with a folder of its own has a record."""
        job = Job(self.settings, TASKS, self.folder, self.name, self.sweep, self._import_paths)
        job = replace(job, unread=self._unread(job.task))
        if record is None:
            return job
        origin = record.provenance | {
            "overrides": list(self._hydra.overrides.task),
            "config_dirs": self._config_dirs,
            "date": datetime.now().astimezone().isoformat(timespec="seconds"),
            "in_sweep": self.sweep is not None,
            "report": record.report,
            "folder": console.shown(self.folder),
        }
        return replace(job, run_id=record.run_id, origin=origin)

    def _unread(self, task: Task) -> list[str]:
        unbuilt = tuple(f"{g}." for g in ("model", "trainer", "callbacks") if g not in task.builds)
        typed = (key for key in self.overrides if key != "trainer.accelerator")  # It places a job.
        idle = [key for key in typed if key.startswith(unbuilt)]
        return unread_keys(self.config, cast(DictConfig, self._hydra), idle)

    def save_config(self, folder: Path) -> None:
        """As Hydra would. OmegaConf's own writer is much slower, and ``hydra.yaml`` is long."""
        folder.mkdir(exist_ok=True)
        OmegaConf.save(self.config, folder / "config.yaml")
        content = {"hydra": OmegaConf.to_container(self._hydra, enum_to_str=True)}
        with (folder / "hydra.yaml").open("w", encoding="utf-8") as file:
            yaml.dump(content, file, _YAML_WRITER, allow_unicode=True, sort_keys=False)
        OmegaConf.save(list(self._hydra.overrides.task), folder / "overrides.yaml")

    def discard_folder(self) -> None:
        """Hydra has just made it, unless the user named it."""
        named = any(word.startswith("hydra.run.dir=") for word in self._hydra.overrides.hydra)
        if not named and not any(self.folder.iterdir()):
            self.folder.rmdir()
