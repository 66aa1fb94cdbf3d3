"""The neural baselines' LightningModules and losses."""

import math
from typing import Any

import torch
from torch import Tensor

from canet.paper.heads import IntervalHead
from canet.paper.lambdas import PerMember, SoftLoss
from canet.paper.loss import soft_coverage
from canet.paper.metrics import interval_metrics
from canet.training.batches import Batch
from canet.training.module import OneHeadModule
from canet.training.optimizers import total_steps
from canet.training.stacked import OutputLayer


class MeanModule(OneHeadModule):
    """One output, under the squared error."""

    def losses(self, outputs: Tensor, batch: Batch) -> dict[str, Tensor]:
        return {"loss": (outputs[:, 0] - batch.y).square()}

    def columns(self, mean: Tensor, batch: Batch) -> dict[str, Tensor]:
        return {"y": batch.y, "prediction": mean[0]}


class DropoutModule(MeanModule):
    def __init__(self, n_features: int, *, dropout: float, **settings: Any) -> None:
        super().__init__(n_features, **settings)
        self.dropout = torch.nn.Dropout(dropout)

    def outputs(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.dropout(self.backbone(features))).mT
        return outputs


class GaussianModule(MeanModule):
    """A mean and the logarithm of a standard deviation, under the normal likelihood."""

    n_outputs = 2

    def losses(self, outputs: Tensor, batch: Batch) -> dict[str, Tensor]:
        mean, log_sd = outputs[:, 0], outputs[:, 1]
        return {"loss": log_sd + ((batch.y - mean) * (-log_sd).exp()).square() / 2}


class BoundsModule(OneHeadModule):
    """The paper's interval head alone."""

    n_outputs = 2

    def __init__(self, n_features: int, **settings: Any) -> None:
        super().__init__(n_features, **settings)
        self.val_metrics.add_metrics(interval_metrics())

    def add_head(self, layer: OutputLayer) -> None:
        self.interval_head = IntervalHead(layer.n_in, linear=layer)

    def outputs(self, features: Tensor) -> Tensor:
        return torch.stack(self.interval_head(self.backbone(features)), 1)

    def update_metrics(self, mean: Tensor, batch: Batch) -> None:
        self.val_metrics.update(**batch.in_target_units(*mean))

    def columns(self, mean: Tensor, batch: Batch) -> dict[str, Tensor]:
        return batch.with_bounds(*mean)


class QuantileModule(BoundsModule):
    """Under the pinball losses of two equal tails."""

    def __init__(self, n_features: int, *, level: float, **settings: Any) -> None:
        super().__init__(n_features, **settings)
        self.tail = (1 - level) / 2

    def losses(self, outputs: Tensor, batch: Batch) -> dict[str, Tensor]:
        (lower, upper), y = outputs.unbind(1), batch.y
        return {"loss": upper - lower + ((lower - y).relu() + (y - upper).relu()) / self.tail}


class QualityDrivenLoss(SoftLoss):
    """Pearce et al. (2018): the captured rows' mean width, and ``sqrt(batch) * shortfall^2``.

    The shortfall belongs to the batch, so all its rows get the same.
    """

    def forward(
        self, lower: Tensor, upper: Tensor, y: Tensor, level: float, weight: Tensor | None = None
    ) -> dict[str, Tensor]:
        def mean(values: Tensor) -> Tensor:
            if weight is None:
                return values.mean(-1, keepdim=True)
            return (values * weight).sum(-1, keepdim=True) / weight.sum(-1, keepdim=True)

        captured, batch = ((lower <= y) & (y <= upper)).to(lower.dtype), y.shape[-1]
        width = (upper - lower) * captured / mean(captured).clamp(min=1 / batch)
        covered = mean(soft_coverage(lower, upper, y, self.sharpness()))
        shortfall = math.sqrt(batch) * (level - covered).relu().square()
        return {"loss": width + self.lambda1 * shortfall, "loss_iw": width, "loss_cp": shortfall}


class QualityDrivenModule(BoundsModule):
    """``lambda1`` weighs the shortfall; ``lambda3`` is the softening."""

    def __init__(
        self,
        n_features: int,
        *,
        level: float,
        lambda1: PerMember,
        lambda3: PerMember,
        lambda3_schedule: str,
        lambda3_start: float,
        **settings: Any,
    ) -> None:
        super().__init__(n_features, **settings)
        members = self.backbone.members
        self.loss = QualityDrivenLoss(lambda1, 0, lambda3, lambda3_schedule, lambda3_start, members)
        self.level, self._steps = level, math.inf

    def losses(self, outputs: Tensor, batch: Batch) -> dict[str, Tensor]:
        self.loss.progress = (self.global_step + 0.5) / self._steps
        terms: dict[str, Tensor] = self.loss(*outputs.unbind(1), batch.y, self.level, batch.weight)
        return terms

    def on_train_start(self) -> None:
        self._steps = total_steps(self)

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        self.log("train/lambda3", self.loss.sharpness().mean())
