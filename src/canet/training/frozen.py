"""A network that the user has trained, which is only ever read."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from canet.data.items.batches import Input, in_blocks, parts_of
from canet.errors import CaNetError, setting
from canet.saving.format import record
from canet.training.backbones import (
    CustomNetwork,
    Given,
    called,
    make_backbone,
    spec_of,
    state_of,
    wrong_output,
)


@record("frozen network")
@dataclass(frozen=True)
class FrozenNetwork(CustomNetwork):
    """One member, run as a copy. Its last layer ends in its own prediction, if it has one."""

    @classmethod
    def of(cls, given: Given) -> Self:
        """With no heads yet."""
        template = given if isinstance(given, nn.Module) else None
        with torch.random.fork_rng(devices=[]):
            state = state_of(make_backbone(given) if template is None else template)
        return cls("", [], [], spec_of(given), 0, [state], template)

    def read(self, x: Input) -> np.ndarray:
        """``(rows, hidden + 1)``. The last column is NaN if the network predicts nothing."""
        (network,) = self.backbones
        n_rows = len(next(iter(x.values())) if isinstance(x, dict) else x)
        latest: dict[str, Any] = {}
        layers = (each for each in network.modules() if list(each.parameters(recurse=False)))
        hooks = [
            each.register_forward_pre_hook(lambda _, a: latest.update(given=a)) for each in layers
        ]
        try:
            with torch.no_grad():
                output = called(network, x)
        finally:
            for hook in hooks:
                hook.remove()
        predicts = isinstance(output, Tensor) and output.numel() == n_rows
        hidden = _as_rows(latest.get("given", ()), output) if predicts else output
        if not predicts and (getattr(output, "ndim", 0) != 2 or len(output) != n_rows):
            raise wrong_output(output, n_rows, "(rows, hidden) or (rows,)")
        hidden, output = (
            each.reshape(n_rows, -1).cpu().double().numpy() for each in (hidden, output)
        )
        if not (np.isfinite(hidden).all() and np.isfinite(output).all()):
            raise CaNetError(f"{setting('model.backbone')} gives values that are not finite")
        return np.column_stack([hidden, output if predicts else np.full(n_rows, np.nan)])

    def layers(self, items: np.ndarray) -> np.ndarray:
        """As ``read``, but no row is read twice in a fit."""
        if items.flat[0].layer is not None:
            return np.stack([item.layer for item in items.flat])
        return np.concatenate([self.read(parts_of(own).x) for own in in_blocks(items)])

    def last_layer(self, features: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.layers(features))[None]


def _as_rows(given: tuple[Any, ...], prediction: Tensor) -> Tensor:
    """A last layer's input, averaged over any tokens, whose number may differ between batches."""
    hidden = given[0] if given else None
    if not isinstance(hidden, Tensor) or hidden.shape[:1] != (prediction.numel(),):
        return prediction
    return hidden.double().mean(1) if hidden.ndim == 3 else hidden
