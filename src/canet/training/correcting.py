"""The default model's CaNet, whose coverage head corrects a whole distribution function."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from canet.nn.heads import Interval, coverage_loss
from canet.training.module import RefinerModule

_EDGES = 14  # where they start among the anchors, after three components
_SUREST = 1e-4


class Corrected(NamedTuple):
    lower: Tensor
    upper: Tensor
    logit: Tensor
    others: Tensor  # (members, widths, batch), the log odds of a hit at the other widths


class CorrectingModule(RefinerModule):
    """The combined loss (3.5), in which the coverage term also counts hits at other widths.

    After the refiner's four anchors come the stretch to start from; the density's weights,
    locations and scales; the lower edges of the level's interval and of the others; their upper
    edges; and the others' hits. Locations and edges are distances from the median.
    """

    def __init__(self, n_features: int, *, most_stretch: float = 0.5, **settings: Any) -> None:
        super().__init__(n_features, **settings)
        self.most_stretch = most_stretch

    def outputs(self, features: Tensor, anchors: Any = None) -> Any:
        lower, upper, head = self.corrections(features, anchors)
        by_row = anchors.mT.contiguous()  # Products over short last axes are slow.
        stretch = self.most_stretch * ((by_row[..., 4, :] + head) / self.most_stretch).tanh()
        weight, location, scale = by_row[..., 5:_EDGES, None, :].chunk(3, -3)
        n_edges = 2 * (by_row.shape[-2] - _EDGES + 1) // 3
        edges = by_row[..., _EDGES : _EDGES + n_edges, :] * (-stretch).exp()[:, None]
        distances = functional.hardtanh((edges[:, None] - location) / scale, -30, 30)
        below, above = (weight * distances.sigmoid()).sum(1).chunk(2, 1)
        logits = (above - below).logit(_SUREST)
        return Corrected(lower, upper, logits[:, 0], logits[:, 1:])

    def losses(self, outputs: Any, y: Tensor, anchors: Any) -> dict[str, Tensor]:
        terms = super().losses(Interval(*outputs[:3]), y, anchors)
        hits = anchors[..., -outputs.others.shape[1] :].mT.expand_as(outputs.others)
        others = coverage_loss(outputs.others, hits).sum(1)
        return terms | {"loss": terms["loss"] + self.loss.get_buffer("lambda2") * others}

    def to_values(self, outputs: Any) -> Tensor:
        return torch.cat([super().to_values(outputs), outputs.others], 1)

    def from_values(self, values: Tensor) -> Any:
        return Corrected(*super().from_values(values[:, :3]), values[:, 3:])
