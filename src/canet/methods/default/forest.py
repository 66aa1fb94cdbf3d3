"""An extra-trees forest: its mean, and how its trees' votes spread, as signs of difficulty."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from sklearn.ensemble import ExtraTreesRegressor

from canet.methods.default.folds import Folds
from canet.methods.trees import Trees

# Bounds a tree at 65,535 nodes of 8 bytes, and so the kept trees at 64 MB.
_MOST_SAMPLES = 32_768
_SHARES = np.array([0, 0.1, 0.5, 0.9, 1])


class Votes(NamedTuple):
    mean: np.ndarray  # (rows,)
    spread: np.ndarray  # (rows,)
    quantiles: np.ndarray  # (5, rows)


@dataclass(frozen=True)
class Forest:
    trees: Trees

    @classmethod
    def fit(
        cls, features: np.ndarray, z: np.ndarray, folds: Folds, seed: int
    ) -> tuple[Self, Votes]:
        """Also the out-of-bag votes on ``folds.rows``."""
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
        leaves, rows = [tree.value.ravel() for tree in grown], folds.rows
        seen = (np.isin(rows, bag, kind="table") for bag in forest.estimators_samples_)
        out_of_bag = cls(Trees.export(grown, leaves)).predict(features[rows], seen)
        # New rows get as many trees as those rows had, or their intervals would over-cover.
        kept = round(len(grown) * math.exp(-min(_MOST_SAMPLES / len(z), 1)))
        return cls(Trees.export(grown[:kept], leaves[:kept])), out_of_bag

    def predict(self, features: np.ndarray, abstain: Iterable[np.ndarray] = ()) -> Votes:
        """``abstain`` says, for each tree, on which rows it has no vote."""
        votes = np.column_stack(list(self.trees.predictions(features)))
        for tree, rows in enumerate(abstain):
            votes[rows, tree] = np.nan
        votes.sort(axis=1)  # NaN goes last
        last = (~np.isnan(votes)).sum(1) - 1
        quantiles = votes[np.arange(len(votes)), np.outer(_SHARES, last).round().astype(int)]
        return Votes(np.nanmean(votes, 1, float), np.nanstd(votes, 1, float), quantiles)
