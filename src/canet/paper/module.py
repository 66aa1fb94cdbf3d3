"""The paper's network, as a LightningModule."""

import math
from collections.abc import Sequence
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torchmetrics import MetricCollection

from canet.paper import checkpoints
from canet.paper.heads import CoverageHead, Interval, IntervalHead
from canet.paper.lambdas import PerMember, SoftLoss
from canet.paper.loss import CaNetLoss, named_terms
from canet.paper.metrics import coverage_metrics, interval_metrics
from canet.plugins import Spec
from canet.training.backbones import Backbone
from canet.training.batches import Batch, without_repeats
from canet.training.losses import TrainingLoss, log_loss
from canet.training.members import build_members, export_members
from canet.training.network import Network
from canet.training.optimizers import make_optimizer, total_steps, with_schedule
from canet.training.settings import check_network


class CaNetModule(pl.LightningModule):
    """The paper's ensemble as a LightningModule, in which each network has two heads.

    It trains on a ``CaNetDataModule``, or on plain ``(features, y)`` batches, under the combined
    loss (3.5). Standardise both yourself. Each epoch logs the loss's terms under ``train/``, and
    ``loss``, ``cp``, ``iw``, ``ac``, ``ece1``, ``ece2`` and ``ece_inf`` under ``val/``.

    Args:
        n_features: The number of inputs.
        members: The number of networks, which are trained side by side.
        seed: Seeds the first weights. A list has a seed for each member.
        lambda1, lambda2, lambda3, lambda3_schedule, lambda3_start: As for ``CaNetLoss``.
        width, depth: The size and the number of the hidden layers.
        activation: ``"relu"``, ``"silu"`` or ``"hardswish"``.
        optimizer: ``"adamw"``, ``"sgd"``, or a dict with the ``_target_`` of a torch optimiser.
        lr: The learning rate.
        weight_decay: That of ``"adamw"`` or ``"sgd"``.
        schedule: ``"cosine"``, ``"constant"``, or a dict with the ``_target_`` of a torch
            scheduler.
        loss: A module to use in place of ``CaNetLoss``.
        backbone: A function of ``n_features=`` that makes each member's hidden layers, in place of
            ``width``, ``depth`` and ``activation``.
        binning: ``(n_bins, equal_mass)`` of the logged ``CoverageECE``.

    >>> lower, upper, coverage = CaNetModule(n_features=3)(torch.zeros(10, 3))
    >>> coverage.shape
    torch.Size([10])
    """

    def __init__(
        self,
        n_features: int,
        *,
        members: int = 5,
        seed: int | list[int] = 0,
        lambda1: PerMember = 15.0,
        lambda2: PerMember = 1e-5,
        lambda3: PerMember = 300.0,
        lambda3_schedule: str = "rising",
        lambda3_start: float = 5.0,
        width: int = 64,
        depth: int = 2,
        activation: str = "relu",
        optimizer: str | Spec = "adamw",
        lr: float = 0.01,
        weight_decay: float = 0.1,
        schedule: str | Spec = "cosine",
        loss: nn.Module | None = None,
        backbone: Backbone | None = None,
        binning: tuple[int | None, bool] = (None, False),
    ) -> None:
        super().__init__()
        self.save_hyperparameters(ignore=["loss", "backbone", "binning"])
        check_network(optimizer=optimizer, lr=lr, weight_decay=weight_decay, schedule=schedule)
        self.backbone, (bounds, coverage) = build_members(
            n_features, [2, 2], members, seed, width, depth, activation, backbone
        )
        self.interval_head = IntervalHead(bounds.n_in, linear=bounds)
        self.coverage_head = CoverageHead(coverage.n_in, linear=coverage)
        lambdas = lambda1, lambda2, lambda3, lambda3_schedule, lambda3_start
        self.loss = CaNetLoss(*lambdas, members) if loss is None else loss
        self.training_loss, self._steps = TrainingLoss(), math.inf
        metrics = interval_metrics() | coverage_metrics(*binning)  # CP, IW; AC and the ECEs
        self.val_metrics = MetricCollection(metrics, prefix="val/", compute_groups=False)
        self.test_metrics = self.val_metrics.clone(prefix="test/")
        nn.Module.register_load_state_dict_pre_hook(self, checkpoints.split_the_heads)

    def outputs(self, features: Tensor, **known: Tensor) -> Interval:
        """Run every member on a batch.

        Args:
            features: The inputs, of shape ``(batch, features)`` or ``(members, batch, features)``.
            **known: For a subclass, what its ``CaNetDataModule`` knows of each row.

        Returns:
            ``(lower, upper, logit)``, each of shape ``(members, batch)``.
        """
        hidden = self.backbone(features)  # (members, batch, width)
        lower, upper = self.interval_head(hidden)
        return Interval(lower, upper, self.coverage_head.logit(hidden))

    def forward(self, features: Tensor, **known: Tensor) -> Tensor:
        """Predict with the mean of the members (3.6).

        Returns:
            A tensor of shape ``(3, rows)``, which unpacks as ``lower, upper, coverage``.
        """
        return self.outputs(features, **known).stacked().mean(0)

    def training_step(self, batch: Sequence[Tensor], batch_idx: int) -> Tensor:
        rows = Batch.of(batch)
        terms = self._terms(self.outputs(rows.features, **rows.known), rows.y)  # (3.5)
        return self.training_loss.step(terms, rows.weight)

    def validation_step(self, batch: Sequence[Tensor], batch_idx: int) -> dict[str, Tensor]:
        rows = without_repeats(batch, batch_idx, self.trainer.val_dataloaders)
        return self._evaluate(rows, "val/loss", self.val_metrics)

    def test_step(self, batch: Sequence[Tensor], batch_idx: int) -> None:
        rows = without_repeats(batch, batch_idx, self.trainer.test_dataloaders)
        self._evaluate(rows, "test/loss", self.test_metrics)

    def predict_step(self, batch: Tensor | Sequence[Tensor], batch_idx: int) -> Tensor:
        mean: Tensor = self(batch if isinstance(batch, Tensor) else batch[0])
        return mean

    def _terms(self, interval: Interval, y: Tensor) -> dict[str, Tensor]:
        if isinstance(self.loss, SoftLoss):
            self.loss.progress = (self.global_step + 0.5) / self._steps
        return named_terms(self.loss(interval, torch.atleast_2d(y)))

    def _evaluate(self, rows: Batch, name: str, metrics: MetricCollection) -> dict[str, Tensor]:
        """Score the members' mean, and return it for callbacks."""
        if not len(rows.y):  # Every process must log the same names.
            self.log(name, 0.0, batch_size=0, sync_dist=True)
            return {}
        members = self.outputs(rows.features, **rows.by_member().known)
        lower, upper, coverage = rows.mean_of_members(members.stacked())
        mean = Interval(lower[None], upper[None], coverage[None].logit(1e-6))
        log_loss(self, name, self._terms(mean, rows.y)["loss"], rows)
        metrics.update(coverage=coverage, **rows.in_target_units(lower, upper))
        return rows.with_bounds(lower, upper) | {"coverage": coverage}

    def on_train_start(self) -> None:
        self._steps = total_steps(self)

    def on_train_epoch_end(self) -> None:
        self.training_loss.log_epoch(self)
        if isinstance(self.loss, SoftLoss):
            self.log("train/lambda3", self.loss.sharpness().mean(), sync_dist=True)

    def on_validation_epoch_end(self) -> None:
        self.log_dict(self.val_metrics.compute(), sync_dist=True)
        self.val_metrics.reset()

    def on_test_epoch_end(self) -> None:
        self.log_dict(self.test_metrics.compute(), sync_dist=True)
        self.test_metrics.reset()

    def configure_optimizers(self) -> OptimizerLRScheduler:
        settings = self.hparams
        optimizer = make_optimizer(
            self, settings["optimizer"], settings["lr"], settings["weight_decay"]
        )
        return with_schedule(settings["schedule"], optimizer, total_steps(self))

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoints.require_papers_objective(checkpoint)

    def export(self) -> Network:
        """Copy the weights into the arrays that a saved model holds."""
        return export_members(self.backbone, self.interval_head, self.coverage_head)
