"""The paper's loss, equations 3.1 to 3.5, for each row. The mean over rows is the caller's."""

import torch
from torch import Tensor
from torch.nn import functional

from canet.errors import CaNetError, setting
from canet.paper.lambdas import SoftLoss

# Beyond this a sigmoid's gradient underflows to subnormal numbers, which slow some processors.
_SATURATED = 30.0


def soft_coverage(lower: Tensor, upper: Tensor, y: Tensor, sharpness: Tensor | float) -> Tensor:
    """``sigmoid(s (upper - y)) * sigmoid(s (y - lower))``: the soft hit of (3.2)."""
    margins = sharpness * torch.stack([upper - y, y - lower])
    below, above = functional.hardtanh(margins, -_SATURATED, _SATURATED).sigmoid().unbind()
    return below * above


def coverage_loss(logit: Tensor, covered: Tensor) -> Tensor:
    """Equations 3.3 and 3.4 with the sign of Theorem 4.5: cross-entropy against hits.

    ``covered`` may be hard or soft. It is a label, so no gradient flows into it.
    """
    label = covered.detach().to(logit.dtype)
    return functional.binary_cross_entropy_with_logits(logit, label, reduction="none")


class CaNetLoss(SoftLoss):
    """The paper's combined loss (3.5), of width, misses and the coverage estimate.

    Each lambda is one number, or a list with one for each member.

    Args:
        lambda1: The weight of misses. A larger one gives wider intervals.
        lambda2: The weight of the coverage estimate's cross-entropy.
        lambda3: The slope of the sigmoids that tell a hit from a miss.
        lambda3_schedule: ``"fixed"``, or ``"rising"``, which reaches ``lambda3`` after four fifths
            of training. Outside ``CaNetModule``, move the attribute ``progress`` from 0 to 1
            yourself.
        lambda3_start: The slope at which ``"rising"`` begins.
        members: The number of networks that are trained side by side.
    """

    def forward(self, interval: tuple[Tensor, Tensor, Tensor], y: Tensor) -> dict[str, Tensor]:
        """Compute each row's loss.

        Args:
            interval: ``(lower, upper, logit)`` from the two heads, each of shape ``(batch,)`` or
                ``(members, batch)``.
            y: The outcomes, of that shape or ``(batch, 1)``.

        Returns:
            A dict with a value for each row under ``loss``, which is to be minimised, and under its
            unweighted terms ``loss_iw`` (width), ``loss_cp`` (misses) and ``loss_ca`` (the
            estimate).
        """
        lower, upper, logit, y = _by_row(*interval, y)
        covered = soft_coverage(lower, upper, y, self.sharpness())
        width = upper - lower  # (3.1)
        missed = 1 - covered  # one minus (3.2)
        assessment = coverage_loss(logit.expand_as(covered), covered)  # (3.4)
        loss = width + self.lambda1 * missed + self.lambda2 * assessment  # (3.5)
        return {"loss": loss, "loss_iw": width, "loss_cp": missed, "loss_ca": assessment}


def named_terms(result: object) -> dict[str, Tensor]:
    """What the user's own loss returned, in the form that ``CaNetLoss`` returns."""
    terms = {"loss": result} if isinstance(result, Tensor) else result
    if not isinstance(terms, dict) or "loss" not in terms:
        raise CaNetError(
            f'{setting("model.loss")} must return a tensor, or a dict with the key "loss"'
        )
    return {name: torch.atleast_2d(term) for name, term in terms.items()}


def _by_row(*tensors: Tensor) -> list[Tensor]:
    """With the rows last. A column beside a vector would broadcast to every pair of rows."""
    rows = max(each.shape[-1] if each.ndim else 1 for each in tensors)
    own = [each[..., 0] if rows > 1 and each.shape[-2:] == (rows, 1) else each for each in tensors]
    if own[0].shape[-1:] != own[-1].shape[-1:] and rows > 1:
        shapes = tuple(tensors[0].shape), tuple(tensors[-1].shape)
        raise CaNetError(
            f"the bounds have shape {shapes[0]} but y has {shapes[1]}; give one outcome a row"
        )
    return own
