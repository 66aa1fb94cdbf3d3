"""Migrations of the weights and checkpoints that users have stored of a ``CaNetModule``."""

from typing import Any

from torch import Tensor, nn

from canet.errors import CaNetError


def split_the_heads(module: nn.Module, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    """Version 0.1.0 stored the backbone and both heads as one ``network``."""
    hidden = f"{prefix}network.hidden."
    for key in [key for key in state if key.startswith(hidden)]:
        state[f"{prefix}backbone.layers.{key.removeprefix(hidden)}"] = state.pop(key)
    for part in ("weight", "bias"):
        if (both := state.pop(f"{prefix}network.head.{part}", None)) is not None:
            state[f"{prefix}interval_head.linear.{part}"] = both[..., :2]
            state[f"{prefix}coverage_head.linear.{part}"] = both[..., 2:]


def require_papers_objective(checkpoint: dict[str, Any]) -> None:
    """The weights of another objective may have the same shapes, and mean something else."""
    objective = checkpoint.get("hyper_parameters", {}).get("objective", "canet")
    if objective != "canet":
        raise CaNetError(
            f"this checkpoint was trained with objective={objective!r}, and CaNetModule has only "
            "the paper's; open it with the release that wrote it, or train again"
        )
