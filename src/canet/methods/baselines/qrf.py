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


@dataclass(frozen=True)
class QuantileTrees:
    # The package keeps one outcome in each leaf. Here a leaf holds its place in ``outcomes``,
    # so that a bound can equal an outcome exactly.
    trees: Trees
    outcomes: np.ndarray


@dataclass(kw_only=True, eq=False, repr=False)
class QuantileForest(IntervalMethod[QuantileTrees]):
    trees: int
    leaf_rows: int
    feature_share: float

    kind = "qrf"
    state_type = QuantileTrees

    def check_settings(self) -> None:
        super().check_settings()
        require_number("trees", self.trees, 1, 5000, whole=True)
        require_number("leaf_rows", self.leaf_rows, 1, whole=True)
        require_number("feature_share", self.feature_share, 0.001, 1)

    def _fit(self, rows: TrainingRows, training: Training) -> QuantileTrees:
        forest = RandomForestQuantileRegressor(
            self.trees,
            min_samples_leaf=self.leaf_rows,
            max_features=float(self.feature_share),
            n_jobs=torch.get_num_threads(),
            random_state=training.seed,
        ).fit(rows.features[~rows.held_out], rows.y[~rows.held_out])
        grown = [estimator.tree_ for estimator in forest.estimators_]
        kept = np.asarray(forest.forest_.y_train_leaves)[:, :, 0, 0] - 1
        places = [own[: tree.node_count] for own, tree in zip(kept, grown, strict=True)]
        return QuantileTrees(Trees.export(grown, places), np.array(forest.forest_.y_train)[0])

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        places = np.column_stack(list(self.state_.trees.predictions(features))).astype(np.intp)
        shares = [(1 - level) / 2, (1 + level) / 2, 0.5]
        lower, upper, median = np.quantile(self.state_.outcomes[places], shares, axis=1)
        return Intervals(lower, upper, median, np.full(len(features), np.nan))
