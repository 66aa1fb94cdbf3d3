"""Split conformal prediction (Lei et al., 2018) around a network with squared loss."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from canet.data.rows import Rows
from canet.data.schemes import Fold, fold_of
from canet.errors import CaNetError, require_number, setting
from canet.estimators.base import TrainingRows
from canet.estimators.neural import NeuralMethod
from canet.observer import Training
from canet.predictions.conformal import calibration_split, conformal_quantile
from canet.predictions.intervals import Intervals
from canet.saving.format import record
from canet.training.network import Network


@record("calibrated network")
@dataclass(frozen=True)
class CalibratedNetwork:
    network: Network
    errors: np.ndarray  # absolute, standardised, sorted, of the calibration rows
    units: int  # from which those rows come
    weight: np.ndarray | None = None

    @classmethod
    def on(cls, rows: Rows, network: Network, errors: np.ndarray) -> Self:
        weight = rows.scheme.calibration_weights(rows.weight)
        order = np.argsort(errors)  # It then says nothing of the table.
        units = rows.scheme.effective_units(weight)
        return cls(network, errors[order], units, None if weight is None else weight[order])

    def quantile(self, level: float) -> float:
        return conformal_quantile(self.errors, level, self.units, self.weight)

    def reach(self, level: float) -> float:
        """A hair more, so that rounding never excludes an error that equals the quantile."""
        return self.quantile(level) * (1 + 1e-9)


@dataclass(kw_only=True, eq=False, repr=False)
class SplitConformal(NeuralMethod[CalibratedNetwork]):
    calibration_share: float

    kind = "split_conformal"
    state_type = CalibratedNetwork

    def _settings(self) -> dict[str, Any]:
        return {k: v for k, v in super()._settings().items() if k != "calibration_share"}

    def check_settings(self) -> None:
        super().check_settings()
        require_number("calibration_share", self.calibration_share, 0, 1, strict=True)

    def _held_out(self, rows: Rows) -> np.ndarray:
        held_out = calibration_split(rows, self.calibration_share, self.level)
        if (~held_out).sum() < 10:
            raise CaNetError(
                f"too few rows are left to train on; lower {setting('model.calibration_share')}"
            )
        return held_out

    def _fit_network(
        self, module: Any, rows: TrainingRows, training: Training, **more: Any
    ) -> Network:
        from canet.training.fitting import fit_network

        seen = rows.standardised.take(rows.fold.train)
        fold, settings = self._stopping_fold(seen), self.network_settings(len(seen))
        return fit_network(module, seen, [fold], training, keep_best=True, **settings, **more)

    def _stopping_fold(self, seen: Rows) -> Fold:
        """The best epoch is chosen on other rows than those that calibrate."""
        return fold_of(seen.scheme.validation(draw=1))

    def resolved_settings(self, n_rows: int) -> dict[str, Any]:
        return super().resolved_settings(n_rows - len(self.validation_))

    def _fit(self, rows: TrainingRows, training: Training) -> CalibratedNetwork:
        from canet.baselines.modules import MeanModule

        network = self._fit_network(MeanModule, rows, training)
        aside, scale = rows.take(rows.fold.held_out), self.schema_.scale
        errors = np.abs(aside.y - scale.restore(_centre(network, aside.features))) / scale.sd
        return CalibratedNetwork.on(aside, network, errors)

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        centre, reach = _centre(self.state_.network, features), self.state_.reach(level)
        return self._from_standard(centre - reach, centre + reach)


def _centre(network: Network, features: np.ndarray) -> np.ndarray:
    return network.outputs(features, lambda each: each[:, 0].mean(0))
