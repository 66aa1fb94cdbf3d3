"""Each fold's own table: its rows, its scale, and inputs from feature steps of its own."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from canet.data.rows import Rows
from canet.data.schemes import Fold, Folds
from canet.data.tables.scaling import Scale
from canet.model.features.step import FeatureStep, joined
from canet.model.learners.learner import Effort, Estimate, FoldRows, Learner, Predictor, Rescaled
from canet.model.learners.transformed import choose_power


class CrossFitting:
    """Learners see a fold's training rows through this, and are scored here on the others."""

    def __init__(
        self,
        rows: Rows,
        folds: Folds,
        steps: Sequence[FeatureStep],
        scale: Scale,
        unlearnable: Callable[[np.ndarray], list[int]] | None = None,
    ) -> None:
        """``unlearnable`` gives the inputs that these training rows are too few to teach."""
        self.rows, self.folds, self.scale = rows, folds, scale
        # One more table holds all rows on which a serving fold trains.
        served = np.unique(np.concatenate([folds.pairs[at].train for at in folds.serving]))
        self._pairs = list(folds.pairs)
        if len(folds.serving) > 1:
            self._pairs.append(Fold(served, served[:0]))
        self._whole = len(folds) if len(folds.serving) > 1 else folds.serving[0]
        self._scales = [Scale.fit(rows.y[train]) for train, _ in self._pairs]
        self._powers: dict[int, float] = {}
        self._latest: dict[int, FoldRows] = {}
        self._making_table = threading.Lock()
        self._hidden = {
            at: unlearnable(rows.features[train])
            for at, (train, _) in enumerate(folds.pairs)
            if unlearnable and at not in folds.serving
        }
        self._fitted = [
            [
                step.fit_transform(values, own)
                for step, values in zip(steps, own.step_values, strict=True)
            ]
            for own in map(self._standardised, range(len(self._pairs)))
        ]
        self._held_out = list(map(self._held_out_features, range(len(folds))))

    @property
    def steps(self) -> list[FeatureStep]:
        """Fitted for new rows."""
        return [step for step, _ in self._fitted[self._whole]]

    @cached_property
    def cases(self) -> Rows:
        """The held-out rows, each with the inputs that its fold gave it."""
        features = self.folds.pool([each.T for each in self._held_out])[0].T
        return replace(self.rows.take(self.folds.cases), features=np.ascontiguousarray(features))

    def _standardised(self, number: int) -> FoldRows:
        rows, scale = self.rows.take(self._pairs[number].train).for_learning(), self._scales[number]
        y = scale.standardize(rows.y)
        return FoldRows(
            rows.features, y, rows.scheme, rows.weight, None, rows.step_values, scale=scale
        )

    def _table(self, number: int) -> FoldRows:
        """Only the latest is kept, as all folds' tables together may not fit in memory."""
        with self._making_table:
            if number not in self._latest:
                self._latest.clear()
                self._latest[number] = self._new_table(number)
            return self._latest[number]

    def _new_table(self, number: int) -> FoldRows:
        rows, inputs = self._standardised(number), [own for _, own in self._fitted[number]]
        rows = replace(rows, features=self._shown(joined(rows.features, inputs), number))
        if number not in self._powers:
            self._powers[number] = choose_power(rows)
        serves = not len(self._pairs[number].held_out)
        return replace(rows, power=self._powers[number], serves=serves)

    def _shown(self, features: np.ndarray, number: int) -> np.ndarray:
        if hidden := self._hidden.get(number):
            features = features.copy()
            features[:, hidden] = 0
        return features

    def _held_out_features(self, number: int) -> np.ndarray:
        rows = self.rows.take(self._pairs[number].held_out)
        steps = zip(self._fitted[number], rows.step_values, strict=True)
        return joined(rows.features, [step.transform(values) for (step, _), values in steps])

    def fit(self, learner: Learner, effort: Effort) -> "Learned":
        once = learner.steady and self.folds.repeats <= 2  # More are the user's own wish.
        folds = self.folds.first_repeat() if once else self.folds
        predictors = self._predictors(learner, range(len(folds)), effort)
        estimates = [
            predictors[at].predict(self._shown(self._held_out[at], at)) for at in range(len(folds))
        ]
        pooled = folds.pool([np.stack([e.mean, *e.locations, *e.spreads]) for e in estimates])
        mean, *others = pooled.mean(0)
        locations = len(estimates[0].locations)
        estimate = Estimate(mean, others[:locations], others[locations:])
        if learner.steady and len(self.folds.serving) > 1:
            serving = partial(self._predictors, learner, [self._whole], effort, len(folds))
        else:
            serving = partial(list, [predictors[at] for at in folds.serving])
        return Learned(learner, serving, estimate, pooled[:, 0])

    def _predictors(
        self, learner: Learner, numbers: Sequence[int], effort: Effort, first_turn: int = 0
    ) -> list[Predictor]:
        tables = (replace(self._table(at), turn=n) for n, at in enumerate(numbers, first_turn))
        fitted = learner.fit_each(tables, effort)
        return [
            Rescaled(each, (own.mean - self.scale.mean) / self.scale.sd, own.sd / self.scale.sd)
            for each, own in zip(fitted, (self._scales[at] for at in numbers), strict=True)
        ]


class Learned(NamedTuple):
    learner: Learner
    # Its models for new rows. A steady learner's is fitted by this call, once it is wanted.
    serving: Callable[[], list[Predictor]]
    out_of_fold: Estimate  # for the cases
    repeats: np.ndarray  # (repeats, cases): the means that were averaged
