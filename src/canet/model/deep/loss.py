"""The loss under which a backbone trains."""

from torch import Tensor

from canet.paper.loss import CaNetLoss

_POINT_WEIGHT = 10.0


class PointedLoss(CaNetLoss):
    """The paper's loss (3.5), and the absolute error of the interval's middle.

    (3.5) has a gradient only near the bounds, from which a deep network learns little of the mean.
    A squared error would chase the noisy rows, and so spoil the quiet ones.
    """

    def forward(self, interval: tuple[Tensor, Tensor, Tensor], y: Tensor) -> dict[str, Tensor]:
        terms, (lower, upper, _) = super().forward(interval, y), interval
        error = ((lower + upper) / 2 - y).abs()
        return terms | {"loss": terms["loss"] + _POINT_WEIGHT * error, "loss_point": error}
