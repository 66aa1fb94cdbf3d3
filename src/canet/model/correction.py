"""The coverage head's correction of each row's distribution function.

The head stretches or shrinks the row's density about its median, which keeps the function monotone.
It learns from out-of-fold hits at many widths, and starts from what trees make of the same hits.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from canet.model.learners.trees import Trees
from canet.model.mixture import Mixture
from canet.model.recipe import Recipe
from canet.model.support import Support
from canet.saving.format import record
from canet.schemes import Folds, Rows, sample_rows

# The head is trained on the hits of the density's central intervals with these masses.
MASSES = np.array([0.3, 0.55, 0.75, 0.9])
MOST_STRETCH = 0.5  # of the factor's logarithm
_TREES_SHARE = 0.6  # of what the trees find, since a part of it is noise
_STANDARD_ERRORS = 0.25


@record("correction")
@dataclass(frozen=True)
class Correction:
    trees: Trees  # of the logarithm of the factor
    most_stretch: float = MOST_STRETCH

    def start(self, inputs: np.ndarray, mixture: Mixture) -> np.ndarray:
        found: np.ndarray = self.trees.predict(_with_spread(inputs, mixture)).mean(0, float)
        return found

    def apply(self, mixture: Mixture, start: np.ndarray, head: np.ndarray) -> Mixture:
        """``head`` has a row for each member."""
        factor = np.exp((self.most_stretch * np.tanh((start + head) / self.most_stretch)).mean(0))
        return mixture.moved(mixture.median() * (1 - factor), factor)


def _with_spread(inputs: np.ndarray, mixture: Mixture) -> np.ndarray:
    return np.column_stack([inputs, np.log(mixture.spread).astype(np.float32)])


def fit_trees(
    rows: Rows, mixture: Mixture, ranks: np.ndarray, folds: Folds, recipe: Recipe, seed: int
) -> tuple[Correction, np.ndarray]:
    """Also each row's start, out of fold. ``ranks`` are as ``outcome_ranks`` gives them."""
    from sklearn.tree import ExtraTreeRegressor

    features = _with_spread(rows.features, mixture)
    # The share of all central intervals that miss the outcome, which is uniform if all is well.
    missed = np.abs(2 * expit(ranks) - 1)
    excess = 2 * _TREES_SHARE * (missed - np.average(missed, weights=rows.weight))
    random, grown, starts = np.random.default_rng(seed), [], []
    count, most_rows, settings = recipe.correction_trees(features.shape[1])
    for train, held_out in folds.pairs:
        train = train[sample_rows(len(train), most_rows)]
        given = np.asfortranarray(features[train]), excess[train], rows.weights[train]
        own = [
            ExtraTreeRegressor(random_state=each, **settings).fit(*given, check_input=False).tree_
            for each in random.integers(2**31, size=count).tolist()
        ]
        starts.append(np.mean([tree.predict(features[held_out]).ravel() for tree in own], 0))
        grown += own
    trees = Trees.export(grown, [tree.value.ravel() for tree in grown])
    return Correction(trees), folds.pool(starts)[0]


def central_bounds(mixture: Mixture, support: Support) -> tuple[np.ndarray, np.ndarray]:
    """``(masses, rows)``."""
    rows = np.ones(len(mixture.spread))
    lower, upper = (
        support.nearest(np.stack([mixture.quantile(odds * rows) for odds in side]))
        for side in (logit((1 - MASSES) / 2), logit((1 + MASSES) / 2))
    )
    return lower, upper


def helps(
    corrected: Mixture,
    mixture: Mixture,
    bounds: tuple[np.ndarray, np.ndarray],
    rows: Rows,
    support: Support,
) -> bool:
    """Whether held-out hits lean the way of the correction. If not, it is left out.

    Only its direction is judged: out of fold it has a fifth of the trees, and so more noise.
    """
    hit = (bounds[0] <= rows.y) & (rows.y <= bounds[1])
    before, after = (each.mass(*bounds, support) for each in (mixture, corrected))
    moved = after - before
    leaning = (hit - before) * (moved - np.average(moved, 1, rows.weights, keepdims=True))
    gains = np.bincount(rows.scheme.blocks, leaning.sum(0) * rows.weights)
    return bool(gains.mean() > _STANDARD_ERRORS * gains.std() / math.sqrt(len(gains)))
