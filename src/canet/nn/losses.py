"""Loss terms. Inputs are ``(members, batch)``; each term is a mean over the batch."""

import math

import torch
from torch import Tensor
from torch.nn import functional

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
    return functional.binary_cross_entropy_with_logits(logit, label, reduction="none").mean(-1)


def canet_terms(
    lower: Tensor, upper: Tensor, logit: Tensor, y: Tensor, sharpness: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The width (3.1), the soft coverage (3.2) and the coverage assessment loss (3.4)."""
    covered = soft_coverage(lower, upper, y, sharpness)
    return (upper - lower).mean(-1), covered.mean(-1), coverage_loss(logit, covered)


def quality_driven_terms(
    lower: Tensor, upper: Tensor, y: Tensor, sharpness: Tensor, level: float
) -> tuple[Tensor, Tensor]:
    """Pearce et al. (2018): the captured rows' mean width, and ``sqrt(batch) * shortfall^2``."""
    captured = (lower <= y) & (y <= upper)
    width = ((upper - lower) * captured).sum(-1) / captured.sum(-1).clamp(min=1)
    shortfall = (level - soft_coverage(lower, upper, y, sharpness).mean(-1)).relu()
    return width, math.sqrt(y.shape[-1]) * shortfall.square()
