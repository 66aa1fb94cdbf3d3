"""Gradient-boosted trees, kept in LightGBM's own text format."""

import math
import sys
import zlib
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from canet.model.learners.boosted_trees import BoostedTrees
from canet.model.learners.learner import Effort, Estimate, FoldRows, Learner
from canet.saving.format import record

_SETTINGS = {
    "objective": "l2",
    "min_data_in_leaf": 5,
    "min_data_in_bin": 1,
    "feature_fraction": 0.7,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


def lightgbm_threads(wanted: int) -> int:
    """``wanted`` is 0 for OpenMP's own choice."""
    # On macOS, LightGBM and torch bring an OpenMP runtime each, and threads then crash the process.
    return 1 if sys.platform == "darwin" else wanted


@record("booster")
@dataclass(frozen=True)
class Booster:
    text: np.ndarray  # compressed

    @cached_property
    def _trees(self) -> BoostedTrees:
        return BoostedTrees.read(zlib.decompress(self.text.tobytes()).decode())

    def predict(self, features: np.ndarray) -> Estimate:
        """A classifier's is in log odds."""
        return Estimate(self._trees.predict(features))


@dataclass
class BoostingLearner(Learner):
    longer: float = 1  # times the recipe's rounds
    # The rounds that the first fold found, and on how many rows. They serve the other folds too.
    _searched: tuple[int, int] | None = field(default=None, init=False)

    name = "boosting"
    cost = 3
    steady = True

    def fit(self, rows: FoldRows, effort: Effort) -> Booster:
        import lightgbm

        recipe, seed = effort.recipe, effort.training.seed
        size, rounds = recipe.boosting(rows)
        settings = (
            _SETTINGS | size | {"seed": seed, "num_threads": lightgbm_threads(recipe.threads)}
        )
        whole = lightgbm.Dataset(rows.features, rows.y, weight=rows.weight, params=settings)
        boost = partial(lightgbm.train, settings, keep_training_booster=True)
        booster = None
        if recipe.stops_boosting_early and not self._searched:
            fold = rows.scheme.stopping_fold(recipe.stopping_share, seed)
            train, held_out = (whole.subset(own.tolist()) for own in fold)
            stop = lightgbm.early_stopping(recipe.patience, verbose=False)
            booster = boost(train, rounds, [held_out], callbacks=[stop])
            rounds = booster.best_iteration
            if recipe.refits_boosting:
                self._searched = rounds, len(fold.train)
        if self._searched:
            # More rows bear more rounds, and a few inner rows tend to stop too soon.
            found, on_rows = self._searched
            booster, rounds = None, math.ceil(found * (len(rows) / on_rows) ** 0.6) + 8
        if not booster:
            rounds = round(self.longer * rounds)
            booster = boost(whole, rounds)
        text = booster.model_to_string(num_iteration=rounds).encode()
        return Booster(np.frombuffer(zlib.compress(text, 1), dtype=np.uint8))
