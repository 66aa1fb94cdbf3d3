"""The three lambdas of the loss (3.5), and how lambda3 rises in training."""

import torch
from torch import Tensor, nn

from canet.errors import CaNetError, require_choice, require_number

_SHARP_AFTER = 0.8  # of all steps
PerMember = float | list[float]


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
