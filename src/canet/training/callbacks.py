"""What happens between epochs: the log, the best weights and the checkpoint."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.callbacks import Checkpoint
from torch import Tensor

from canet.saving.files import replacing


class EpochLog(Checkpoint):
    """Keeps each epoch's metrics and the best weights, and saves both with a checkpoint.

    Lightning runs a ``Checkpoint`` after the module has logged its epoch. Saving only there, and
    by the clock, makes a resumed fit repeat an unbroken one exactly and costs a short fit nothing.
    """

    def __init__(
        self,
        on_epoch: Callable[[dict[str, float]], None],
        path: Path | None,
        seconds: float,
        outcomes_digest: str = "",
    ) -> None:
        self.rows: list[dict[str, float]] = []
        self.best_loss = math.inf
        self.best_weights: dict[str, Tensor] = {}
        self._on_epoch, self._path, self._seconds = on_epoch, path, seconds
        self._outcomes_digest = outcomes_digest
        self._started = self._saved = time.monotonic()

    def on_train_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if self.rows and self.rows[-1]["epoch"] == trainer.current_epoch:
            return  # A resumed fit ends its last saved epoch once more.
        metrics = {name: float(value) for name, value in sorted(trainer.callback_metrics.items())}
        self.rows.append({"epoch": trainer.current_epoch} | metrics)
        if metrics.get("val/loss", math.inf) < self.best_loss:
            self.best_loss = metrics["val/loss"]
            self.best_weights = {k: v.clone() for k, v in pl_module.state_dict().items()}
        last = trainer.current_epoch + 1 == trainer.max_epochs
        if (
            self._path
            and time.monotonic() - (self._started if last else self._saved) >= self._seconds
        ):
            with replacing(self._path) as scratch:
                trainer.save_checkpoint(scratch, weights_only=False)
            self._saved = time.monotonic()
        self._on_epoch(self.rows[-1])

    def on_save_checkpoint(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint["outcomes_digest"] = self._outcomes_digest

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, "best_loss": self.best_loss, "best_weights": self.best_weights}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)
        for row in self.rows:
            self._on_epoch(row)
