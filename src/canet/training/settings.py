"""The values that a network's settings can take."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from canet import limits
from canet.errors import require_choice, require_number, setting
from canet.plugins import require_spec
from canet.training.network import ACTIVATIONS


def member_seeds(seed: int | list[int], members: int) -> list[int]:
    """Numbered so that five one-member runs are the members of one five-member run."""
    if isinstance(seed, list):
        return seed
    return [seed * members + member for member in range(members)]


def torch_seed(settings: Mapping[str, Any], seed: int) -> int | None:
    """Only dropout and the user's own parts may draw from torch's generator."""
    drawing = (settings.get(name) is not None for name in ("backbone", "loss", "dropout"))
    return seed if any(drawing) else None


def plain_numbers(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Lightning refuses some of NumPy's numbers, and cannot read a checkpoint that holds one."""
    return {k: v.item() if isinstance(v, np.generic) else v for k, v in settings.items()}


def check_network(**settings: Any) -> None:
    """Refuse impossible values among the given arguments of ``CaNetModule``."""
    counts = {"members": limits.MAX_MEMBERS, "width": limits.MAX_WIDTH, "depth": limits.MAX_DEPTH}
    choices: dict[str, Sequence[str]] = {
        "activation": list(ACTIVATIONS),
        "optimizer": ["adamw", "sgd"],
        "schedule": ["cosine", "constant"],
        "lambda3_schedule": ["rising", "fixed"],
    }
    for name, value in settings.items():
        if name in counts:
            require_number(name, value, 1, counts[name], whole=True)
        elif (name in ("backbone", "loss") and value is not None) or (
            name in ("optimizer", "schedule") and isinstance(value, dict)
        ):
            require_spec(setting(f"model.{name}"), value)
        elif name in choices:
            require_choice(name, value, choices[name])
        elif name in ("lambda1", "lambda2", "weight_decay"):
            require_number(name, value, 0)
        elif name in ("lambda3", "lambda3_start", "lr"):
            require_number(name, value, 0, strict=True)
        elif name in ("batch_size", "steps_per_epoch"):
            require_number(name, value, 1, limits.MAX_BATCH, whole=True)
