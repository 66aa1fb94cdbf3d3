"""The user's own backbone: a module for each member, and what a fit leaves of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from canet import plugins
from canet.errors import CaNetError, setting
from canet.saving.format import record
from canet.training.network import Network

Backbone = plugins.Spec | Callable[..., nn.Module]


class SeparateBackbones(nn.Module):
    """The members run one after another, so that any module will do."""

    def __init__(self, backbone: Backbone, n_features: int, seeds: Sequence[int]) -> None:
        super().__init__()
        self.given, self.n_features, self.members = backbone, n_features, len(seeds)
        if isinstance(backbone, dict):
            make = partial(plugins.build, backbone | {"n_features": n_features})
        else:
            make = partial(backbone, n_features=n_features)
        self.networks = nn.ModuleList()
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            for seed in seeds:
                torch.default_generator.manual_seed(seed)
                if not isinstance(network := make(), nn.Module):
                    raise CaNetError(
                        f"{setting('model.backbone')} must give an nn.Module, not {network!r}"
                    )
                hidden = network.float().eval()(torch.zeros(2, n_features, dtype=torch.float32))
                self.networks.append(network.train())
        if getattr(hidden, "ndim", 0) != 2 or len(hidden) != 2:
            raise CaNetError(
                f"{setting('model.backbone')} must map (rows, features) to one (rows, hidden) "
                "tensor"
            )
        self.width = hidden.shape[1]

    def forward(self, features: Tensor) -> Tensor:
        """``([members,] batch, features)`` to ``(members, batch, width)``."""
        pairs = zip(self.networks, features.expand(self.members, -1, -1), strict=True)
        return torch.stack([network(own) for network, own in pairs])

    def export(self, weight: np.ndarray, bias: np.ndarray) -> "CustomNetwork":
        """With this last layer."""
        if not isinstance(self.given, dict):
            raise CaNetError("only a backbone that is named by a _target_ can be exported")
        states = [
            {
                name: values.detach().cpu().numpy().copy()
                for name, values in own.state_dict().items()
            }
            for own in self.networks
        ]
        return CustomNetwork("", [weight], [bias], self.given, self.n_features, states)


@record("custom network")
@dataclass(frozen=True)
class CustomNetwork(Network):
    """``weights`` and ``biases`` are the heads' alone."""

    backbone: plugins.Spec
    n_features: int
    states: list[dict[str, np.ndarray]]

    def select(self, members: Sequence[int]) -> Self:
        return replace(super().select(members), states=[self.states[at] for at in members])

    @classmethod
    def join(cls, networks: Sequence[Self]) -> Self:
        states = [state for network in networks for state in network.states]
        return replace(super().join(networks), states=states)

    @cached_property
    def _backbones(self) -> SeparateBackbones:
        backbones = SeparateBackbones(self.backbone, self.n_features, [0] * self.members)
        for network, state in zip(backbones.networks, self.states, strict=True):
            try:
                network.load_state_dict({name: torch.tensor(v) for name, v in state.items()})
            except RuntimeError as error:
                raise CaNetError(
                    f"{self.backbone['_target_']} has changed since the model was saved, and its "
                    "weights no longer fit; restore that code, or fit again"
                ) from error
        return backbones.eval()

    def _forward(self, features: np.ndarray) -> np.ndarray:
        if not len(features):
            return np.empty((self.members, self.weights[0].shape[-1], 0))
        with torch.no_grad():
            hidden = self._backbones(torch.tensor(features, dtype=torch.float32)).double().numpy()
        outputs: np.ndarray = (hidden @ self.weights[0] + self.biases[0]).swapaxes(1, 2)
        return outputs
