"""CaNet as published: one network with two heads, averaged over an ensemble."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from canet.data.items.item import has_items
from canet.data.rows import Rows
from canet.data.sampling import sample_rows
from canet.errors import CaNetError, setting
from canet.estimators.base import State, TrainingRows
from canet.estimators.neural import NeuralMethod
from canet.observer import MAIN_STAGE, Observer, Training
from canet.paper.ensemble import IntervalEnsemble
from canet.paper.tuning import USUAL_LAMBDA1, Lambdas, Trials, Tuning, search, search_lambda1
from canet.plugins import Spec, build
from canet.predictions.intervals import Intervals
from canet.training.settings import plain_numbers, torch_seed


@dataclass(kw_only=True, eq=False, repr=False)
class IntervalNetwork(NeuralMethod[State]):
    """A network whose outputs are the bounds, trained for one trade of width against coverage."""

    lambda1: float | None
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
        from canet.training.backbones import for_features
        from canet.training.trainer import train

        settings = plain_numbers(self.network_settings(len(rows)) | changes)
        settings = for_features(settings, rows.features)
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
class PaperNetwork(IntervalNetwork[State]):
    """Under the paper's loss, which the level does not enter. Algorithm 1 fills in ``lambda1``."""

    lambda1: float | None = None

    def _settings_to_check(self) -> dict[str, Any]:
        return self.network_settings(0, lambda1=self._given_or_usual)

    @property
    def _given_or_usual(self) -> float:
        return USUAL_LAMBDA1 if self.lambda1 is None else self.lambda1

    def _lambda1(self, rows: TrainingRows, training: Training, lambda2: float) -> float:
        self.search_: Tuning | None = None
        if self.lambda1 is not None:
            return self.lambda1
        seen = rows.standardised.take(rows.fold.train)
        trials = self._trials(seen, len(rows), training)
        self.search_ = search_lambda1(trials, lambda2, self.lambda3, self.level)
        self._require_level(self.search_, seen)
        return self.search_.settings["lambda1"]

    def _trials(self, rows: Rows, n_rows: int, training: Training) -> Trials:
        if has_items(rows.features):
            raise CaNetError(
                "Algorithm 1 would train your backbone hundreds of times; give "
                f"{setting('model.lambda1')}, such as 4, or use {setting('model', 'canet_deep')}"
            )
        return Trials(
            self._module(training), rows, training, partial(self.network_settings, n_rows)
        )

    def _require_level(self, tuning: Tuning, rows: Rows) -> None:
        count, _ = rows.calibration_count()
        if self.level - tuning.cp > 2 * math.sqrt(self.level * (1 - self.level) / count):
            raise CaNetError(
                f"no lambda1 brings {self.kind} to level {self.level:g}: it held at most "
                f"{tuning.cp:.1%} of held-out rows; use {setting('model', 'canet')}, or give "
                f"{setting('model.lambda1')} to train it whatever the level"
            )

    def resolved_settings(self, n_rows: int) -> dict[str, Any]:
        settings, found = super().resolved_settings(n_rows), getattr(self, "search_", None)
        return settings | {"lambda1": found.settings["lambda1"]} if found else settings

    def describe(self) -> list[str]:
        if found := getattr(self, "search_", None):
            return [
                f"Algorithm 1 chose {setting('model.lambda1', found.settings['lambda1'])}, which "
                f"held {found.cp:.1%} of the training rows out of fold."
            ]
        if self.lambda1 is None:  # It was loaded.
            return ["Algorithm 1 chose lambda1 for the level."]
        return [f"{setting('model.lambda1', self.lambda1)} sets this model's coverage."]


@dataclass(kw_only=True, eq=False, repr=False)
class PaperCaNet(PaperNetwork[IntervalEnsemble]):
    lambda2: float
    loss: Spec | None = None

    kind = "canet_paper"
    state_type = IntervalEnsemble

    def _fit(self, rows: TrainingRows, training: Training) -> IntervalEnsemble:
        if self.loss is None:
            lambda1 = self._lambda1(rows, training, self.lambda2)
            return self._fit_bounds(rows, training, lambda1=lambda1)
        lambdas = Lambdas(self._given_or_usual, self.lambda2, self.lambda3)
        loss = build(self.loss, level=self.level, **lambdas._asdict())
        return self._fit_bounds(rows, training, loss=loss, lambda1=lambdas.lambda1)

    def tune(self, X: Any, y: Any, epsilon: float, observer: Observer | None = None) -> Tuning:
        if self.loss is not None:
            raise CaNetError(
                f"task=tune finds the lambdas of the paper's loss; sweep {setting('model.loss')} "
                "instead"
            )
        with self._fitting():
            self.check_settings()
            _, rows = self._prepare(X, y)
            trials = self._trials(rows.standardised, len(rows), self._training(observer))
            start = Lambdas(self._given_or_usual or 1.0, self.lambda2, self.lambda3)
            tuning = search(trials, start, self.level, epsilon)
        self._require_level(tuning, rows)
        return tuning

    def describe(self) -> list[str]:
        if self.loss is not None:
            return [f"The loss {self.loss['_target_']} sets this model's coverage."]
        return super().describe()
