"""The base of the modules that give intervals, with the metrics that they log each epoch."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torchmetrics import Metric, MetricCollection

from canet.errors import CaNetError
from canet.metrics.calibration import Binning
from canet.metrics.streaming import AverageCoverage, CoverageECE, CoverageProbability, IntervalWidth
from canet.nn.heads import Interval
from canet.nn.losses import SoftLoss
from canet.training.ensemble import Batch, EnsembleModule


class IntervalModule(EnsembleModule):
    """``outputs`` gives an ``Interval``, which ``loss`` judges."""

    loss: nn.Module
    estimates_coverage: ClassVar[bool] = True

    def __init__(self, n_features: int, **settings: Any) -> None:
        super().__init__(n_features, **settings)
        self.width_unit = 1.0  # in the target's units, by which logged widths are multiplied
        self.set_metrics(Binning())
        self._steps = math.inf

    def set_metrics(self, binning: Binning) -> None:
        metrics: dict[str, Metric | MetricCollection]
        metrics = {"cp": CoverageProbability(), "iw": IntervalWidth()}
        if self.estimates_coverage:
            norms = {"ece1": 1, "ece2": 2, "ece_inf": math.inf}
            metrics |= {"ac": AverageCoverage()} | {
                name: CoverageECE(p, binning.n_bins, equal_mass=binning.equal_mass)
                for name, p in norms.items()
            }
        self.val_metrics = MetricCollection(metrics, prefix="val/", compute_groups=False)
        self.test_metrics = self.val_metrics.clone(prefix="test/")

    def width_units(self, anchors: Any) -> Tensor | float:
        return self.width_unit

    def losses(self, outputs: Interval, y: Tensor, anchors: Any) -> dict[str, Tensor]:
        if isinstance(self.loss, SoftLoss):
            self.loss.progress = (self.global_step + 0.5) / self._steps
        terms = self.loss(outputs, y)
        if isinstance(terms, Tensor):
            terms = {"loss": terms}
        if not isinstance(terms, dict) or "loss" not in terms:
            raise CaNetError('model.loss must return a tensor, or a dict with the key "loss"')
        return {name: torch.atleast_2d(term) for name, term in terms.items()}

    def to_values(self, outputs: Interval) -> Tensor:
        values = torch.broadcast_tensors(outputs.lower, outputs.upper, outputs.logit.sigmoid())
        return torch.stack(values[: 2 + self.estimates_coverage], 1)

    def from_values(self, values: Tensor) -> Interval:
        return Interval(values[:, 0], values[:, 1], values[:, -1].logit(1e-6))

    def on_train_start(self) -> None:
        self._steps = self._total_steps()

    def evaluate(self, batch: Sequence[Tensor], prefix: str) -> tuple[Tensor, Tensor]:
        mean, y = super().evaluate(batch, prefix)
        metrics = self.val_metrics if prefix == "val" else self.test_metrics
        units = self.width_units(Batch(*batch).anchors)
        estimate = {"coverage": mean[2]} if self.estimates_coverage else {}
        metrics.update(lower=mean[0] * units, upper=mean[1] * units, y=y * units, **estimate)
        return mean, y

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        if isinstance(loss := getattr(self, "loss", None), SoftLoss):
            self.log("train/lambda3", loss.sharpness().mean(), sync_dist=True)

    def on_validation_epoch_end(self) -> None:
        self.log_dict(self.val_metrics.compute(), sync_dist=True)
        self.val_metrics.reset()

    def on_test_epoch_end(self) -> None:
        self.log_dict(self.test_metrics.compute(), sync_dist=True)
        self.test_metrics.reset()
