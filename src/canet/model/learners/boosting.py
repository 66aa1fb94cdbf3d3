"""Gradient-boosted trees, kept in LightGBM's own text format."""

import math
import sys
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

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
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=zlib.decompress(self.text.tobytes()).decode())

    def predict(self, features: np.ndarray) -> Estimate:
        if not len(features):
            return Estimate(np.empty(0))
        threads = lightgbm_threads(int(len(features) < 256))
        return Estimate(self._booster.predict(features, num_threads=threads))


class BoostingLearner(Learner):
    name = "boosting"

    def fit(self, rows: FoldRows, effort: Effort) -> Booster:
        import lightgbm

        recipe, seed = effort.recipe, effort.training.seed
        size, rounds = recipe.boosting(rows)
        settings = (
            _SETTINGS | size | {"seed": seed, "num_threads": lightgbm_threads(recipe.threads)}
        )
        whole = lightgbm.Dataset(rows.features, rows.y, weight=rows.weight, params=settings)
        fold = rows.scheme.stopping_fold(recipe.stopping_share, seed)
        train, held_out = (whole.subset(own.tolist()) for own in fold)
        booster = lightgbm.Booster(settings, train).add_valid(held_out, "inner")
        errors: list[float] = []
        while len(errors) < min(rounds, np.argmin(errors or 0) + 1 + recipe.patience):
            booster.update()
            errors.append(booster.eval_valid()[0][2])
        rounds = int(np.argmin(errors)) + 1
        if recipe.refits_boosting:
            booster = lightgbm.Booster(settings, whole)
            for _ in range(rounds := math.ceil(rounds * 1.2)):
                booster.update()
        text = booster.model_to_string(num_iteration=rounds).encode()
        return Booster(np.frombuffer(zlib.compress(text, 1), dtype=np.uint8))
