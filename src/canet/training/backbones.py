"""The user's own backbone: a module for each member, and what a fit leaves of them."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from canet import plugins
from canet.data.items.batches import Input, in_blocks, parts_of, placed
from canet.data.items.item import has_items
from canet.errors import CaNetError, setting
from canet.saving.format import UNSAVED, record
from canet.training.network import Network

# A module is copied for each member, with its weights. The others make a new one for each.
Given = plugins.Spec | nn.Module | Callable[..., nn.Module]
_FOR_IMAGES = "canet.training.convolutions.SmallConvolutions"


class Measured(NamedTuple):
    """A backbone whose width is known, so that it need not be tried on a table's features."""

    given: Given
    width: int
    n_features: int = 0  # with which it is built, unless it reads items


Backbone = Given | Measured


def make_backbone(given: Given, n_features: int = 0) -> nn.Module:
    sized = {"n_features": n_features} if n_features else {}
    if isinstance(given, nn.Module):
        return copy.deepcopy(given)
    network = plugins.build(given | sized) if isinstance(given, dict) else given(**sized)
    if not isinstance(network, nn.Module):
        raise CaNetError(f"{setting('model.backbone')} must give an nn.Module, not {network!r}")
    return network


def called(network: nn.Module, x: Input) -> Any:
    """With one line for a network that cannot take this input."""
    try:
        return network(placed(x, network))
    except (RuntimeError, TypeError, ValueError, KeyError, IndexError, AttributeError) as error:
        found = f"a dict of {', '.join(x)}" if isinstance(x, dict) else f"shape {tuple(x.shape)}"
        reason = " ".join(str(error).split())
        raise CaNetError(
            f"{setting('model.backbone')} must take x as its one argument, but fails on {found}: "
            f"{reason}"
        ) from error


def wrong_output(output: object, n_rows: int, wanted: str = "(rows, hidden)") -> CaNetError:
    found = f"shape {tuple(output.shape)}" if isinstance(output, Tensor) else type(output).__name__
    return CaNetError(
        f"{setting('model.backbone')} must map x to one {wanted} tensor, but {n_rows} rows gave "
        f"{found}"
    )


def _measured(given: Given, x: Input, n_rows: int, n_features: int = 0) -> Measured:
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        hidden = called(make_backbone(given, n_features).float().eval(), x)
    if not isinstance(hidden, Tensor) or hidden.ndim != 2 or len(hidden) != n_rows:
        raise wrong_output(hidden, n_rows)
    return Measured(given, hidden.shape[1], n_features)


def for_features(settings: Mapping[str, Any], features: np.ndarray) -> dict[str, Any]:
    """A module's settings, with a backbone that has been tried on the rows if they are items."""
    if not has_items(features):
        return dict(settings)
    x, given = parts_of(features[:2]).x, settings.get("backbone")
    if given is None:
        if not (isinstance(x, Tensor) and x.ndim == 4 and x.is_floating_point()):
            raise CaNetError(
                "only images of shape (channels, height, width) have a built-in backbone; give "
                f"{setting('model.backbone')}"
            )
        given = {"_target_": _FOR_IMAGES, "channels": x.shape[1]}
    return {**settings, "backbone": _measured(given, x, 2)}


def _hidden(network: nn.Module, features: Tensor | np.ndarray) -> Tensor:
    if isinstance(features, Tensor):
        hidden: Tensor = network(features)
        return hidden
    blocks = [features] if network.training else in_blocks(features)
    return torch.cat([called(network, parts_of(items).x) for items in blocks])


class SeparateBackbones(nn.Module):
    """The members run one after another, so that any module will do."""

    def __init__(self, backbone: Backbone, n_features: int, seeds: Sequence[int]) -> None:
        super().__init__()
        if not isinstance(backbone, Measured):
            backbone = _measured(backbone, torch.zeros(2, n_features).float(), 2, n_features)
        # In a tuple, the user's own module is not among this one's parameters.
        self.measured, self.width, self.members = backbone, backbone.width, len(seeds)
        self.networks = nn.ModuleList()
        with torch.random.fork_rng(devices=[]):
            for seed in seeds:
                torch.default_generator.manual_seed(seed)
                network = make_backbone(backbone.given, backbone.n_features)
                self.networks.append(network.float().train())

    def forward(self, features: Tensor | np.ndarray) -> Tensor:
        """``([members,] batch, features)`` to ``(members, batch, width)``."""
        each = [features] * self.members if features.ndim == 2 else features
        pairs = zip(self.networks, each if len(each) > 1 else [each[0]] * self.members, strict=True)
        return torch.stack([_hidden(network, own) for network, own in pairs])

    def export(self, weight: np.ndarray, bias: np.ndarray) -> "CustomNetwork":
        """With this last layer."""
        given, _, n_features = self.measured
        states = list(map(state_of, self.networks))
        template = given if isinstance(given, nn.Module) else None
        n_features = 0 if template else n_features
        return CustomNetwork("", [weight], [bias], spec_of(given), n_features, states, template)


