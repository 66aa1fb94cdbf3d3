"""Many small networks as one set of tensors, with the member as the first axis."""

import itertools
import math
from collections.abc import Callable, Sequence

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
    """A linear layer per member. Each draws its weights from its own generator."""

    def __init__(
        self, n_in: int, n_out: int, generators: Sequence[torch.Generator], gain: float = 1.0
    ) -> None:
        super().__init__()

        def uniform(rows: int, bound: float) -> nn.Parameter:
            draws = [
                torch.rand(rows, n_out, generator=generator, dtype=torch.float32)
                for generator in generators
            ]
            return nn.Parameter((2 * torch.stack(draws) - 1) * bound * gain)

        self.weight = uniform(n_in, math.sqrt(3 / n_in))  # (members, in, out)
        self.bias = uniform(1, _BIAS_RANGE)  # (members, 1, out)

    def forward(self, inputs: Tensor) -> Tensor:
        """``(members, batch, in)`` to ``(members, batch, out)``."""
        return torch.baddbmm(self.bias, inputs, self.weight)


class StackedHead(StackedLinear):
    def forward(self, inputs: Tensor) -> Tensor:
        """``(members, batch, in)`` to ``(members, out, batch)``.

        With few outputs this product is several times faster than its transpose, and it leaves
        each output contiguous for the loss.
        """
        return torch.baddbmm(self.bias.mT, self.weight.mT, inputs.mT)


class StackedNetwork(nn.Module):
    """A perceptron per seed, whose outputs start near zero."""

    def __init__(
        self,
        n_features: int,
        n_outputs: int,
        seeds: Sequence[int],
        width: int,
        depth: int,
        activation: str,
    ) -> None:
        super().__init__()
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        sizes = [n_features] + [width] * depth
        self.members = len(seeds)
        self.activation = ACTIVATIONS[activation]
        self.hidden = nn.ModuleList(
            StackedLinear(n_in, n_out, generators) for n_in, n_out in itertools.pairwise(sizes)
        )
        self.head = StackedHead(sizes[-1], n_outputs, generators, gain=0.05)

    def forward(self, features: Tensor) -> Tensor:
        """``([members,] batch, features)`` to ``(members, outputs, batch)``."""
        if features.ndim == 2:
            features = features.expand(self.members, -1, -1)
        for layer in self.hidden:
            features = self.activation(layer(features))
        outputs: Tensor = self.head(features)
        return outputs
