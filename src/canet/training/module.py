"""The base of the ensembles that have one head: the baselines', the learner's and the density's."""

from typing import ClassVar

import pytorch_lightning as pl
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torchmetrics import MetricCollection

from canet.plugins import Spec
from canet.training.backbones import Backbone
from canet.training.batches import Batch
from canet.training.losses import TrainingLoss, log_loss
from canet.training.members import build_members, export_members
from canet.training.network import Network
from canet.training.optimizers import make_optimizer, total_steps, with_schedule
from canet.training.settings import check_network
from canet.training.stacked import OutputLayer


class OneHeadModule(pl.LightningModule):
    """A subclass gives ``losses``. The settings are those of ``CaNetModule``."""

    n_outputs: ClassVar[int] = 1

    def __init__(
        self,
        n_features: int,
        *,
        members: int = 5,
        seed: int | list[int] = 0,
        width: int = 64,
        depth: int = 2,
        activation: str = "relu",
        optimizer: str | Spec = "adamw",
        lr: float = 0.01,
        weight_decay: float = 0.1,
        schedule: str | Spec = "cosine",
        backbone: Backbone | None = None,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(ignore=["backbone", "binning"])
        check_network(optimizer=optimizer, lr=lr, weight_decay=weight_decay, schedule=schedule)
        self.backbone, (layer,) = build_members(
            n_features, [self.n_outputs], members, seed, width, depth, activation, backbone
        )
        self.add_head(layer)
        self.training_loss = TrainingLoss()
        self.val_metrics = MetricCollection({}, prefix="val/", compute_groups=False)

    def add_head(self, layer: OutputLayer) -> None:
        self.head = layer

    def outputs(self, features: Tensor) -> Tensor:
        """``(members, values, batch)``."""
        outputs: Tensor = self.head(self.backbone(features)).mT
        return outputs

    def losses(self, outputs: Tensor, batch: Batch) -> dict[str, Tensor]:
        """Each member's ``loss`` on each row, and any parts of it worth logging."""
        raise NotImplementedError

    def update_metrics(self, mean: Tensor, batch: Batch) -> None:
        """For a subclass that adds to ``val_metrics``."""

    def columns(self, mean: Tensor, batch: Batch) -> dict[str, Tensor]:
        """For callbacks: ``y`` and the ``prediction``, if the module makes one."""
        return {}

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        terms = self.losses(self.outputs(batch.features), batch)
        return self.training_loss.step(terms, batch.weight)

    def validation_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        mean = batch.mean_of_members(self.outputs(batch.features))
        log_loss(self, "val/loss", self.losses(mean[None], batch)["loss"], batch)
        self.update_metrics(mean, batch)
        return self.columns(mean, batch)

    def on_train_epoch_end(self) -> None:
        self.training_loss.log_epoch(self)

    def on_validation_epoch_end(self) -> None:
        self.log_dict(self.val_metrics.compute())
        self.val_metrics.reset()

    def configure_optimizers(self) -> OptimizerLRScheduler:
        settings = self.hparams
        optimizer = make_optimizer(
            self, settings["optimizer"], settings["lr"], settings["weight_decay"]
        )
        return with_schedule(settings["schedule"], optimizer, total_steps(self))

    def export(self) -> Network:
        heads = (child for child in self.children() if child is not self.backbone)
        return export_members(self.backbone, *heads)
