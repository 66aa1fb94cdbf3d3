"""A run on Weights & Biases."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from canet.errors import CaNetError, CaNetWarning, require_choice, require_number
from canet.runs.loggers.dashboard import TIMEOUT, Dashboard, Results, stage_prefix


@dataclass
class WandbDashboard(Dashboard):
    """A key that is None leaves the choice to W&B's own settings files and variables."""

    project: str | None = None
    entity: str | None = None
    mode: Any = None
    tags: list[str] | str | None = None
    timeout: float = TIMEOUT

    def _start(self, mode: Any, suffix: str = "") -> Any:
        import wandb

        own_id: dict[str, Any] = {"id": self.label.run_id + suffix, "resume": "allow"}
        if "WANDB_RUN_ID" in os.environ and not suffix:
            own_id = {}  # An agent of a W&B sweep names the run itself.
        tags = [self.tags] if isinstance(self.tags, str) else self.tags
        limits = {"init_timeout": self.timeout, "finish_timeout": self.timeout}
        return wandb.init(
            project=self.project or wandb.setup().settings.project or "canet",
            entity=self.entity,
            mode=mode,
            name=self.label.name or None,
            group=self.label.group,
            tags=tags and list(map(str, tags)),
            dir=self.label.folder,
            config=self.label.config,
            settings=wandb.Settings(silent=True, console="off", **limits),  # type: ignore[arg-type]
            **own_id,
        )

    @contextmanager
    def opened(self) -> Iterator[None]:
        if self.mode is not None:
            require_choice("logger.mode", self.mode, ("online", "offline", "disabled"))
        require_number("logger.timeout", self.timeout, 0, strict=True)
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        try:
            self._run = self._start(self.mode)
        except wandb.Error as error:
            reason = str(error).splitlines()[0].rstrip(".")
            if type(error) is not wandb.errors.CommError:
                raise CaNetError(
                    f"W&B did not start ({reason}); run `wandb login`, or set logger.mode=offline"
                ) from error
            message = (
                f"W&B did not start ({reason}), so the run is logged offline, for `wandb sync`"
            )
            warnings.warn(message, CaNetWarning, stacklevel=2)
            self._run = self._start("offline", "-offline")
        self._stages: set[str] = set()
        exit_code = 1
        try:
            if self._run.settings.mode == "online":
                print(f"W&B: {self._run.url}", flush=True)
            yield
            exit_code = 0
        finally:
            self._run.finish(exit_code)

    def log_epoch(self, stage: str, row: dict[str, float]) -> None:
        prefix = stage_prefix(stage)
        if stage not in self._stages:
            self._stages.add(stage)
            for name in row.keys() - {"epoch"}:
                self._run.define_metric(prefix + name, f"{prefix}epoch", hidden=bool(prefix))
        self._run.log({prefix + name: value for name, value in row.items()})

    def log_results(self, results: Results) -> None:
        import wandb

        nested: dict[str, Any] = {}
        for key, value in results.settings.items():
            *groups, name = key.split(".")
            node = nested
            for group in groups:
                node = node.setdefault(group, {})
            node[name] = value
        self._run.config.update(nested, allow_val_change=True)
        media: dict[str, Any] = {
            f"figures/{k}": wandb.Image(v.image()) for k, v in results.figures.items()
        }
        if results.tuning is not None:
            media["tuning"] = wandb.Table(dataframe=results.tuning)
        self._run.log(results.numbers | media)
