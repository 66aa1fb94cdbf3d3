"""What the blend asks of a learner."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from canet.data.rows import Rows
from canet.data.tables.scaling import Scale
from canet.model.recipe import Recipe
from canet.observer import Training
from canet.saving.format import record


class Estimate(NamedTuple):
    """A learner's prediction, in standard deviations of the target. Arrays are ``(rows,)``."""

    mean: np.ndarray
    # What else it knows of each row, which the density may use.
    locations: Sequence[np.ndarray] = ()
    spreads: Sequence[np.ndarray] = ()


class Predictor(Protocol):
    def predict(self, features: np.ndarray) -> Estimate: ...


class Spread(Protocol):
    def of(self, features: np.ndarray) -> np.ndarray:
        """By which each row's error is known to be larger."""


@dataclass(frozen=True, kw_only=True)
class FoldRows(Rows):
    """One fold's training rows. Nothing here depends on the outcome of any other row."""

    scale: Scale  # by which y was standardised
    turn: int = 0  # among the learner's fits, each of which has its own seed
    serves: bool = False  # whether what is fitted here is for new rows alone
    power: float = 1  # of the outcome, under which these rows look most additive; 0 is the log

    @property
    def outcomes(self) -> np.ndarray:
        """In their own units, and not below zero through rounding."""
        return self.scale.restore(self.y).clip(0 if self.scale.low >= 0 else -np.inf)


class Effort(NamedTuple):
    """How hard to work, and with what seed and devices."""

    recipe: Recipe
    training: Training


class Learner:
    """A subclass gives ``name`` and ``fit``, or ``fit_each`` if it can do all folds at once.

    It is never shown the rows on which it will be scored.
    """

    name: str
    cost: float = 2  # against a fit's other parts, for its progress bar and their order
    # A steady learner gains little from a mean of its fits. One draw of the folds then judges it,
    # and one fit on all rows serves new rows. Else they get the mean of the folds' own models.
    steady: bool = False
    signals: bool = False  # whether it is kept with no weight, for what it says of a row's risk
    fallback: bool = False  # whether it keeps the weight that the others have not clearly earned
    # Learners are fitted side by side. Lightning hears Ctrl-C only in the calling thread, and other
    # libraries keep their settings there.
    needs_calling_thread: bool = False

    def fit(self, rows: FoldRows, effort: Effort) -> Predictor:
        raise NotImplementedError

    def spread(self) -> Spread | None:
        """If it knows the size of each row's error without being taught."""
        return None

    def fit_each(self, folds: Iterable[FoldRows], effort: Effort) -> list[Predictor]:
        seed, predictors = effort.training.seed, []
        for rows in folds:
            training = replace(effort.training, seed=(seed * 1009 + rows.turn) % 2**31)
            predictors.append(self.fit(rows, effort._replace(training=training)))
        return predictors


@record("average")
@dataclass(frozen=True)
class Average:
    """The mean of one learner's models."""

    predictors: list[Predictor]

    def predict(self, features: np.ndarray) -> Estimate:
        parts = zip(*(each.predict(features) for each in self.predictors), strict=True)
        return Estimate(*(sum(map(np.asarray, part)) / len(part) for part in parts))  # type: ignore[arg-type]


@record("rescaled")
@dataclass(frozen=True)
class Rescaled:
    predictor: Predictor
    shift: float
    factor: float

    def predict(self, features: np.ndarray) -> Estimate:
        mean, locations, spreads = self.predictor.predict(features)
        moved = [self.shift + self.factor * values for values in (mean, *locations)]
        return Estimate(moved[0], moved[1:], [self.factor * values for values in spreads])
