"""The paper's two heads (Figure 1): the predictor module and the Ca-Module."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from canet.paper.ensemble import ordered_bounds
from canet.paper.loss import coverage_loss, soft_coverage
from canet.training.stacked import in_full_precision


class Interval(NamedTuple):
    """What the heads give each row, as ``(members, batch)``."""

    lower: Tensor
    upper: Tensor
    logit: Tensor  # the log odds that the interval holds the outcome

    def stacked(self) -> Tensor:
        """``(members, 3, batch)``: the bounds and the coverage, which the ensemble averages."""
        return torch.stack(torch.broadcast_tensors(self.lower, self.upper, self.logit.sigmoid()), 1)


class IntervalHead(nn.Module):
    """Two ordered outputs on a network's last hidden layer, for a standardised target.

    Args:
        in_features: The size of that hidden layer.
        linear: A module to use in place of ``nn.Linear(in_features, 2)``.

    >>> lower, upper = IntervalHead(64)(torch.zeros(8, 64))
    >>> bool((lower < upper).all())
    True
    """

    def __init__(self, in_features: int, *, linear: nn.Module | None = None) -> None:
        super().__init__()
        self.linear = nn.Linear(in_features, 2) if linear is None else linear

    def forward(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Give each row its bounds.

        Args:
            hidden: The last hidden layer, of shape ``(batch, in_features)``.

        Returns:
            ``lower`` and ``upper``, each of shape ``(batch,)``.
        """
        first, second = in_full_precision(self.linear, hidden).unbind(-1)
        return ordered_bounds(first, second)


class CoverageHead(nn.Module):
    """Two outputs on a network's last hidden layer that estimate each row's coverage.

    Args:
        in_features: The size of that hidden layer.
        linear: A module to use in place of ``nn.Linear(in_features, 2)``.

    >>> head = CoverageHead(64)
    >>> head(torch.zeros(8, 64)).shape
    torch.Size([8])
    """

    def __init__(self, in_features: int, *, linear: nn.Module | None = None) -> None:
        super().__init__()
        self.linear = nn.Linear(in_features, 2) if linear is None else linear

    def logit(self, hidden: Tensor) -> Tensor:
        """Estimate the log odds that each interval holds its outcome.

        Args:
            hidden: The last hidden layer, of shape ``(batch, in_features)``.

        Returns:
            A tensor of shape ``(batch,)``.
        """
        # A softmax over two outputs is the sigmoid of their difference.
        hit, miss = in_full_precision(self.linear, hidden).unbind(-1)
        logit: Tensor = hit - miss
        return logit

    def forward(self, hidden: Tensor) -> Tensor:
        """Estimate the chance that each interval holds its outcome.

        Args:
            hidden: The last hidden layer, of shape ``(batch, in_features)``.

        Returns:
            A tensor of shape ``(batch,)``.
        """
        return torch.sigmoid(self.logit(hidden))

    def loss(
        self, hidden: Tensor, lower: Tensor, upper: Tensor, y: Tensor, sharpness: float = 1000.0
    ) -> Tensor:
        """Compute the cross-entropy of the estimates against the hits (the paper's equation 3.4).

        No gradient reaches the bounds.

        Args:
            hidden: The last hidden layer, of shape ``(batch, in_features)``.
            lower, upper: Each row's bounds.
            y: Each row's outcome.
            sharpness: The slope of the sigmoids that tell a hit from a miss.

        Returns:
            The mean over the batch.
        """
        logit = self.logit(hidden)
        lower, upper, y = (values.reshape(logit.shape) for values in (lower, upper, y))
        return coverage_loss(logit, soft_coverage(lower, upper, y, sharpness)).mean(-1)
