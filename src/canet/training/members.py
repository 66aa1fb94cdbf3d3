"""An ensemble's layers: how they start, and the arrays that a fit leaves of them."""

import numpy as np
import torch
from torch import Tensor, nn

from canet import limits
from canet.errors import CaNetError
from canet.training.backbones import Backbone, SeparateBackbones
from canet.training.network import Network
from canet.training.settings import check_network, member_seeds
from canet.training.stacked import OutputLayer, StackedLinear, StackedPerceptron, output_layers

Backbones = StackedPerceptron | SeparateBackbones


def build_members(
    n_features: int,
    head_sizes: list[int],
    members: int,
    seed: int | list[int],
    width: int,
    depth: int,
    activation: str,
    backbone: Backbone | None,
) -> tuple[Backbones, list[OutputLayer]]:
    """The members' hidden layers, and a linear layer on them for each head."""
    check_network(members=members, width=width, depth=depth, activation=activation)
    n_weights = members * width * (n_features + (depth - 1) * width)
    if n_weights > limits.MAX_WEIGHTS:
        raise CaNetError(
            f"the networks would have {n_weights:,} weights and the limit is "
            f"{limits.MAX_WEIGHTS:,}; lower members, width or depth"
        )
    seeds = member_seeds(seed, members)
    generators = [torch.Generator().manual_seed(own) for own in seeds]
    hidden: Backbones
    if backbone is None:
        hidden = StackedPerceptron(n_features, generators, width, depth, activation)
    else:
        hidden = SeparateBackbones(backbone, n_features, seeds)
    return hidden, output_layers(hidden.width, head_sizes, generators)


def export_members(backbone: Backbones, *heads: nn.Module) -> Network:
    """A copy of the weights, with the heads joined into one last layer."""
    last = [layer for head in heads for layer in _linear_layers(head)]
    weight = _array(torch.cat([layer.weight for layer in last], -1))
    bias = _array(torch.cat([layer.bias for layer in last], -1))
    if isinstance(backbone, SeparateBackbones):
        return backbone.export(weight, bias)
    hidden = _linear_layers(backbone)
    weights = [*(_array(layer.weight) for layer in hidden), weight]
    biases = [*(_array(layer.bias) for layer in hidden), bias]
    return Network(backbone.activation, weights, biases)


def _linear_layers(module: nn.Module) -> list[StackedLinear]:
    return [layer for layer in module.modules() if isinstance(layer, StackedLinear)]


def _array(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy().copy()
