"""A trained stack of perceptrons, as plain arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from canet.data.schemes import Folds
from canet.saving.format import record


def _hardswish(values: np.ndarray) -> np.ndarray:
    gate = values * (1 / 6)
    gate += 0.5
    values *= gate.clip(0, 1, out=gate)
    return values


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    # NumPy compares with an array several times as fast as with a number.
    "relu": lambda x: np.maximum(x, np.zeros(x.shape[-2:], x.dtype), out=x),
    "silu": lambda x: x * expit(x),
    "hardswish": _hardswish,
}
# Every matrix product has this many rows and double precision, so that a row's result does not
# depend on the others.
_TILE = 64
_ACTIVATIONS_AT_ONCE = 2**16  # They then stay in the cache.


@record("network")
@dataclass(frozen=True)
class Network:
    """The last layer is linear. The record that holds the network says what its outputs mean."""

    activation: str
    weights: list[np.ndarray]  # (members, in, out)
    biases: list[np.ndarray]  # (members, 1, out)

    @property
    def members(self) -> int:
        return len(self.weights[0])

    def select(self, members: Sequence[int]) -> Self:
        weights, biases = ([a[list(members)] for a in each] for each in (self.weights, self.biases))
        return replace(self, weights=weights, biases=biases)

    @classmethod
    def join(cls, networks: Sequence[Self]) -> Self:
        """One stack with the members of all."""
        weights = map(np.concatenate, zip(*(each.weights for each in networks), strict=True))
        biases = map(np.concatenate, zip(*(each.biases for each in networks), strict=True))
        return replace(networks[0], weights=list(weights), biases=list(biases))

    def outputs(
        self, features: np.ndarray, combine: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> np.ndarray:
        """``(members, outputs, rows)``, or what ``combine`` makes of it, a block at a time."""
        per_tile = _TILE * self.members * self.weights[0].shape[-1]
        size = _TILE * max(_ACTIVATIONS_AT_ONCE // per_tile, 1)
        blocks = (features[start : start + size] for start in range(0, len(features) or 1, size))
        return np.concatenate([combine(self._forward(block)) for block in blocks], -1)

    def to_save(self) -> Self:
        return self

    def last_layer(self, features: np.ndarray) -> np.ndarray:
        """``(members, rows, width)``: what the heads read."""
        below = replace(self, weights=self.weights[:-1], biases=self.biases[:-1])
        return ACTIVATIONS[self.activation](below.outputs(features).swapaxes(1, 2).copy())

    def outputs_from(self, last_layer: np.ndarray) -> np.ndarray:
        """``(members, outputs, rows)``."""
        outputs: np.ndarray = (last_layer @ self.weights[-1] + self.biases[-1]).swapaxes(1, 2)
        return outputs

    def out_of_fold(
        self,
        features: np.ndarray,
        folds: Folds,
        combine: Callable[[np.ndarray], np.ndarray] = lambda outputs: outputs.mean(0),
    ) -> np.ndarray:
        """``(repeats, values, cases)``. Member ``m`` was trained on fold ``m % len(folds)``."""
        own = (self.select(range(fold, self.members, len(folds))) for fold in range(len(folds)))
        pairs = zip(own, folds.pairs, strict=True)
        return folds.pool([net.outputs(features[fold.held_out], combine) for net, fold in pairs])

    @cached_property
    def _layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The biases fill a tile, as short rows are slow to broadcast."""
        layers = zip(self.weights, (bias.repeat(_TILE, 1) for bias in self.biases), strict=True)
        return [(w[:, None].astype(float), b[:, None].astype(float)) for w, b in layers]

    def _forward(self, features: np.ndarray) -> np.ndarray:
        n_rows, n_features = features.shape
        hidden = np.zeros((-(-n_rows // _TILE), _TILE, n_features))
        hidden.reshape(-1, n_features)[:n_rows] = features
        for depth, (weight, bias) in enumerate(self._layers):
            hidden = (ACTIVATIONS[self.activation](hidden) if depth else hidden) @ weight
            hidden += bias
        outputs = hidden.reshape(self.members, -1, hidden.shape[-1])[:, :n_rows]
        return outputs.swapaxes(1, 2).copy()
