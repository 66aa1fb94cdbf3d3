"""Prediction intervals for tables, each with the probability that it is right.

The names exported here are the public interface. All else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from canet.errors import CaNetError as CaNetError
from canet.errors import CaNetWarning as CaNetWarning

if TYPE_CHECKING:
    from canet.datasets.dataset import Dataset as Dataset
    from canet.estimators.assessor import CoverageAssessor as CoverageAssessor
    from canet.estimators.base import load as load
    from canet.estimators.regressor import CaNetRegressor as CaNetRegressor
    from canet.estimators.scoring import interval_scorer as interval_scorer
    from canet.estimators.scoring import score as score
    from canet.metrics.streaming import AverageCoverage as AverageCoverage
    from canet.metrics.streaming import CoverageECE as CoverageECE
    from canet.metrics.streaming import CoverageProbability as CoverageProbability
    from canet.metrics.streaming import IntervalWidth as IntervalWidth
    from canet.nn.heads import CoverageHead as CoverageHead
    from canet.nn.heads import IntervalHead as IntervalHead
    from canet.nn.losses import CaNetLoss as CaNetLoss
    from canet.training.datamodule import CaNetDataModule as CaNetDataModule
    from canet.training.module import CaNetModule as CaNetModule

# Imported on first use, so that `canet --help` does not wait for torch.
_HOMES = {
    "AverageCoverage": "metrics.streaming",
    "CaNetDataModule": "training.datamodule",
    "CaNetLoss": "nn.losses",
    "CaNetModule": "training.module",
    "CaNetRegressor": "estimators.regressor",
    "CoverageAssessor": "estimators.assessor",
    "CoverageECE": "metrics.streaming",
    "CoverageHead": "nn.heads",
    "CoverageProbability": "metrics.streaming",
    "Dataset": "datasets.dataset",
    "IntervalHead": "nn.heads",
    "IntervalWidth": "metrics.streaming",
    "interval_scorer": "estimators.scoring",
    "load": "estimators.base",
    "score": "estimators.scoring",
}
__all__ = sorted(["CaNetError", "CaNetWarning", *_HOMES])


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'canet' has no attribute {name!r}")
    return getattr(import_module(f"canet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
