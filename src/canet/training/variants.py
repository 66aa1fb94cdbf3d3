"""The modules that lack one of the two heads: the baselines', the network's and the density's."""

from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from canet.model.errors import likelihood as mixture
from canet.paper.heads import CoverageHead, Interval, IntervalHead, coverage_loss
from canet.paper.loss import PerMember, QualityDrivenLoss
from canet.training.ensemble import EnsembleModule
from canet.training.intervals import IntervalModule
from canet.training.stacked import OutputLayer


class QualityDrivenModule(IntervalModule):
    """The interval head alone. ``lambda1`` weighs the shortfall; ``lambda3`` is the softening."""

    head_sizes: ClassVar = [2]
    estimates_coverage = False

    def __init__(
        self,
        n_features: int,
        *,
        lambda1: PerMember = 15.0,
        lambda3: PerMember = 300.0,
        lambda3_schedule: str = "rising",
        lambda3_start: float = 5.0,
        level: float = 0.95,
        **settings: Any,
    ) -> None:
        super().__init__(n_features, **settings)
        members = self.backbone.members
        loss = QualityDrivenLoss(lambda1, 0, lambda3, lambda3_schedule, lambda3_start, members)
        loss.level, self.loss = level, loss

    def add_heads(self, *layers: OutputLayer) -> None:
        self.interval_head = IntervalHead(layers[0].n_in, linear=layers[0])

    def outputs(self, features: Tensor, anchors: Any = None) -> Interval:
        lower, upper = self.interval_head(self.backbone(features))
        return Interval(lower, upper, torch.zeros_like(lower))


class CoverageModule(IntervalModule):
    """The coverage head alone (3.3), for fixed bounds in ``anchors``."""

    head_sizes: ClassVar = [2]

    def add_heads(self, *layers: OutputLayer) -> None:
        self.coverage_head = CoverageHead(layers[0].n_in, linear=layers[0])

    def outputs(self, features: Tensor, anchors: Any = None) -> Interval:
        lower, upper = anchors.unbind(-1)
        return Interval(lower, upper, self.coverage_head.logit(self.backbone(features)))

    def losses(self, outputs: Interval, y: Tensor, anchors: Any) -> dict[str, Tensor]:
        hit = (outputs.lower <= y) & (y <= outputs.upper)
        return {"loss": coverage_loss(outputs.logit, hit.expand_as(outputs.logit))}


class MeanModule(EnsembleModule):
    """One output, under the squared error."""

    head_sizes: ClassVar = [1]

    def add_heads(self, *layers: OutputLayer) -> None:
        self.head = layers[0]

    def outputs(self, features: Tensor, anchors: Any = None) -> Tensor:
        outputs: Tensor = self.head(self.backbone(features)).mT
        return outputs

    def losses(self, outputs: Tensor, y: Tensor, anchors: Any) -> dict[str, Tensor]:
        return {"loss": (outputs[:, 0] - y).square()}


class HuberModule(MeanModule):
    def losses(self, outputs: Tensor, y: Tensor, anchors: Any) -> dict[str, Tensor]:
        centre = outputs[:, 0]
        loss = functional.huber_loss(centre, y.expand_as(centre), reduction="none", delta=0.3)
        return {"loss": loss}


class QuantileModule(IntervalModule):
    """The interval head alone, under the pinball losses of two equal tails."""

    head_sizes: ClassVar = [2]
    estimates_coverage = False

    def __init__(self, n_features: int, *, level: float = 0.95, **settings: Any) -> None:
        super().__init__(n_features, **settings)
        self.tail = (1 - level) / 2

    def add_heads(self, *layers: OutputLayer) -> None:
        self.interval_head = IntervalHead(layers[0].n_in, linear=layers[0])

    def outputs(self, features: Tensor, anchors: Any = None) -> Interval:
        lower, upper = self.interval_head(self.backbone(features))
        return Interval(lower, upper, torch.zeros_like(lower))

    def losses(self, outputs: Interval, y: Tensor, anchors: Any) -> dict[str, Tensor]:
        lower, upper, _ = outputs
        return {"loss": upper - lower + ((lower - y).relu() + (y - upper).relu()) / self.tail}


class DensityModule(MeanModule):
    """A mixture's likelihood. ``anchors`` say how far a value's cell reaches below and above it."""

    head_sizes: ClassVar = [len(mixture.LINK.start)]
    link: Tensor

    def add_heads(self, *layers: OutputLayer) -> None:
        super().add_heads(*layers)
        link = torch.tensor([mixture.LINK.start, mixture.LINK.pace], dtype=torch.float32)
        self.register_buffer("link", link[..., None], persistent=False)

    def outputs(self, features: Tensor, anchors: Any = None) -> Tensor:
        start, pace = self.link
        return torch.addcmul(start, pace, super().outputs(features))

    def losses(self, outputs: Tensor, y: Tensor, anchors: Any) -> dict[str, Tensor]:
        below, above = anchors.unbind(-1)
        return {"loss": -mixture.log_mass(outputs, y, below, above)}
