"""The paper's ablation (E.3): intervals first, then a second network for their coverage."""

from dataclasses import dataclass

import numpy as np

from canet.methods.estimator import TrainingRows
from canet.methods.interface import Intervals
from canet.methods.network import Network, Training
from canet.methods.paper import IntervalNetwork


@dataclass(frozen=True)
class TwoNetworks:
    intervals: Network
    coverage: Network


@dataclass(kw_only=True, eq=False, repr=False)
class TwoStage(IntervalNetwork[TwoNetworks]):
    kind = "two_stage"
    state_type = TwoNetworks

    def _fit(self, rows: TrainingRows, training: Training) -> TwoNetworks:
        intervals = self._fit_bounds(rows, training, lambda2=0.0, stage="first stage")
        coverage = Network.fit(
            rows.features,
            rows.z,
            rows.held_out,
            training,
            anchors=intervals.predict(rows.features)[:2].T,
            objective="coverage",
            **self.network_settings(len(rows.z)),
        )
        return TwoNetworks(intervals, coverage)

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        bounds = self.state_.intervals.predict(features)[:2]
        coverage = self.state_.coverage.predict(features, bounds.T)[2]
        return self._from_standard(bounds[0], bounds[1], coverage)
