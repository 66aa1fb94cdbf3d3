"""scikit-learn's trees as plain arrays, so that a saved forest needs no pickle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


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
            # Rounded down, a threshold divides single-precision inputs just as before.
            threshold = tree.threshold.astype(np.float32)
            too_high = threshold > tree.threshold
            threshold[too_high] = np.nextafter(threshold[too_high], -np.inf)
            feature.append(_compact(np.where(leaf, tree.n_features, tree.feature)))
            value.append(np.where(leaf, predictions, threshold).astype(np.float32))
            right.append(_compact(np.where(leaf, np.arange(len(leaf)), tree.children_right)))
        starts = np.cumsum([0, *map(len, value)])
        return cls(starts, np.concatenate(feature), np.concatenate(value), np.concatenate(right))

    def predictions(self, features: np.ndarray) -> Iterator[np.ndarray]:
        """Each tree's prediction for all rows."""
        n_rows, n_features = features.shape
        cells = np.pad(features, ((0, 0), (0, 1)), constant_values=np.inf).ravel()
        for nodes in map(slice, self.starts, self.starts[1:]):
            feature, right = (array[nodes].astype(np.intp) for array in (self.feature, self.right))
            value = self.value[nodes]
            # Indexing by the comparison is several times faster than np.where, which branches.
            children = np.column_stack([np.arange(1, len(right) + 1), right]).ravel()
            reached, rows = np.empty(n_rows, dtype=np.intp), np.arange(n_rows)
            node, steps = np.zeros_like(reached), 10
            while len(rows):
                first_cell = rows * (n_features + 1)
                for _ in range(steps):
                    goes_right = cells.take(first_cell + feature.take(node)) > value.take(node)
                    node = children.take(2 * node + goes_right)
                reached[rows] = node
                inner = np.flatnonzero(feature.take(node) < n_features)
                rows, node, steps = rows.take(inner), node.take(inner), 4
            yield value.take(reached)


def _compact(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.min_scalar_type(numbers.max()))
