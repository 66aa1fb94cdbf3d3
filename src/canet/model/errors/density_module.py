"""The LightningModule that learns the residuals' density."""

from typing import Any

import torch
from torch import Tensor

from canet.model.errors.likelihood import LINK, log_mass
from canet.training.batches import Batch
from canet.training.candidates import Candidates
from canet.training.network import Network


class DensityModule(Candidates):
    """Under the likelihood of each value's cell, whose reach ``below`` and ``above`` is known.

    Each of ``masks`` shows some of the inputs to one candidate.
    """

    n_outputs = len(LINK.start)
    link: Tensor
    shown: Tensor

    def __init__(self, n_features: int, *, masks: list[list[bool]], **settings: Any) -> None:
        super().__init__(n_features, count=len(masks), **settings)
        link = torch.tensor([LINK.start, LINK.pace], dtype=torch.float32)
        self.register_buffer("link", link[..., None], persistent=False)
        each = self.backbone.members // len(masks)
        shown = torch.tensor(masks).float().repeat_interleave(each, 0)
        self.register_buffer("shown", shown[:, None], persistent=False)

    def outputs(self, features: Tensor) -> Tensor:
        start, pace = self.link
        return torch.addcmul(start, pace, super().outputs(features * self.shown))

    def losses(self, outputs: Tensor, batch: Batch) -> dict[str, Tensor]:
        return {"loss": -log_mass(outputs, batch.y, batch.known["below"], batch.known["above"])}

    def export(self) -> Network:
        network = super().export()
        network.weights[0] *= self.shown.mT.cpu().numpy()
        return network
