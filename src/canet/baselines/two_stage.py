"""The paper's ablation (E.3): intervals first, then a second network for their coverage."""

from dataclasses import dataclass

import numpy as np

from canet.estimators.base import TrainingRows
from canet.estimators.paper import PaperNetwork
from canet.observer import Training
from canet.paper.ensemble import IntervalEnsemble, hit_probability
from canet.saving.format import record
from canet.training.network import Network


@record("two networks")
@dataclass(frozen=True)
class TwoNetworks:
    intervals: IntervalEnsemble
    coverage: Network

    def predict(self, features: np.ndarray) -> np.ndarray:
        coverage = self.coverage.outputs(features, lambda each: hit_probability(each).mean(0))
        return np.vstack([self.intervals.predict(features)[:2], coverage])


@dataclass(kw_only=True, eq=False, repr=False)
class TwoStage(PaperNetwork[TwoNetworks]):
    kind = "two_stage"
    state_type = TwoNetworks

    def _fit(self, rows: TrainingRows, training: Training) -> TwoNetworks:
        from canet.assessors.head_module import CoverageModule
        from canet.training.fitting import fit_network

        lambda1 = self._lambda1(rows, training, lambda2=0.0)
        intervals = self._fit_bounds(rows, training, "first stage", lambda1=lambda1, lambda2=0.0)
        settings = self.network_settings(len(rows))
        lower, upper, _ = intervals.predict(rows.features)
        coverage = fit_network(
            CoverageModule,
            rows.standardised,
            [rows.fold],
            training,
            known={"lower": lower, "upper": upper},
            binning=training.observer.binning,
            **{key: value for key, value in settings.items() if not key.startswith("lambda")},
        )
        return TwoNetworks(intervals, coverage)
