"""The paper's coverage head, in a form that fits any network."""

import torch
from torch import Tensor, nn

from canet.nn.losses import coverage_loss, soft_coverage


class CoverageHead(nn.Module):
    """Two outputs on a network's last hidden layer that estimate each row's coverage.

    >>> head = CoverageHead(64)
    >>> head(torch.zeros(8, 64)).shape
    torch.Size([8])
    """

    def __init__(self, in_features: int) -> None:
        super().__init__()
        self.linear = nn.Linear(in_features, 2)

    def _logit(self, hidden: Tensor) -> Tensor:
        # A softmax over two outputs is the sigmoid of their difference.
        hit, miss = self.linear(hidden).unbind(-1)
        logit: Tensor = hit - miss
        return logit

    def forward(self, hidden: Tensor) -> Tensor:
        """``(batch, in_features)`` to the ``(batch,)`` chance that each interval is right."""
        return torch.sigmoid(self._logit(hidden))

    def loss(
        self, hidden: Tensor, lower: Tensor, upper: Tensor, y: Tensor, sharpness: float = 1000.0
    ) -> Tensor:
        """Equation 3.4 for one batch. No gradient reaches the bounds."""
        logit = self._logit(hidden)
        lower, upper, y = (values.reshape(logit.shape) for values in (lower, upper, y))
        return coverage_loss(logit, soft_coverage(lower, upper, y, sharpness))
