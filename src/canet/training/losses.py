"""From each member's loss on each row to what is minimised and what is logged."""

import pytorch_lightning as pl
import torch
from torch import Tensor

from canet.training.batches import Batch


class TrainingLoss:
    """Keeps the steps' terms until the epoch ends, as it is slow to log each step."""

    def __init__(self) -> None:
        self._steps: list[dict[str, Tensor]] = []

    def step(self, terms: dict[str, Tensor], weight: Tensor | None) -> Tensor:
        """What to minimise, given ``(members, batch)`` terms of which one is named ``loss``."""
        means = {name: _weighted(term, weight).mean(-1) for name, term in terms.items()}
        self._steps.append({name: mean.detach() for name, mean in means.items()})
        # A sum, so that a member's gradient does not depend on how many others there are.
        return means["loss"].sum()

    def log_epoch(self, module: pl.LightningModule) -> None:
        """Log each term's mean and the learning rate, under ``train/``."""
        steps, self._steps = self._steps, []
        for name in steps[0] if steps else ():
            mean = torch.stack([terms[name] for terms in steps]).mean()
            module.log(f"train/{name}", mean, sync_dist=True)
        module.log("train/lr", module.trainer.optimizers[0].param_groups[0]["lr"], sync_dist=True)


def log_loss(module: pl.LightningModule, name: str, loss: Tensor, rows: Batch) -> None:
    """Add a validation or test batch's loss on each row to the epoch's mean."""
    # Lightning takes the mean of the processes' counts, and would round it down.
    count = len(rows.y) * module.trainer.world_size
    module.log(name, _weighted(loss, rows.weight).mean(), batch_size=count, sync_dist=True)


def _weighted(term: Tensor, weight: Tensor | None) -> Tensor:
    return term if weight is None else term * weight
