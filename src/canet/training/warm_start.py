"""``model.start_from``: a run that begins with the weights of another's checkpoint."""

import pickle
from pathlib import Path

import pytorch_lightning as pl
import torch

from canet.errors import CaNetError, setting


class WarmStart(pl.Callback):
    def __init__(self, path: str, outcomes_digest: str) -> None:
        self.path, self.outcomes_digest = Path(path).expanduser(), outcomes_digest
        try:
            self.checkpoint = torch.load(self.path, "cpu", weights_only=True)
            self.weights = self.checkpoint["state_dict"]
        except (OSError, RuntimeError, KeyError, TypeError, pickle.UnpicklingError) as error:
            raise CaNetError(
                f"{setting('model.start_from')} needs a Lightning checkpoint, which {path} is not"
            ) from error

    def on_fit_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if trainer.ckpt_path:  # The run resumes its own.
            return
        data = trainer.datamodule.state_dict()  # type: ignore[attr-defined]
        earlier = [own for key, own in self.checkpoint.items() if key.endswith("DataModule")]
        if self.checkpoint.get("outcomes_digest") == self.outcomes_digest and data not in earlier:
            raise CaNetError(
                f"{self.path.name} was trained on rows that this run holds out, which would make "
                "the intervals too narrow; use the same model, members and seed, or other data"
            )
        own = pl_module.state_dict()
        fitting = {k: v for k, v in self.weights.items() if k in own and v.shape == own[k].shape}
        if lacking := [
            name for name in own if name.startswith("backbone.") and name not in fitting
        ]:
            raise CaNetError(
                f"{self.path.name} has no weights of the right shape for {lacking[0]}; use the "
                "backbone and the members of the run that wrote it"
            )
        pl_module.load_state_dict(fitting, strict=False)
