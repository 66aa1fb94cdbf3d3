"""An optimiser and its schedule, by one of CaNet's names or by a ``_target_``."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch.optim import Optimizer

from canet import plugins

_WARM_UP = 0.05  # of all steps


def make_optimizer(
    choice: str | plugins.Spec,
    parameters: Iterable[torch.Tensor],
    lr: float,
    weight_decay: float,
    fused: bool = True,
) -> Optimizer:
    if not isinstance(choice, str):
        optimizer: Optimizer = plugins.build(choice, parameters, lr=lr)
        return optimizer
    if choice == "sgd":
        return torch.optim.SGD(parameters, lr, momentum=0.9, weight_decay=weight_decay)
    # The coverage head's gradients are lambda2 times small, so the usual epsilon brakes it.
    return torch.optim.AdamW(parameters, lr, (0.9, 0.99), 1e-12, weight_decay, fused=fused)


def with_schedule(choice: str | plugins.Spec, optimizer: Optimizer, steps: float) -> Any:
    """What ``configure_optimizers`` returns."""
    if not isinstance(choice, str):
        lengths = {
            name: steps for name in ("total_steps", "T_max") if plugins.accepts(choice, name)
        }
        options = {"interval": "step" if lengths else "epoch", "monitor": "val/loss"}
        options |= {key: choice[key] for key in options if key in choice}
        spec = {key: value for key, value in choice.items() if key not in options}
        scheduler = plugins.build(spec, optimizer, **lengths)
        return {"optimizer": optimizer, "lr_scheduler": options | {"scheduler": scheduler}}
    if choice == "constant" or steps == math.inf:
        return optimizer

    def cosine(step: int) -> float:
        progress = (step + 0.5) / steps
        return min(progress / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2

    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, cosine)
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}
