"""An optimiser and its schedule, by one of CaNet's names or by a ``_target_``."""

import math
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch.optim import Optimizer

from canet import plugins

_WARM_UP = 0.05  # of all steps


def _trainer_of(module: pl.LightningModule) -> pl.Trainer | None:
    """A plain torch loop has none."""
    try:
        return module.trainer
    except RuntimeError:
        return None


def total_steps(module: pl.LightningModule) -> float:
    """Of the fit that is under way, or infinity if its end is not known."""
    trainer = _trainer_of(module)
    steps = trainer.estimated_stepping_batches if trainer else -1
    return steps if steps > 0 else math.inf


def make_optimizer(
    module: pl.LightningModule, choice: str | plugins.Spec, lr: float, weight_decay: float
) -> Optimizer:
    parameters = module.parameters()
    if not isinstance(choice, str):
        optimizer: Optimizer = plugins.build(choice, parameters, lr=lr)
        return optimizer
    if choice == "sgd":
        return torch.optim.SGD(parameters, lr, momentum=0.9, weight_decay=weight_decay)
    # Under mixed precision, Lightning refuses to clip the gradients of a fused optimiser.
    trainer = _trainer_of(module)
    fused = not (trainer and trainer.gradient_clip_val and "mixed" in trainer.precision)
    # The coverage head's gradients are lambda2 times small, so the usual epsilon brakes it.
    return torch.optim.AdamW(parameters, lr, (0.9, 0.99), 1e-12, weight_decay, fused=fused)


def with_schedule(
    choice: str | plugins.Spec, optimizer: Optimizer, steps: float
) -> OptimizerLRScheduler:
    """What ``configure_optimizers`` returns."""
    if not isinstance(choice, str):
        lengths = {
            name: steps for name in ("total_steps", "T_max") if plugins.accepts(choice, name)
        }
        options = {"interval": "step" if lengths else "epoch", "monitor": "val/loss"}
        options |= {key: choice[key] for key in options if key in choice}
        spec = {key: value for key, value in choice.items() if key not in options}
        scheduler = plugins.build(spec, optimizer, **lengths)
        config: Any = options | {"scheduler": scheduler}
        return {"optimizer": optimizer, "lr_scheduler": config}
    if choice == "constant" or steps == math.inf:
        return optimizer

    def cosine(step: int) -> float:
        progress = (step + 0.5) / steps
        return min(progress / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2

    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, cosine)
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}
