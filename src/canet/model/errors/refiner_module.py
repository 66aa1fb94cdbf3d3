"""The LightningModule of the default model's CaNet."""

from torch import Tensor

from canet.model.errors.link import corrected_bounds
from canet.paper.heads import Interval
from canet.paper.module import CaNetModule


class RefinerModule(CaNetModule):
    """The paper's heads and loss, as corrections to a known ``lower``, ``upper`` and ``odds``."""

    def outputs(self, features: Tensor, **known: Tensor) -> Interval:
        hidden = self.backbone(features)
        down, up = self.interval_head.linear(hidden).tanh().unbind(-1)
        lower, upper = corrected_bounds(known["lower"], known["upper"], down, up)
        return Interval(lower, upper, known["odds"] + self.coverage_head.logit(hidden))
