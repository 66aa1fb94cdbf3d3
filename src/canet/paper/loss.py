"""Losses on an interval.

Each gives ``(members, batch)`` terms by name. The term ``loss`` is minimised, and all are logged.
"""

import math

import torch
from torch import Tensor, nn

from canet.errors import CaNetError, require_choice, require_number
from canet.paper.heads import Interval, coverage_loss, soft_coverage

_SHARP_AFTER = 0.8  # of all steps
PerMember = float | list[float]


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


class SoftLoss(nn.Module):
    """A loss that counts hits with sigmoids of sharpness ``lambda3``."""

    lambda1: Tensor
    lambda2: Tensor
    lambda3: Tensor

    def __init__(
        self,
        lambda1: PerMember,
        lambda2: PerMember,
        lambda3: PerMember,
        lambda3_schedule: str = "fixed",
        lambda3_start: float = 5.0,
        members: int = 1,
    ) -> None:
        super().__init__()
        require_choice("lambda3_schedule", lambda3_schedule, ("rising", "fixed"))
        require_number("lambda3_start", lambda3_start, 0, strict=True)
        for name, value in {"lambda1": lambda1, "lambda2": lambda2, "lambda3": lambda3}.items():
            values = value if isinstance(value, list) else [value]
            if isinstance(value, list) and len(values) != members:
                raise CaNetError(f"{name} has {len(values)} values for {members} members")
            for single in values:
                require_number(name, single, 0, strict=name == "lambda3")
            column = torch.tensor(values, dtype=torch.float32)[:, None]
            self.register_buffer(name, column, persistent=False)
        self.start = lambda3_start if lambda3_schedule == "rising" else None
        self.progress = 1.0  # through training; the LightningModule sets it

    def sharpness(self) -> Tensor:
        """Give the slope of the sigmoids at this point of training.

        Returns:
            A column with one value, or with one for each member.
        """
        if self.start is None or not self.training or self.progress >= _SHARP_AFTER:
            return self.lambda3
        # Sharp sigmoids give a missed row no gradient, so they start soft.
        share = self.progress / _SHARP_AFTER
        return torch.minimum(self.lambda3, self.lambda3**share * self.start ** (1 - share))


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

    def forward(self, interval: Interval, y: Tensor) -> dict[str, Tensor]:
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
        missed = 1 - covered  # (3.2)
        assessment = coverage_loss(logit.expand_as(covered), covered)  # (3.4)
        loss = width + self.lambda1 * missed + self.lambda2 * assessment
        return {"loss": loss, "loss_iw": width, "loss_cp": missed, "loss_ca": assessment}


class QualityDrivenLoss(SoftLoss):
    """Pearce et al. (2018): the captured rows' mean width, and ``sqrt(batch) * shortfall^2``.

    The shortfall belongs to the batch, so all its rows get the same.
    """

    level = 0.95

    def forward(self, interval: Interval, y: Tensor) -> dict[str, Tensor]:
        lower, upper, y = _by_row(*interval[:2], y)
        captured, batch = (lower <= y) & (y <= upper), y.shape[-1]
        width = (upper - lower) * captured * batch / captured.sum(-1, keepdim=True).clamp(min=1)
        covered = soft_coverage(lower, upper, y, self.sharpness()).mean(-1, keepdim=True)
        shortfall = math.sqrt(batch) * (self.level - covered).relu().square()
        return {"loss": width + self.lambda1 * shortfall, "loss_iw": width, "loss_cp": shortfall}
