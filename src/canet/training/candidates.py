"""Stacks whose members overfit at different speeds, and so each keep their own best epoch."""

from typing import Any

import torch
from torch import Tensor

from canet.training.batches import Batch, require_finite
from canet.training.module import OneHeadModule
from canet.training.network import Network


class Candidates(OneHeadModule):
    """Each candidate is an equal run of the members, judged on their validation rows alone.

    One that has not gained for ``patience`` epochs is settled, and training ends when all are.
    """

    best_losses: Tensor
    best_weights: Tensor
    stale_epochs: Tensor

    def __init__(self, n_features: int, *, count: int, patience: int, **settings: Any) -> None:
        super().__init__(n_features, **settings)
        self.patience = patience
        self.register_buffer("best_losses", torch.full((count,), torch.inf))
        self.register_buffer("stale_epochs", torch.zeros(count))
        self.register_buffer("best_weights", self._weights())

    def _weights(self) -> Tensor:
        return torch.cat([values.detach().flatten(1) for values in self.parameters()], 1)

    def validation_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        members, count, own = self.backbone.members, len(self.best_losses), batch.by_member()
        losses = self.losses(self.outputs(own.features), own)["loss"]
        counted = torch.ones_like(losses) if own.weight is None else own.weight.expand_as(losses)
        totals = (losses * counted).reshape(count, -1).sum(1)
        losses = totals / counted.reshape(count, -1).sum(1).clamp(1e-30)
        require_finite(losses)
        better = (losses <= self.best_losses) & (self.stale_epochs < self.patience)
        gained = better & (losses < self.best_losses - 1e-3 * losses.abs().clamp(max=1))
        self.stale_epochs.copy_((self.stale_epochs + 1) * ~gained)
        self.best_losses.copy_(torch.where(better, losses, self.best_losses))
        kept = better.repeat_interleave(members // count)[:, None]
        self.best_weights.copy_(torch.where(kept, self._weights(), self.best_weights))
        self.trainer.should_stop = bool((self.stale_epochs >= self.patience).all())
        self.log("val/loss", losses.mean(), batch_size=len(batch.y))
        return {}

    def export(self) -> Network:
        if self.best_losses.isfinite().all():  # The user may have turned validation off.
            sizes = [values[0].numel() for values in self.parameters()]
            pairs = zip(self.parameters(), self.best_weights.split(sizes, 1), strict=True)
            for values, best in pairs:
                values.data.copy_(best.reshape(values.shape))
        return super().export()
