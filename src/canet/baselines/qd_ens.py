"""Quality-driven ensembles (Pearce et al., 2018)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from canet.estimators.base import TrainingRows
from canet.estimators.paper import IntervalNetwork
from canet.model.recipe import Recipe
from canet.observer import MAIN_STAGE, Training
from canet.paper.ensemble import IntervalEnsemble

_LENGTHS = (8, 15, 30, 60, 120)  # steps per epoch


@dataclass(kw_only=True, eq=False, repr=False)
class QualityDrivenEnsemble(IntervalNetwork[IntervalEnsemble]):
    """The level enters its loss, so ``lambda1`` needs no search."""

    lambda1: float

    kind = "qd_ens"
    state_type = IntervalEnsemble

    def _module(self, training: Training) -> Callable[..., Any]:
        from canet.baselines.modules import QualityDrivenModule

        return partial(QualityDrivenModule, level=float(self.level))

    def _fit_bounds(
        self, rows: TrainingRows, training: Training, stage: str = MAIN_STAGE, **changes: Any
    ) -> IntervalEnsemble:
        return replace(super()._fit_bounds(rows, training, stage, **changes), widening=1.96)

    def _fit(self, rows: TrainingRows, training: Training) -> IntervalEnsemble:
        if self.steps_per_epoch is None and Recipe(len(rows)).few_rows:
            steps = self._best_length(rows, training)
            return self._fit_bounds(rows, training, steps_per_epoch=steps)
        return self._fit_bounds(rows, training)

    def _best_length(self, rows: TrainingRows, training: Training) -> int:
        """On few rows, longer training narrows the intervals until they overfit. Stop before."""
        held = rows.take(rows.fold.held_out)
        weight = held.scheme.calibration_weights(held.weight)
        best = _LENGTHS[0]
        for steps in _LENGTHS[1:]:
            stage = f"trial of {steps} steps"
            ensemble = self._fit_bounds(rows, training, stage=stage, steps_per_epoch=steps)
            lower, upper = ensemble.predict(held.features)
            if np.average((lower <= held.z) & (held.z <= upper), weights=weight) < self.level:
                break
            best = steps
        return best
