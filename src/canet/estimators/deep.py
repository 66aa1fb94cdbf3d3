"""The paper's heads on any backbone, calibrated."""

import copy
import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.utils.validation import check_is_fitted

from canet import limits
from canet.data.inputs import Inputs
from canet.data.items.item import has_items
from canet.data.rows import Rows
from canet.data.schemes import InTime
from canet.data.tables.novelty import Novelty
from canet.errors import CaNetError, require_choice, require_number, setting
from canet.estimators.base import FitArguments, TrainingRows
from canet.estimators.distributional import DistributionMethod
from canet.estimators.interface import Fit
from canet.model.deep.folds import fit_members, training_share
from canet.model.deep.frozen import fit_frozen
from canet.model.deep.members import Members, Readings
from canet.model.deep.model import DeepModel, fit_deep
from canet.model.fitting import Plan
from canet.model.recipe import Recipe
from canet.observer import Observer, Training
from canet.plugins import Spec, require_spec
from canet.predictions.calibration import SHAPES
from canet.predictions.conformal import require_calibration_rows
from canet.predictions.support import Support
from canet.training.network import Network
from canet.training.settings import check_network

_OF_THE_MODULE = ("optimizer", "lr", "weight_decay", "schedule", "batch_size", "steps_per_epoch")


@dataclass(kw_only=True, eq=False, repr=False)
class DeepCaNet(DistributionMethod[DeepModel]):
    """Calibrated intervals from your own network, each with the probability that it is right.

    ``fit`` takes a torch Dataset, a DataLoader or a LightningDataModule whose batches are
    ``(x, y)`` or ``(x, y, unit)``; or a tensor or a table, with ``y``. It has the methods of
    ``CaNetRegressor`` but for ``explain`` and ``future_rows``, and they take new rows in the same
    forms. ``update`` and ``monitor`` need a table.

    Args:
        backbone: An ``nn.Module`` that maps ``x`` to ``(rows, hidden)``, or a dict with its
            ``_target_``. It is copied, and never changed. Images and tables have a built-in one.
        frozen: Whether the backbone is trained already. Fit on rows that it has not seen. If it
            returns one value for each row, that is the prediction.
        start_from: The Lightning checkpoint of another run, whose weights the networks start with.
        members: The number of networks, each of which holds out one fold.
        shape: As for ``CaNetRegressor``.
        lambda1, lambda2, lambda3: Those of the paper's loss while the backbone trains. They do not
            set the coverage. If None, lambda1 follows from the level.
        optimizer, lr, weight_decay, schedule: As for ``CaNetModule``.
        batch_size, steps_per_epoch: By default, an epoch is one pass in batches of 32.
        level, random_state, trainer, columns: As for ``CaNetRegressor``.
    """

    backbone: Any = None
    frozen: bool = False
    start_from: str | None = None
    members: int = 5
    shape: str = "even"
    lambda1: float | None = None
    lambda2: float = 0.1
    lambda3: float = 10.0
    optimizer: str | Spec = "adamw"
    lr: float | None = None
    weight_decay: float = 0.1
    schedule: str | Spec = "cosine"
    batch_size: int | None = None
    steps_per_epoch: int | None = None

    kind = "canet_deep"
    state_type = DeepModel
    reads_batches = True

    def check_settings(self) -> None:
        from torch import nn

        super().check_settings()
        require_choice("frozen", self.frozen, (True, False))
        require_choice("shape", self.shape, SHAPES)
        require_number("members", self.members, 3, limits.MAX_MEMBERS, whole=True)
        given = {name: getattr(self, name) for name in _OF_THE_MODULE} | self._lambdas()
        check_network(**{name: value for name, value in given.items() if value is not None})
        if not isinstance(self.backbone, nn.Module | None):
            require_spec(setting("model.backbone"), self.backbone)
        if self.frozen and (self.backbone is None or self.start_from):
            raise CaNetError(
                f"{setting('model.frozen')} needs a trained {setting('model.backbone')}, "
                f"and takes no {setting('model.start_from')}"
            )

    def _lambdas(self) -> dict[str, float]:
        # The lambda1 that holds the level of normal errors with 0.3 of the target's spread.
        z = ndtri((1 + self.level) / 2)
        lambda1 = (
            float(0.3 * np.sqrt(2 * np.pi) * np.exp(z**2 / 2))
            if self.lambda1 is None
            else self.lambda1
        )
        return {"lambda1": lambda1, "lambda2": self.lambda2, "lambda3": self.lambda3}

    def _is_for_the_backbone(self, X: Any) -> bool:
        """Token ids and flattened pixels have two axes, as a table has."""
        own = self.backbone is not None and type(X).__module__ == "torch"
        return own or super()._is_for_the_backbone(X)

    def _given(self, X: Any, y: Any, groups: Any) -> FitArguments:
        if not self.frozen or has_items(X):
            return super()._given(X, y, groups)
        from canet.data.items.loaders import item_table, labelled
        from canet.training.frozen import FrozenNetwork

        if isinstance(X, pd.DataFrame):
            raise CaNetError(
                "a frozen network needs its inputs as it was trained on them, and not a table; "
                f"give tensors, a Dataset or {setting('data', 'datamodule')}"
            )
        # It has seen a LightningDataModule's training rows.
        table, y, unit = labelled(item_table(X, ["val"]), y, FrozenNetwork.of(self.backbone).read)
        return FitArguments(table, y, unit if groups is None else groups)

    def _held_out(self, rows: Rows) -> np.ndarray:
        if isinstance(rows.scheme, InTime):
            raise CaNetError(
                f"the members of {self.kind} are folds, which cannot be backtests; "
                f"{setting('data.time')} needs {setting('model', 'canet')}"
            )
        count, counted = rows.calibration_count()
        require_calibration_rows(count, self.level, counted)
        if not self.frozen and rows.scheme.n_units < 2 * self.members:
            raise CaNetError(f"{self.members} members need at least {2 * self.members} {counted}")
        return np.zeros(len(rows), dtype=bool)

    def _network_settings(self, n_rows: int) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in _OF_THE_MODULE}
        recipe = Recipe(round(n_rows * training_share(self.members)), batch_size=self.batch_size)
        automatic = self.source_.network(recipe, soft=False)
        return given | {name: value for name, value in automatic.items() if given[name] is None}

    def _train(self, rows: TrainingRows, training: Training) -> tuple[Members, Readings]:
        from canet.model.deep.loss import PointedLoss
        from canet.training.watchers import with_own_callbacks

        settings = self._network_settings(len(rows)) | {"binning": training.observer.binning}
        loss = PointedLoss(**self._lambdas(), lambda3_schedule="rising", lambda3_start=2.0)  # type: ignore[arg-type]
        settings |= {"backbone": self.backbone, "loss": loss}
        training = with_own_callbacks(training, self.schema_.scale, self.start_from)
        return fit_members(rows.standardised, self.members, training, settings)

    def _learn(self, rows: TrainingRows, training: Training) -> Fit[DeepModel]:
        source, predicts = self.source_, False
        if self.frozen:
            from canet.training.frozen import FrozenNetwork

            network, scale = FrozenNetwork.of(self.backbone), source.schema.scale
            members, readings, predicts = fit_frozen(
                network, rows.standardised, scale, training.seed
            )
        else:
            members, readings = self._train(rows, training)
            # The user's epochs, callbacks and device were meant for the backbone.
            training = replace(
                training, trainer=None, observer=Observer(training.observer.progress)
            )
        support = Support.infer(rows.y, units=rows.scheme.units)
        plan = Plan(self.level, self.shape, {}, support, [], [])
        model = fit_deep(source, rows, members, readings, plan, training, predicts)
        self._keep_rows(model, rows.position, rows.y)
        return Fit(source, model.without_rows(), None, rows.features)

    def read(self, table: pd.DataFrame, novelty: Novelty | None = None) -> Inputs:
        return self.state_.read(super().read(table, novelty))

    def explain(self, X: Any, what: str = "width", level: float | None = None) -> pd.DataFrame:
        raise CaNetError(
            f"{self.kind} gives no explanations; they need {setting('model', 'canet')}"
        )

    def _with_network(self, network: Network) -> DeepModel:
        return replace(self.state_, members=replace(self.state_.members, network=network))

    def with_backbone(self, backbone: Any) -> Self:
        from canet.training.backbones import CustomNetwork

        if not isinstance(network := self.state_.members.network, CustomNetwork):
            raise CaNetError("this model has the built-in hidden layers; leave out backbone=")
        self.backbone, self.state_ = backbone, self._with_network(network.with_template(backbone))
        return self

    def write(self, folder: str | os.PathLike[str]) -> None:
        check_is_fitted(self)
        saved = copy.copy(self)
        saved.state_ = self._with_network(self.state_.members.network.to_save())
        DistributionMethod.write(saved, folder)

    def _saved_settings(self) -> dict[str, Any]:
        named = getattr(self.state_.members.network, "backbone", None)
        own = {"backbone": None if self.backbone is None else named, "start_from": None}
        return super()._saved_settings() | own

    def resolved_settings(self, n_rows: int) -> dict[str, Any]:
        chosen = {} if self.frozen else self._network_settings(n_rows) | self._lambdas()
        return super().resolved_settings(n_rows) | chosen

    def describe(self) -> list[str]:
        """Say what the fit did, in a list of sentences."""
        model = self.state_
        if not self.frozen:
            centre = f"The prediction is the mean of {self.members} networks, one for each fold."
        elif model.keeps_centre:
            centre = "The prediction is the frozen network's own."
        else:
            centre = "The prediction is a ridge regression on the frozen network's output."
        count = len(model.calibration.pools[0].scores)
        return [
            centre,
            f"The intervals' shape is {self.shape}, calibrated on {count:,} held-out rows.",
        ]
