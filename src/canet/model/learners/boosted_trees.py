"""LightGBM's trees as arrays, so that predictions and exported models need no LightGBM."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from canet.model.learners.trees import rounded_down

# At a time, which keeps a level's arrays in the cache.
_MOST_ROWS, _MOST_CELLS = 256, 2**20
_ZERO = float(np.float32(1e-35))  # LightGBM reads an input no larger than this as zero.


class _Level(NamedTuple):
    """The splits at one depth of all trees. Their places follow those of the leaves."""

    places: slice
    feature: np.ndarray
    threshold: np.ndarray  # (splits, 1), as are the next two
    single_threshold: np.ndarray  # for single-precision inputs
    blank_goes_right: np.ndarray
    left: np.ndarray
    right: np.ndarray


@dataclass(frozen=True)
class BoostedTrees:
    """The trees are small, so making every comparison is quicker than walking down each tree."""

    levels: list[_Level]  # the deepest first
    roots: np.ndarray  # their places
    first_leaves: np.ndarray  # (trees, 1)
    leaf_numbers: np.ndarray  # each within its tree
    leaf_values: np.ndarray

    @classmethod
    def read(cls, text: str) -> Self:
        """From LightGBM's text format, with numeric splits only."""

        def field(name: str, kind: type = np.intp) -> np.ndarray:
            numbers = " ".join(re.findall(f"\n{name}=(.*)", text))
            return np.fromstring(numbers.strip(), kind, sep=" ")

        sizes, values = field("num_leaves"), field("leaf_value", float)
        feature, threshold = field("split_feature"), field("threshold", float)
        threshold[threshold == -_ZERO] = np.nextafter(-_ZERO, -1)
        first_leaves = sizes.cumsum() - sizes
        first_splits = len(values) + first_leaves - np.arange(len(sizes))
        # Nodes are numbered with all leaves first. A child that is a leaf is written as ~leaf.
        tree = np.arange(len(sizes)).repeat(sizes - 1)
        children = np.stack([field("left_child"), field("right_child")])
        children = np.where(
            children < 0, first_leaves[tree] + ~children, first_splits[tree] + children
        )
        # Bit 3 says that training saw blanks, and bit 1 that they go left. Else a blank is a zero.
        flags = field("decision_type")
        blank_goes_right = np.where(flags & 8, flags & 2 == 0, threshold < 0)
        roots = np.where(sizes > 1, first_splits, first_leaves)
        depths, nodes = [], roots
        while len(splits := nodes[nodes >= len(values)] - len(values)):
            depths.append(splits)
            nodes = children[:, splits].ravel()
        places, levels, start = np.arange(len(values) + len(feature)), [], len(values)
        by_split = threshold, rounded_down(threshold), blank_goes_right
        for splits in reversed(depths):
            own = slice(start, start := start + len(splits))
            places[len(values) + splits] = np.arange(own.start, own.stop)
            columns = (each[splits, None] for each in by_split)
            levels.append(_Level(own, feature[splits], *columns, *places[children[:, splits]]))
        numbers = np.arange(len(values)) - first_leaves.repeat(sizes)
        numbers = numbers.astype(np.min_scalar_type(numbers.max()))
        return cls(levels, places[roots], first_leaves[:, None], numbers, values)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """The sum of the trees."""
        sums = np.empty(len(features))
        size = min(_MOST_CELLS // len(self.leaf_values) + 1, _MOST_ROWS)
        for start in range(0, len(features), size):
            leaves = self._leaves(features[start : start + size].T.copy())
            # Along the last axis, so that the order of the sum is the same for any number of rows.
            values = self.leaf_values.take(leaves.T.copy() + self.first_leaves.T)
            sums[start : start + size] = values.sum(1)
        return sums

    def _leaves(self, columns: np.ndarray) -> np.ndarray:
        """``(trees, rows)``. From the leaves upwards, each split passes on one child's leaf."""
        n_leaves, blanks = len(self.leaf_values), np.isnan(columns).any()
        shape = 2 * n_leaves - len(self.roots), columns.shape[1]
        reached = np.empty(shape, self.leaf_numbers.dtype)
        reached[:n_leaves] = self.leaf_numbers[:, None]
        single = columns.dtype == np.float32
        for level in self.levels:
            cells = columns.take(level.feature, 0)
            goes_right = cells > (level.single_threshold if single else level.threshold)
            if blanks:
                goes_right |= np.isnan(cells) & level.blank_goes_right
            # Arithmetic beats np.where, which branches. The difference may wrap round.
            left, step = reached.take(level.left, 0), reached.take(level.right, 0)
            step -= left
            step *= goes_right.view(np.uint8)
            np.add(left, step, out=reached[level.places])
        return reached.take(self.roots, 0)