def spec_of(given: Given) -> plugins.Spec:
    """How a saved model names it."""
    if isinstance(given, nn.Module):
        return {"_target_": f"{type(given).__module__}.{type(given).__qualname__}"}
    if not isinstance(given, dict):
        raise CaNetError("only a backbone that is named by a _target_ can be exported")
    return given


def _settings(network: nn.Module) -> list[tuple[str, type, str]]:
    """What the weights leave open, such as a stride or an activation."""

    def attributes(layer: nn.Module) -> str:
        own = {k: v for k, v in vars(layer).items() if not k.startswith("_") and k != "training"}
        return repr(own)

    return [(name, type(layer), attributes(layer)) for name, layer in network.named_modules()]


def state_of(network: nn.Module) -> dict[str, np.ndarray]:
    def array(values: Tensor) -> np.ndarray:
        widened = values.float() if values.dtype == torch.bfloat16 else values
        return widened.detach().cpu().numpy().copy()

    return {name: array(values) for name, values in network.state_dict().items()}


@record("custom network")
@dataclass(frozen=True)
class CustomNetwork(Network):
    """``weights`` and ``biases`` are the heads' alone."""

    backbone: plugins.Spec
    n_features: int  # with which it is built; 0 for none
    states: list[dict[str, np.ndarray]]
    # The module that the user gave, whose copies take the states in place of new ones.
    template: nn.Module | None = field(default=None, metadata=UNSAVED)
    needs_template: bool = False  # whether its class alone would build another module

    def to_save(self) -> Self:
        if self.template is None:
            return self
        try:
            with torch.random.fork_rng(devices=[]):
                alike = _settings(make_backbone(self.backbone)) == _settings(self.template)
        except CaNetError:
            alike = False
        return replace(self, needs_template=not alike)

    def with_template(self, template: nn.Module) -> Self:
        network = replace(self, template=template)
        assert network.backbones  # It is refused now if the weights do not fit.
        return network

    def select(self, members: Sequence[int]) -> Self:
        return replace(super().select(members), states=[self.states[at] for at in members])

    @classmethod
    def join(cls, networks: Sequence[Self]) -> Self:
        states = [state for network in networks for state in network.states]
        return replace(super().join(networks), states=states)

    @cached_property
    def backbones(self) -> list[nn.Module]:
        with torch.random.fork_rng(devices=[]):
            return list(map(self._restored, self.states))

    def _restored(self, state: dict[str, np.ndarray]) -> nn.Module:
        if self.needs_template and self.template is None:
            raise CaNetError(
                f"the backbone was a {self.backbone['_target_']} with arguments of its own; give "
                "canet.load one like it as backbone="
            )
        try:
            given = self.backbone if self.template is None else self.template
            network = make_backbone(given, self.n_features)
            # Saving makes a vector of a single number, such as BatchNorm's count of batches.
            shapes = {name: values.shape for name, values in network.state_dict().items()}
            tensors = {name: torch.tensor(values) for name, values in state.items()}
            single = [name for name in tensors if shapes.get(name) == ()]
            network.load_state_dict(tensors | {name: tensors[name].reshape(()) for name in single})
        except (RuntimeError, CaNetError) as error:
            if self.template is not None:
                raise CaNetError("the saved weights do not fit the module in backbone=") from error
            raise CaNetError(
                f"{self.backbone['_target_']} has changed since the model was saved, and its "
                "weights no longer fit; restore that code, or fit again"
            ) from error
        return network.eval()

    def last_layer(self, features: np.ndarray) -> np.ndarray:
        if not len(features):
            return np.empty((self.members, 0, self.weights[0].shape[1]))
        rows = features if has_items(features) else torch.tensor(features, dtype=torch.float32)
        with torch.no_grad():
            layers = [_hidden(network.float(), rows).cpu() for network in self.backbones]
        return torch.stack(layers).double().numpy()

    def _forward(self, features: np.ndarray) -> np.ndarray:
        return self.outputs_from(self.last_layer(features))
