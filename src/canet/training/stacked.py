"""Many small networks as one set of tensors, with the member as the first axis."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "silu": functional.silu,
    "hardswish": functional.hardswish,
}
_BIAS_RANGE = 0.3


class StackedLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight)  # (members, in, out)
        self.bias = nn.Parameter(bias)  # (members, 1, out)

    @classmethod
    def drawn(
        cls, n_in: int, n_out: int, generators: Sequence[torch.Generator], gain: float = 1.0
    ) -> Self:
        """Each member draws its weights from its own generator."""

        def uniform(rows: int, bound: float) -> Tensor:
            draws = [torch.rand(rows, n_out, generator=g, dtype=torch.float32) for g in generators]
            return (2 * torch.stack(draws) - 1) * bound * gain

        return cls(uniform(n_in, math.sqrt(3 / n_in)), uniform(1, _BIAS_RANGE))

    @property
    def n_in(self) -> int:
        return self.weight.shape[1]

    def forward(self, inputs: Tensor) -> Tensor:
        """``(members, batch, in)`` to ``(members, batch, out)``."""
        return torch.baddbmm(self.bias, inputs, self.weight)


def in_full_precision(layer: Callable[[Tensor], Tensor], hidden: Tensor) -> Tensor:
    """Under mixed precision a last layer would keep too few digits for bounds and chances."""
    if not torch.is_autocast_enabled(device := hidden.device.type):
        return layer(hidden)
    with torch.autocast(device, enabled=False):
        return layer(at_least_single(hidden))


def at_least_single(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))


class OutputLayer(StackedLinear):
    def forward(self, inputs: Tensor) -> Tensor:
        return in_full_precision(self._product, inputs)

    def _product(self, inputs: Tensor) -> Tensor:
        # With few outputs this product is several times faster than its transpose, and it leaves
        # each output contiguous for the loss.
        return torch.baddbmm(self.bias.mT, self.weight.mT, inputs.mT).mT


def output_layers(
    n_in: int, sizes: list[int], generators: Sequence[torch.Generator]
) -> list[OutputLayer]:
    """A layer of each size, whose outputs start near zero."""
    whole = StackedLinear.drawn(n_in, sum(sizes), generators, gain=0.05)
    parts = (values.detach().split(sizes, -1) for values in (whole.weight, whole.bias))
    return [OutputLayer(w.contiguous(), b.contiguous()) for w, b in zip(*parts, strict=True)]


class StackedPerceptron(nn.Module):
    """The hidden layers of a perceptron for each generator."""

    def __init__(
        self,
        n_features: int,
        generators: Sequence[torch.Generator],
        width: int,
        depth: int,
        activation: str,
    ) -> None:
        super().__init__()
        sizes = itertools.pairwise([n_features] + [width] * depth)
        self.members, self.width, self.activation = len(generators), width, activation
        self.layers = nn.ModuleList(StackedLinear.drawn(*size, generators) for size in sizes)

    def forward(self, features: Tensor) -> Tensor:
        """``([members,] batch, features)`` to ``(members, batch, width)``."""
        hidden = features.expand(self.members, -1, -1)
        for layer in self.layers:
            hidden = ACTIVATIONS[self.activation](layer(hidden))
        return hidden
