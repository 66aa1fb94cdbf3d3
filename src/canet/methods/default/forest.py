"""An extra-trees forest: its mean, and its spread as a sign of difficulty."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat
from typing import Self

import numpy as np
import torch
from sklearn.ensemble import ExtraTreesRegressor

from canet.methods.default.folds import Folds
from canet.methods.trees import Trees

# Bounds a tree at 65,535 nodes of 8 bytes, and so the kept trees at 64 MB.
_MOST_SAMPLES = 32_768


@dataclass(frozen=True)
class Forest:
    trees: Trees

    @classmethod
    def fit(
        cls, features: np.ndarray, z: np.ndarray, folds: Folds, seed: int
    ) -> tuple[Self, np.ndarray]:
        """Also the out-of-bag mean and spread of ``folds.rows``."""
        n_features = features.shape[1]
        forest = ExtraTreesRegressor(
            200 if len(z) <= 2 * _MOST_SAMPLES else 100,
            max_features=min(max(round(0.8 * n_features), 1), 40 + n_features // 8),
            bootstrap=True,
            max_samples=min(len(z), _MOST_SAMPLES),
            n_jobs=torch.get_num_threads(),
            random_state=seed,
        ).fit(features, z)
        grown = [estimator.tree_ for estimator in forest.estimators_]
        leaves = [tree.value.ravel() for tree in grown]
        rows = folds.rows
        unseen = (~np.isin(rows, bag, kind="table") for bag in forest.estimators_samples_)
        out_of_bag = cls(Trees.export(grown, leaves)).predict(features[rows], unseen)
        # New rows get as many trees as those rows had, or their intervals would over-cover.
        kept = round(len(grown) * math.exp(-min(_MOST_SAMPLES / len(z), 1)))
        kept = len(grown) if folds.few_rows else kept
        return cls(Trees.export(grown[:kept], leaves[:kept])), out_of_bag

    def predict(
        self, features: np.ndarray, voters: Iterable[np.ndarray] | None = None
    ) -> np.ndarray:
        """``(2, rows)``. ``voters`` says, for each tree, for which rows it counts."""
        count, total, squares = np.zeros((3, len(features)))
        for values, votes in zip(
            self.trees.predictions(features), voters or repeat(1), strict=False
        ):
            counted = values.astype(float) * votes
            count += votes
            total += counted
            squares += counted**2
        mean = total / count
        return np.stack([mean, np.sqrt(np.maximum(squares / count - mean**2, 0))])
