"""A run on Weights & Biases."""

import os
import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd

from canet.errors import CaNetError, CaNetWarning, require_choice
from canet.experiments.loggers.lightning import LightningDashboard


@dataclass
class WandbDashboard(LightningDashboard):
    """A key that is None leaves the choice to W&B's own settings files and variables."""

    project: str | None = None
    entity: str | None = None
    mode: Any = None
    tags: list[str] | str | None = None

    def _start(self, mode: Any, run_id: str | None) -> Any:
        import wandb
        from pytorch_lightning.loggers import WandbLogger

        tags = [self.tags] if isinstance(self.tags, str) else self.tags
        limits = {"init_timeout": self.timeout, "finish_timeout": self.timeout}
        logger = WandbLogger(
            self.label.name or None,
            self.label.folder,
            run_id,
            project=self.project or wandb.setup().settings.project or "canet",
            entity=self.entity,
            mode=mode,
            resume=run_id and "allow",
            group=self.label.group,
            tags=tags and list(map(str, tags)),
            config=self.label.config,
            settings=wandb.Settings(silent=True, console="off", **limits),  # type: ignore[arg-type]
        )
        logger.experiment.define_metric("stages/*", "trainer/global_step", hidden=True)
        if logger.experiment.settings.mode == "online":
            print(f"W&B: {logger.experiment.url}", flush=True)
        return logger

    def _make(self) -> Any:
        if self.mode is not None:
            require_choice("logger.mode", self.mode, ("online", "offline", "disabled"))
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        try:
            # An agent of a W&B sweep names the run itself.
            run_id = None if "WANDB_RUN_ID" in os.environ else self.label.run_id
            return self._start(self.mode, run_id)
        except wandb.Error as error:
            failure = f"W&B did not start ({str(error).splitlines()[0].rstrip('.')})"
            if type(error) is not wandb.errors.CommError:
                advice = "run `wandb login`, or set logger.mode=offline"
                raise CaNetError(f"{failure}; {advice}") from error
        message = f"{failure}, so the run is logged offline, for `wandb sync`"
        warnings.warn(message, CaNetWarning, stacklevel=2)
        return self._start("offline", f"{self.label.run_id}-offline")

    def _close(self, status: str) -> None:
        """Lightning leaves the run open, and a sweep's next job would join it."""
        self._logger.experiment.finish(int(status != "success"))

    def _log_figure(self, name: str, image: Any) -> None:
        import wandb

        self._logger.log_metrics({f"figures/{name}": wandb.Image(image)})

    def _log_tuning(self, trace: pd.DataFrame) -> None:
        self._logger.log_table("tuning", dataframe=trace)

    def _log_settings(self, settings: dict[str, Any]) -> None:
        nested: dict[str, Any] = {}
        for key, value in settings.items():
            *groups, name = key.split(".")
            node = nested
            for group in groups:
                node = node.setdefault(group, {})
            node[name] = value
        self._logger.log_hyperparams(nested)
