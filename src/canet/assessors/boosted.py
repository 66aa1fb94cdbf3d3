"""A LightGBM classifier of hits."""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from canet.assessors.constant import Constant
from canet.assessors.inputs import interval_context
from canet.assessors.interface import BoundedRows, CoverageEstimator, FittedEstimator
from canet.data.tables.scaling import Scale
from canet.errors import require_number
from canet.model.learners.boosting import Booster, lightgbm_threads
from canet.observer import Training
from canet.saving.format import record

_SETTINGS = {
    "objective": "binary",
    "min_data_in_leaf": 20,
    "lambda_l2": 10,
    "max_bin": 63,
    "feature_fraction": 0.7,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
_PATIENCE = 40


def _inputs(features: np.ndarray, lower: np.ndarray, upper: np.ndarray, scale: Scale) -> np.ndarray:
    signals = interval_context(features, lower, upper, scale).signals
    return np.hstack([features, signals], dtype=np.float32)


@record("boosted assessment")
@dataclass(frozen=True)
class BoostedAssessment(FittedEstimator):
    booster: Booster

    def coverage(
        self, features: np.ndarray, lower: np.ndarray, upper: np.ndarray, scale: Scale
    ) -> np.ndarray:
        return np.asarray(expit(self.booster.predict(_inputs(features, lower, upper, scale)).mean))

    def describe(self) -> list[str]:
        return ["The coverage comes from a LightGBM classifier of hits."]


@dataclass
class Boosted(CoverageEstimator):
    leaves: int = 4
    lr: float = 0.08
    rounds: int = 1_000  # at most; a fifth of the training rows says when to stop

    name = "boosted"

    def __post_init__(self) -> None:
        require_number("assessor.leaves", self.leaves, 2, 4_096, whole=True)
        require_number("assessor.lr", self.lr, 0, strict=True)
        require_number("assessor.rounds", self.rounds, 1, whole=True)

    def fit(self, bounded: BoundedRows, training: Training) -> FittedEstimator:
        import lightgbm

        rows, hit = bounded.rows, bounded.hit
        fold = rows.scheme.stopping_fold(0.2, training.seed)
        if len(np.unique(hit[fold.train])) < 2:
            return Constant().fit(bounded, training)
        settings = _SETTINGS | {
            "num_leaves": self.leaves,
            "learning_rate": self.lr,
            "seed": training.seed,
            "num_threads": lightgbm_threads(int(len(rows) <= 20_000)),
        }
        inputs = _inputs(rows.features, bounded.lower, bounded.upper, bounded.scale)
        whole = lightgbm.Dataset(inputs, 1.0 * hit, weight=rows.weights, params=settings)
        train, held_out = (whole.subset(own.tolist()) for own in fold)
        stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
        trial = lightgbm.train(settings, train, self.rounds, [held_out], callbacks=[stop])
        text = lightgbm.train(settings, whole, max(trial.best_iteration, 1)).model_to_string()
        return BoostedAssessment(Booster(np.frombuffer(zlib.compress(text.encode(), 1), np.uint8)))
