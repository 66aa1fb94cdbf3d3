"""The base of the modules that give intervals, with the metrics that they log each epoch."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torchmetrics import Metric, MetricCollection

from canet.errors import CaNetError
from canet.metrics.calibration import Binning
from canet.paper.heads import Interval
from canet.paper.loss import SoftLoss
from canet.paper.metrics import AverageCoverage, CoverageECE, CoverageProbability, IntervalWidth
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
        """Make the validation and test metrics anew.

        Args:
            binning: The bins of the calibration errors.
        """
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
        """Give the factor that puts logged widths into the target's units.

        Args:
            anchors: Values that belong to each row but are no input. The paper's network uses none.

        Returns:
            One factor, or one for each row.
        """
        return self.width_unit

    def losses(self, outputs: Interval, y: Tensor, anchors: Any) -> dict[str, Tensor]:
        """Compute each member's loss on each row.

        Args:
            outputs: What ``outputs`` gave.
            y: The outcomes.
            anchors: Values that belong to each row but are no input. The paper's network uses none.

        Returns:
            A dict of ``(members, batch)`` tensors, with ``loss`` and any terms to log.
        """
        if isinstance(self.loss, SoftLoss):
            self.loss.progress = (self.global_step + 0.5) / self._steps
        terms = self.loss(outputs, y)
        if isinstance(terms, Tensor):
            terms = {"loss": terms}
        if not isinstance(terms, dict) or "loss" not in terms:
            raise CaNetError('model.loss must return a tensor, or a dict with the key "loss"')
        return {name: torch.atleast_2d(term) for name, term in terms.items()}

    def to_values(self, outputs: Interval) -> Tensor:
        """Turn the heads' outputs into the values that the ensemble averages.

        Args:
            outputs: What ``outputs`` gave.

        Returns:
            The bounds and the coverage, of shape ``(members, values, batch)``.
        """
        values = torch.broadcast_tensors(outputs.lower, outputs.upper, outputs.logit.sigmoid())
        return torch.stack(values[: 2 + self.estimates_coverage], 1)

    def from_values(self, values: Tensor) -> Interval:
        """Undo ``to_values``.

        Args:
            values: A tensor of shape ``(members, values, batch)``.

        Returns:
            ``(lower, upper, logit)``.
        """
        return Interval(values[:, 0], values[:, 1], values[:, -1].logit(1e-6))

    def on_train_start(self) -> None:
        """Note the number of steps, over which lambda3 rises."""
        self._steps = self._total_steps()

    def evaluate(self, batch: Sequence[Tensor], prefix: str) -> tuple[Tensor, Tensor]:
        """Log the loss of the members' mean on a batch, and add the batch to the metrics.

        Args:
            batch: The features and the outcomes.
            prefix: ``"val"`` or ``"test"``.

        Returns:
            The members' mean, and the outcomes.
        """
        mean, y = super().evaluate(batch, prefix)
        metrics = self.val_metrics if prefix == "val" else self.test_metrics
        units = self.width_units(Batch(*batch).anchors)
        estimate = {"coverage": mean[2]} if self.estimates_coverage else {}
        metrics.update(lower=mean[0] * units, upper=mean[1] * units, y=y * units, **estimate)
        return mean, y

    def on_train_epoch_end(self) -> None:
        """Log the epoch's loss terms, the learning rate and lambda3, under ``train/``."""
        super().on_train_epoch_end()
        if isinstance(loss := getattr(self, "loss", None), SoftLoss):
            self.log("train/lambda3", loss.sharpness().mean(), sync_dist=True)

    def on_validation_epoch_end(self) -> None:
        """Log the metrics under ``val/``, and reset them."""
        self.log_dict(self.val_metrics.compute(), sync_dist=True)
        self.val_metrics.reset()

    def on_test_epoch_end(self) -> None:
        """Log the metrics under ``test/``, and reset them."""
        self.log_dict(self.test_metrics.compute(), sync_dist=True)
        self.test_metrics.reset()
