"""An extra-trees forest: its mean, and how its trees' votes spread, as signs of difficulty."""

from dataclasses import dataclass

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

    def fit(self, rows: FoldRows, effort: Effort) -> Forest:
        from sklearn.ensemble import ExtraTreesRegressor

        recipe, n_features = effort.recipe, rows.features.shape[1]
        forest = ExtraTreesRegressor(
            recipe.trees,
            max_features=min(max(round(0.8 * n_features), 1), 40 + n_features // 8),
            bootstrap=len(rows) > recipe.most_tree_rows,
            max_samples=recipe.most_tree_rows if len(rows) > recipe.most_tree_rows else None,
            n_jobs=recipe.threads,
            random_state=effort.training.seed,
        )
        # The last digits, which change with the target's unit, would otherwise decide between ties.
        forest.fit(rows.features, rows.y.astype(np.float32), rows.weight)
        grown = [tree.tree_ for tree in forest.estimators_]
        return Forest(Trees.export(grown, [t.value.ravel() for t in grown]), recipe.vote_shares)

    def refits(self, repeats: int) -> int:
        # New rows get as many trees as held-out rows had, or their intervals would over-cover.
        return repeats
