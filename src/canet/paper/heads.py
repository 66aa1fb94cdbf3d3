"""The paper's two heads, and the terms of its loss for each row."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from canet.paper.ensemble import ordered_bounds

# Beyond this a sigmoid's gradient underflows to subnormal numbers, which slow some processors.
_SATURATED = 30.0


def soft_coverage(lower: Tensor, upper: Tensor, y: Tensor, sharpness: Tensor | float) -> Tensor:
    """``sigmoid(s (upper - y)) * sigmoid(s (y - lower))``: a smooth ``lower <= y <= upper``."""
    margins = sharpness * torch.stack([upper - y, y - lower])
    below, above = functional.hardtanh(margins, -_SATURATED, _SATURATED).sigmoid().unbind()
    return below * above


def coverage_loss(logit: Tensor, covered: Tensor) -> Tensor:
    """Equations 3.3 and 3.4 with the sign of Theorem 4.5: cross-entropy against hits.

    ``covered`` may be hard or soft. It is a label, so no gradient flows into it.
    """
    label = covered.detach().to(logit.dtype)
    return functional.binary_cross_entropy_with_logits(logit, label, reduction="none")


class Interval(NamedTuple):
    """What the heads give each row, as ``(members, batch)``."""

    lower: Tensor
    upper: Tensor
    logit: Tensor  # the log odds that the interval holds the outcome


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
        return ordered_bounds(*self.linear(hidden).unbind(-1))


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
        hit, miss = self.linear(hidden).unbind(-1)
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
