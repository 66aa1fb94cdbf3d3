"""Quantile regression forest (Meinshausen, 2006), with one outcome kept in each leaf."""

from dataclasses import dataclass

import numpy as np

from canet.errors import require_number
from canet.estimators.base import TrainingRows
from canet.estimators.interface import IntervalMethod
from canet.model.learners.trees import Trees
from canet.model.recipe import Recipe
from canet.observer import Training
from canet.predictions.intervals import Intervals
from canet.saving.format import record

_LEAF_ROWS = (5, 7, 10, 14, 20)


@record("quantile trees")
@dataclass(frozen=True)
class QuantileTrees:
    # A leaf holds the index of one of ``outcomes``, so that a bound can equal an outcome exactly.
    trees: Trees
    outcomes: np.ndarray

    def quantiles(self, features: np.ndarray, level: float) -> np.ndarray:
        """Lower bound, upper bound and median."""
        outcomes = self.outcomes[self.trees.predict(features).astype(np.intp)]
        return np.quantile(outcomes, [(1 - level) / 2, (1 + level) / 2, 0.5], axis=0)


@dataclass(kw_only=True, eq=False, repr=False)
class QuantileForest(IntervalMethod[QuantileTrees]):
    trees: int
    leaf_rows: int | None
    feature_share: float

    kind = "qrf"
    state_type = QuantileTrees

    def check_settings(self) -> None:
        super().check_settings()
        require_number("trees", self.trees, 1, 5000, whole=True)
        if self.leaf_rows is not None:
            require_number("leaf_rows", self.leaf_rows, 1, whole=True)
        require_number("feature_share", self.feature_share, 0.001, 1)

    def _fit(self, rows: TrainingRows, training: Training) -> QuantileTrees:
        if self.leaf_rows or not Recipe(len(rows)).few_rows:
            return self._grow(rows, training, self.leaf_rows or _LEAF_ROWS[0])
        # On few rows of little noise the trees agree, and small leaves cover too little.
        features, y = rows.features[rows.held_out], rows.y[rows.held_out]
        tried = []
        for leaf_rows in _LEAF_ROWS:
            forest = self._grow(rows, training, leaf_rows)
            lower, upper, _ = forest.quantiles(features, self.level)
            tried.append((((lower <= y) & (y <= upper)).mean(), forest))
            if tried[-1][0] >= self.level:
                break
        return max(tried, key=lambda pair: pair[0])[1]

    def _grow(self, rows: TrainingRows, training: Training, leaf_rows: int) -> QuantileTrees:
        import torch
        from sklearn.ensemble import RandomForestRegressor

        seen, rng = rows.take(rows.fold.train), np.random.default_rng(training.seed)
        forest = RandomForestRegressor(
            self.trees,
            min_samples_leaf=leaf_rows,
            max_features=float(self.feature_share),
            n_jobs=torch.get_num_threads(),
            random_state=training.seed,
        ).fit(seen.features, seen.y, seen.weight)
        kept = []
        for tree, bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
            # The last of the shuffled rows that reach a leaf stays in it.
            drawn, indices = rng.permutation(bag), np.zeros(tree.tree_.node_count)
            indices[tree.apply(seen.features)[drawn]] = drawn
            kept.append(indices)
        grown = [estimator.tree_ for estimator in forest.estimators_]
        return QuantileTrees(Trees.export(grown, kept), seen.y)

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        lower, upper, median = self.state_.quantiles(features, level)
        return Intervals(lower, upper, median, np.full(len(features), np.nan))
