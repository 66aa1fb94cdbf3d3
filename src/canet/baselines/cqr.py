"""Conformalised quantile regression (Romano, Patterson and Candès, 2019), on a network."""

from dataclasses import dataclass

import numpy as np

from canet.baselines.split_conformal import CalibratedNetwork, SplitConformal
from canet.estimators.base import TrainingRows
from canet.observer import Training
from canet.paper.ensemble import IntervalEnsemble
from canet.predictions.intervals import Intervals


@dataclass(kw_only=True, eq=False, repr=False)
class ConformalizedQuantiles(SplitConformal):
    kind = "cqr"

    def _fit(self, rows: TrainingRows, training: Training) -> CalibratedNetwork:
        from canet.baselines.modules import QuantileModule

        network = self._fit_network(QuantileModule, rows, training, level=float(self.level))
        aside, scale = rows.take(rows.fold.held_out), self.schema_.scale
        lower, upper = IntervalEnsemble(network).predict(aside.features)
        z = (aside.y - scale.mean) / scale.sd
        return CalibratedNetwork.on(aside, network, np.maximum(lower - z, z - upper))

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        state = self.state_
        lower, upper = IntervalEnsemble(state.network).predict(features)
        # A hair more, so that rounding never excludes an outcome whose score equals the quantile.
        margin = state.quantile(level) + 1e-9
        middle = (lower + upper) / 2  # A negative margin could make the bounds cross.
        return self._from_standard(
            np.minimum(lower - margin, middle), np.maximum(upper + margin, middle)
        )
