"""An extra-trees forest: its mean, and how its trees' votes spread, as signs of difficulty."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from canet.model.learners.learner import Effort, Estimate, FoldRows, Learner
from canet.model.learners.trees import Trees
from canet.saving.format import record


@record("forest")
@dataclass(frozen=True)
class Forest:
    trees: Trees
    shares: list[float]  # the quantiles of the votes that it reports

    def predict(self, features: np.ndarray) -> Estimate:
        ordered = np.sort(self.trees.predict(features).T.copy(), axis=1)
        quantiles = ordered.T[np.round(np.multiply(self.shares, len(self.trees) - 1)).astype(int)]
        spreads = [ordered.std(1, float), *np.diff(quantiles, axis=0)]
        return Estimate(ordered.mean(1, float), list(quantiles), spreads)


class ForestLearner(Learner):
    """Each fold grows trees of its own, since out-of-bag votes would ignore units and time."""

    name = "forest"
    steady = signals = True

    def fit(self, rows: FoldRows, effort: Effort) -> Forest:
        from sklearn.tree import ExtraTreeRegressor

        recipe, n_features = effort.recipe, rows.features.shape[1]
        tried = min(max(round(0.8 * n_features), 1), 40 + n_features // 8)
        sampled = len(rows) > recipe.most_tree_rows
        # Trees read columns. Where each draws its own rows, only those are laid out so.
        all_features = np.asarray(rows.features, np.float32, order="C" if sampled else "F")
        # The last digits, which change with the target's unit, would otherwise decide between ties.
        all_y = rows.y.astype(np.float32)

        # On a small table, scikit-learn's own forest spends most of its time on checks.
        def grow(seed: int) -> Any:
            features, y, weight = all_features, all_y, rows.weight
            if sampled:
                drawn = np.random.default_rng(seed).integers(len(rows), size=recipe.most_tree_rows)
                own, times = np.unique(drawn, return_counts=True)
                features, y = np.asfortranarray(features[own]), y[own]
                weight = 1.0 * times if weight is None else weight[own] * times
            # A leaf of one row would hold that row's outcome.
            tree = ExtraTreeRegressor(max_features=tried, min_samples_leaf=2, random_state=seed)
            return tree.fit(features, y, weight, check_input=False).tree_

        seeds = np.random.default_rng(effort.training.seed).integers(2**31, size=recipe.trees)
        with ThreadPoolExecutor(recipe.threads) as pool:
            grown = list(pool.map(grow, seeds.tolist()))
        return Forest(Trees.export(grown, [t.value.ravel() for t in grown]), recipe.vote_shares)
