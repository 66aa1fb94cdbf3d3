"""Densities that see different inputs, trained as one stack."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from canet.errors import CaNetError
from canet.nn.network import Network
from canet.training.ensemble import Batch
from canet.training.variants import DensityModule


class DensityCandidates(DensityModule):
    """Each of ``masks`` shows some inputs to an equal run of the members.

    Candidates overfit at different speeds, so each keeps the weights of its own best epoch.
    """

    shown: Tensor
    best_losses: Tensor
    best_weights: Tensor

    def __init__(self, n_features: int, *, masks: list[list[bool]], **settings: Any) -> None:
        super().__init__(n_features, **settings)
        shown = (
            torch.tensor(masks).float().repeat_interleave(self.backbone.members // len(masks), 0)
        )
        self.register_buffer("shown", shown[:, None], persistent=False)
        self.register_buffer("best_losses", torch.full((len(masks),), torch.inf))
        self.register_buffer("best_weights", self._weights())

    def _weights(self) -> Tensor:
        return torch.cat([values.detach().flatten(1) for values in self.parameters()], 1)

    def outputs(self, features: Tensor, anchors: Any = None) -> Tensor:
        return super().outputs(features * self.shown)

    def validation_step(self, batch: Sequence[Tensor], batch_idx: int) -> None:
        features, y, anchors, indices, weight = Batch(*batch)
        assert anchors is not None and indices is not None
        own, count = indices.clamp(max=len(y) - 1), len(self.best_losses)
        counted = (indices < len(y)) * (1 if weight is None else weight[own])
        losses = self.losses(self.outputs(features), y[own], anchors[own])["loss"] * counted
        losses = losses.reshape(count, -1).sum(1) / counted.reshape(count, -1).sum(1)
        if not losses.isfinite().all():
            raise CaNetError("training diverged: the outputs are not finite; lower model.lr")
        better = (losses < self.best_losses).repeat_interleave(len(indices) // count)
        self.best_weights.copy_(torch.where(better[:, None], self._weights(), self.best_weights))
        self.best_losses.copy_(torch.minimum(losses, self.best_losses))
        self.log("val/loss", losses.min(), batch_size=len(y))

    def export(self) -> Network:
        with torch.no_grad():
            sizes = [values[0].numel() for values in self.parameters()]
            if self.best_losses.isfinite().all():  # The user may have turned validation off.
                pairs = zip(self.parameters(), self.best_weights.split(sizes, 1), strict=True)
                for values, best in pairs:
                    values.copy_(best.reshape(values.shape))
            next(self.backbone.parameters()).mul_(self.shown.mT)
        return super().export()
