"""Stacks whose members overfit at different speeds, and so each keep their own best epoch."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from canet.errors import CaNetError
from canet.training.ensemble import Batch, EnsembleModule
from canet.training.network import Network
from canet.training.variants import DensityModule, HuberModule


class Candidates(EnsembleModule):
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

    def validation_step(self, batch: Sequence[Tensor], batch_idx: int) -> None:
        features, y, anchors, indices, weight = Batch(*batch)
        members, count = self.backbone.members, len(self.best_losses)
        if indices is None:
            indices = torch.arange(len(y), device=y.device).expand(members, -1)
        own = indices.clamp(max=len(y) - 1)
        counted = (indices < len(y)) * (1 if weight is None else weight[own])
        own_anchors = None if anchors is None else anchors[own]
        losses = self.losses(self.outputs(features), y[own], own_anchors)["loss"] * counted
        losses = losses.reshape(count, -1).sum(1) / counted.reshape(count, -1).sum(1).clamp(1e-30)
        if not losses.isfinite().all():
            raise CaNetError("training diverged: the outputs are not finite; lower model.lr")
        better = (losses <= self.best_losses) & (self.stale_epochs < self.patience)
        gained = better & (losses < self.best_losses - 1e-3 * losses.abs().clamp(max=1))
        self.stale_epochs.copy_((self.stale_epochs + 1) * ~gained)
        self.best_losses.copy_(torch.where(better, losses, self.best_losses))
        kept = better.repeat_interleave(members // count)[:, None]
        self.best_weights.copy_(torch.where(kept, self._weights(), self.best_weights))
        self.trainer.should_stop = bool((self.stale_epochs >= self.patience).all())
        self.log("val/loss", losses.mean(), batch_size=len(y))

    def export(self) -> Network:
        if self.best_losses.isfinite().all():  # The user may have turned validation off.
            sizes = [values[0].numel() for values in self.parameters()]
            pairs = zip(self.parameters(), self.best_weights.split(sizes, 1), strict=True)
            for values, best in pairs:
                values.data.copy_(best.reshape(values.shape))
        return super().export()


class PointCandidates(Candidates, HuberModule):
    """The default model's network."""


class DensityCandidates(Candidates, DensityModule):
    """Each of ``masks`` shows some of the inputs to one candidate."""

    shown: Tensor

    def __init__(self, n_features: int, *, masks: list[list[bool]], **settings: Any) -> None:
        super().__init__(n_features, count=len(masks), **settings)
        shown = (
            torch.tensor(masks).float().repeat_interleave(self.backbone.members // len(masks), 0)
        )
        self.register_buffer("shown", shown[:, None], persistent=False)

    def outputs(self, features: Tensor, anchors: Any = None) -> Tensor:
        return super().outputs(features * self.shown)

    def export(self) -> Network:
        network = super().export()
        network.weights[0] *= self.shown.mT.cpu().numpy()
        return network
