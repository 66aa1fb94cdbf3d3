"""scikit-learn's trees as plain arrays, so that a saved forest needs no pickle."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from canet.saving.format import record

_WALKS = 16_384  # from root to leaf at a time, which keeps their arrays in the cache


@record("trees")
@dataclass(frozen=True)
class Trees:
    """Nodes in depth-first order, so that a left child follows its parent.

    A leaf is its own right child, and tests a column past the last, which is always infinite.
    """

    starts: np.ndarray  # (trees + 1,)
    feature: np.ndarray
    value: np.ndarray  # the threshold, or in a leaf the prediction
    right: np.ndarray

    @classmethod
    def export(cls, trees: Sequence[Any], leaf_values: Sequence[np.ndarray]) -> Self:
        feature, value, right = [], [], []
        for tree, predictions in zip(trees, leaf_values, strict=True):
            leaf = tree.children_left < 0
            threshold = rounded_down(tree.threshold)
            feature.append(_compact(np.where(leaf, tree.n_features, tree.feature)))
            value.append(np.where(leaf, predictions, threshold).astype(np.float32))
            right.append(_compact(np.where(leaf, np.arange(len(leaf)), tree.children_right)))
        starts = np.cumsum([0, *map(len, value)])
        return cls(starts, np.concatenate(feature), np.concatenate(value), np.concatenate(right))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def _children(self) -> np.ndarray:
        """Each node's left child, then its right. Indexing beats np.where, which branches."""
        right = self.right + np.repeat(self.starts[:-1], np.diff(self.starts))
        return np.column_stack([np.arange(1, len(right) + 1), right]).astype(np.int32).ravel()

    def predict(self, features: np.ndarray) -> np.ndarray:
        """``(trees, rows)``."""
        n_rows, n_features = features.shape
        cells = np.pad(features, ((0, 0), (0, 1)), constant_values=np.inf).ravel()
        result = np.empty((len(self), n_rows), dtype=np.float32)
        together = max(_WALKS // max(n_rows, 1), 1)
        for first in range(0, len(self), together):
            roots = self.starts[:-1][first : first + together]
            first_cells = np.tile(np.arange(n_rows) * (n_features + 1), len(roots))
            leaves = self._walk(roots.repeat(n_rows), first_cells, cells, n_features)
            result[first : first + together] = self.value.take(leaves).reshape(len(roots), n_rows)
        return result

    def _walk(
        self, node: np.ndarray, first_cell: np.ndarray, cells: np.ndarray, n_features: int
    ) -> np.ndarray:
        reached, walks, steps = np.empty_like(node), np.arange(len(node)), 10
        while len(walks):
            for _ in range(steps):
                # Every index is valid, and "wrap" is the mode that checks them fastest.
                cell = cells.take(first_cell + self.feature.take(node, mode="wrap"), mode="wrap")
                goes_right = cell > self.value.take(node, mode="wrap")
                node = self._children.take(2 * node + goes_right, mode="wrap").astype(np.intp)
            reached[walks] = node
            inner = np.flatnonzero(self.feature.take(node) < n_features)
            walks, node, first_cell = (each.take(inner) for each in (walks, node, first_cell))
            steps = 4
        return reached


def rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """In single precision, where they divide single-precision inputs in the same way."""
    largest = np.finfo(np.float32).max
    single: np.ndarray = thresholds.clip(-largest, largest).astype(np.float32)
    too_high = single > thresholds
    single[too_high] = np.nextafter(single[too_high], -np.inf)
    return single


def _compact(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.min_scalar_type(numbers.max()))
