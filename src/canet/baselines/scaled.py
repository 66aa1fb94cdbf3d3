"""Networks that give each row a mean and a spread, which a conformal quantile then scales."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from canet.baselines.split_conformal import CalibratedNetwork, SplitConformal
from canet.data.inputs import chunks
from canet.errors import require_number
from canet.estimators.base import TrainingRows
from canet.observer import Training
from canet.predictions.intervals import Intervals
from canet.saving.format import record
from canet.training.network import Network


@record("scaled network")
@dataclass(frozen=True)
class ScaledNetwork(CalibratedNetwork):
    noise: float = 0.0  # a variance that all rows have besides their own


@dataclass(kw_only=True, eq=False, repr=False)
class ScaledConformal(SplitConformal):
    state_type = ScaledNetwork

    def _variances(self, network: Network, layer: np.ndarray) -> np.ndarray:
        """``(members, rows)``: each member's own, from its last hidden layer."""
        raise NotImplementedError

    def _moments(self, network: Network, features: np.ndarray) -> np.ndarray:
        """The mean and the variance of the members' mixture."""
        parts = []
        for chunk in chunks(len(features)):
            layer = network.last_layer(features[chunk])
            means = network.outputs_from(layer)[:, 0]
            parts.append([means.mean(0), means.var(0) + self._variances(network, layer).mean(0)])
        return np.concatenate(parts, axis=1)

    def _calibrated(self, network: Network, rows: TrainingRows, noise: float) -> ScaledNetwork:
        aside, scale = rows.take(rows.fold.held_out), self.schema_.scale
        mean, variance = self._moments(network, aside.features)
        errors = np.abs((aside.y - scale.mean) / scale.sd - mean) / np.sqrt(variance + noise)
        return ScaledNetwork(**vars(CalibratedNetwork.on(aside, network, errors)), noise=noise)

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        state: Any = self.state_
        mean, variance = self._moments(state.network, features)
        reach = state.reach(level) * np.sqrt(variance + state.noise)
        return self._from_standard(mean - reach, mean + reach)


@dataclass(kw_only=True, eq=False, repr=False)
class GaussianEnsemble(ScaledConformal):
    kind = "gaussian_ensemble"

    def _fit(self, rows: TrainingRows, training: Training) -> ScaledNetwork:
        from canet.baselines.modules import GaussianModule

        return self._calibrated(self._fit_network(GaussianModule, rows, training), rows, 0.0)

    def _variances(self, network: Network, layer: np.ndarray) -> np.ndarray:
        variances: np.ndarray = np.exp(2 * network.outputs_from(layer)[:, 1].clip(-20, 20))
        return variances


@dataclass(kw_only=True, eq=False, repr=False)
class MonteCarloDropout(ScaledConformal):
    dropout: float

    kind = "mc_dropout"

    def check_settings(self) -> None:
        super().check_settings()
        require_number("dropout", self.dropout, 0, 1, strict=True)

    def _fit(self, rows: TrainingRows, training: Training) -> ScaledNetwork:
        from canet.baselines.modules import DropoutModule

        network = self._fit_network(DropoutModule, rows, training)
        seen = rows.standardised.take(rows.fold.train)
        own = seen.take(self._stopping_fold(seen).held_out)
        mean, variance = self._moments(network, own.features)
        squared = float(np.mean((own.y - mean) ** 2))
        return self._calibrated(
            network, rows, max(squared - variance.mean(), 0.05 * squared, 1e-12)
        )

    def _variances(self, network: Network, layer: np.ndarray) -> np.ndarray:
        """Over infinitely many passes. The head is linear, so none need be drawn."""
        spread = (layer**2 @ network.weights[-1] ** 2)[..., 0]
        variances: np.ndarray = spread * self.dropout / (1 - self.dropout)
        return variances
