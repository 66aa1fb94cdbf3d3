"""``metrics.NAME``: the user's torchmetrics, on each epoch's validation rows and on test rows."""

import inspect
from collections.abc import Mapping
from typing import Any

import pytorch_lightning as pl
from torch import Tensor
from torchmetrics import Metric

from canet import plugins
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError

_COLUMNS = {"y", "lower", "upper", "prediction", "coverage"}


def make_metrics(specs: Mapping[str, Any]) -> dict[str, Metric]:
    metrics = {}
    for name, spec in specs.items():
        plugins.require_spec(f"metrics.{name}", spec)
        if not isinstance(metric := plugins.build(spec), Metric):
            raise CaNetError(f"metrics.{name} must be a torchmetrics.Metric, not {metric!r}")
        metrics[name] = metric
    return metrics


def update(metric: Metric, rows: Mapping[str, Tensor]) -> None:
    """With the columns that it asks for by name, or else with the prediction and the outcome."""
    named = _COLUMNS & inspect.signature(metric.update).parameters.keys()
    if named < {"y", "prediction"}:  # One of them alone may stand beside any name, as in (x, y).
        metric.update(rows["prediction"], rows["y"])
    elif named <= rows.keys():
        metric.update(**{name: rows[name] for name in named})


def computed(metrics: Mapping[str, Metric]) -> dict[str, float]:
    """Of those that were updated, which are then reset."""
    values = {}
    for name, metric in metrics.items():
        if metric.update_called:
            if not isinstance(value := metric.compute(), Tensor) or value.numel() != 1:
                raise CaNetError(f"metrics.{name} must compute one number")
            values[name] = float(value)
            metric.reset()
    return values


class OwnMetrics(pl.Callback):
    """For a module whose ``validation_step`` returns standardised columns by name."""

    def __init__(self, specs: Mapping[str, Any], scale: Scale) -> None:
        self.metrics, self.scale = make_metrics(specs), scale

    def on_validation_batch_end(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, outputs: Any, *batch: Any
    ) -> None:
        rows = {name: values.cpu().double() for name, values in (outputs or {}).items()}
        for name in rows.keys() - {"coverage"}:
            rows[name] = rows[name] * self.scale.sd + self.scale.mean
        for metric in self.metrics.values() if rows else ():
            update(metric, rows)

    def on_validation_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        pl_module.log_dict({f"val/{k}": value for k, value in computed(self.metrics).items()})
