"""Quantile regression forest (Meinshausen, 2006), grown by the quantile-forest package."""

from dataclasses import dataclass

import numpy as np
import torch
from quantile_forest import RandomForestQuantileRegressor

from canet.errors import require_number
from canet.methods.estimator import TrainingRows
from canet.methods.interface import IntervalMethod, Intervals
from canet.methods.network import Training
from canet.methods.trees import Trees

_LEAF_ROWS = (5, 7, 10, 14, 20)


@dataclass(frozen=True)
class QuantileTrees:
    # The package keeps one outcome in each leaf. Here a leaf holds its place in ``outcomes``,
    # so that a bound can equal an outcome exactly.
    trees: Trees
    outcomes: np.ndarray

    def quantiles(self, features: np.ndarray, level: float) -> np.ndarray:
        """Lower bound, upper bound and median."""
        places = np.column_stack(list(self.trees.predictions(features))).astype(np.intp)
        return np.quantile(self.outcomes[places], [(1 - level) / 2, (1 + level) / 2, 0.5], axis=1)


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
        if self.leaf_rows or len(rows.y) > 2_500:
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
        forest = RandomForestQuantileRegressor(
            self.trees,
            min_samples_leaf=leaf_rows,
            max_features=float(self.feature_share),
            n_jobs=torch.get_num_threads(),
            random_state=training.seed,
        ).fit(rows.features[~rows.held_out], rows.y[~rows.held_out])
        grown = [estimator.tree_ for estimator in forest.estimators_]
        kept = np.asarray(forest.forest_.y_train_leaves)[:, :, 0, 0] - 1
        places = [own[: tree.node_count] for own, tree in zip(kept, grown, strict=True)]
        return QuantileTrees(Trees.export(grown, places), np.array(forest.forest_.y_train)[0])

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        lower, upper, median = self.state_.quantiles(features, level)
        return Intervals(lower, upper, median, np.full(len(features), np.nan))
