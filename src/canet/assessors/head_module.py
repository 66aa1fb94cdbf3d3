"""The paper's coverage head alone, as a LightningModule."""

from typing import Any

from torch import Tensor

from canet.paper.heads import CoverageHead
from canet.paper.loss import coverage_loss
from canet.paper.metrics import coverage_metrics, interval_metrics
from canet.training.batches import Batch
from canet.training.losses import log_loss
from canet.training.module import OneHeadModule
from canet.training.stacked import OutputLayer


class CoverageModule(OneHeadModule):
    """Under (3.3), for rows whose ``lower`` and ``upper`` bounds are known.

    ``sparsity`` is a lasso on the first layer: a hit says little, and every idle input fits some
    noise.
    """

    n_outputs = 2

    def __init__(
        self,
        n_features: int,
        *,
        binning: tuple[int | None, bool],
        sparsity: float = 0.0,
        **settings: Any,
    ) -> None:
        super().__init__(n_features, **settings)
        self.sparsity = sparsity
        self.val_metrics.add_metrics(interval_metrics() | coverage_metrics(*binning))

    def add_head(self, layer: OutputLayer) -> None:
        self.coverage_head = CoverageHead(layer.n_in, linear=layer)

    def outputs(self, features: Tensor) -> Tensor:
        return self.coverage_head.logit(self.backbone(features))[:, None]

    def losses(self, outputs: Tensor, batch: Batch) -> dict[str, Tensor]:
        logit = outputs.squeeze(1)
        hit = (batch.known["lower"] <= batch.y) & (batch.y <= batch.known["upper"])
        return {"loss": coverage_loss(logit, hit.expand_as(logit))}

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        loss = super().training_step(batch, batch_idx)
        if not self.sparsity:
            return loss
        return loss + self.sparsity * next(self.backbone.parameters()).abs().sum()

    def validation_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        """The ensemble averages probabilities, and not their log odds."""
        mean = batch.mean_of_members(self.outputs(batch.features).sigmoid())
        log_loss(self, "val/loss", self.losses(mean[None].logit(1e-6), batch)["loss"], batch)
        bounds = batch.in_target_units(batch.known["lower"], batch.known["upper"])
        self.val_metrics.update(coverage=mean[0], **bounds)
        return {}
