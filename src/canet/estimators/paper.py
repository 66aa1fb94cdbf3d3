"""CaNet as published: one network with two heads, averaged over an ensemble."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from canet.data.schemes import sample_rows
from canet.errors import CaNetError, setting
from canet.estimators.base import State, TrainingRows
from canet.estimators.network_settings import NeuralMethod
from canet.observer import MAIN_STAGE, Observer, Training
from canet.paper.ensemble import IntervalEnsemble
from canet.paper.tuning import Lambdas, Trials, Tuning, search
from canet.plugins import Spec, build
from canet.predictions.intervals import Intervals
from canet.training.settings import plain_numbers, torch_seed


@dataclass(kw_only=True, eq=False, repr=False)
class IntervalNetwork(NeuralMethod[State]):
    """A network whose outputs are the bounds, trained for one trade of width against coverage."""

    lambda1: float
    lambda3: float
    lambda3_schedule: str
    lambda3_start: float

    any_level = False

    def _module(self, training: Training) -> Callable[..., Any]:
        """What builds the LightningModule from ``network_settings``."""
        from canet.paper.module import CaNetModule

        return partial(CaNetModule, binning=training.observer.binning)

    def _fit_bounds(
        self, rows: TrainingRows, training: Training, stage: str = MAIN_STAGE, **changes: Any
    ) -> IntervalEnsemble:
        from canet.paper.datamodule import CaNetDataModule
        from canet.training.trainer import train

        settings = plain_numbers(self.network_settings(len(rows)) | changes)
        data = CaNetDataModule(
            rows.features,
            rows.z,
            members=settings["members"],
            seed=training.seed,
            batch_size=settings.pop("batch_size"),
            steps_per_epoch=settings.pop("steps_per_epoch"),
            held_out=rows.held_out,
            weight=rows.weight,
            unit=training.target_unit,
        )
        module = self._module(training)(data.n_features, seed=training.seed, **settings)
        seed = torch_seed(settings, training.seed)
        train(module, data, training.trainer, training.observer, stage, seed=seed)

        ensemble = IntervalEnsemble(module.export())
        self._refuse_collapse(ensemble, rows)
        return ensemble

    def _refuse_collapse(self, ensemble: IntervalEnsemble, rows: TrainingRows) -> None:
        seen = rows.fold.train[sample_rows(len(rows.fold.train), 2000)]
        bounds = ensemble.network.outputs(rows.features[seen], ensemble.member_values)
        worst = ((bounds[:, 0] <= rows.z[seen]) & (rows.z[seen] <= bounds[:, 1])).mean(-1).min()
        if worst < min(0.2, self.level / 3):
            raise CaNetError(
                f"the fit collapsed: a member's intervals hold only {worst:.0%} of its training "
                f"rows; raise {setting('model.lambda1')} or lower {setting('model.lr')}"
            )

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        state: Any = self.state_
        return self._from_standard(*state.predict(features))


@dataclass(kw_only=True, eq=False, repr=False)
class PaperCaNet(IntervalNetwork[IntervalEnsemble]):
    lambda2: float
    loss: Spec | None = None

    kind = "canet_paper"
    state_type = IntervalEnsemble

    def _fit(self, rows: TrainingRows, training: Training) -> IntervalEnsemble:
        if self.loss is None:
            return self._fit_bounds(rows, training)
        lambdas = {name: getattr(self, name) for name in Lambdas._fields}
        return self._fit_bounds(rows, training, loss=build(self.loss, level=self.level, **lambdas))

    def tune(self, X: Any, y: Any, epsilon: float, observer: Observer | None = None) -> Tuning:
        if self.loss is not None:
            raise CaNetError(
                f"task=tune finds the lambdas of the paper's loss; sweep {setting('model.loss')} "
                "instead"
            )
        with self._fitting():
            _, rows = self._prepare(X, y)
            settings = partial(self.network_settings, len(rows))
            training = self._training(observer)
            trials = Trials(self._module(training), rows.standardised, training, settings)
            start = Lambdas(self.lambda1 or 1.0, self.lambda2, self.lambda3)
            return search(trials, start, self.level, epsilon)

    def describe(self) -> list[str]:
        if self.loss is not None:
            return [f"The loss {self.loss['_target_']} sets this model's coverage."]
        return [
            f"The lambdas ({self.lambda1:g}, {self.lambda2:g}, {self.lambda3:g}) set this model's "
            "coverage; only task=tune makes it follow the level."
        ]
