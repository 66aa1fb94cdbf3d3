"""Prediction intervals for tables, each with the probability that it is right.

The names exported here are the public interface. All else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from canet.errors import CaNetError as CaNetError
from canet.errors import CaNetWarning as CaNetWarning

if TYPE_CHECKING:
    from canet.data.sets.dataset import Dataset as Dataset
    from canet.estimators.assessor import CoverageAssessor as CoverageAssessor
    from canet.estimators.deep import DeepCaNet as DeepCaNet
    from canet.estimators.interface import IntervalMethod as IntervalMethod
    from canet.estimators.loading import load as load
    from canet.estimators.regressor import CaNetRegressor as CaNetRegressor
    from canet.estimators.scoring import interval_scorer as interval_scorer
    from canet.estimators.scoring import score as score
    from canet.paper.datamodule import CaNetDataModule as CaNetDataModule
    from canet.paper.heads import CoverageHead as CoverageHead
    from canet.paper.heads import IntervalHead as IntervalHead
    from canet.paper.loss import CaNetLoss as CaNetLoss
    from canet.paper.metrics import AverageCoverage as AverageCoverage
    from canet.paper.metrics import CoverageECE as CoverageECE
    from canet.paper.metrics import CoverageProbability as CoverageProbability
    from canet.paper.metrics import IntervalWidth as IntervalWidth
    from canet.paper.module import CaNetModule as CaNetModule
    from canet.predictions.intervals import Intervals as Intervals

# Imported on first use, so that `canet --help` does not wait for torch.
_HOMES = {
    "AverageCoverage": "paper.metrics",
    "CaNetDataModule": "paper.datamodule",
    "CaNetLoss": "paper.loss",
    "CaNetModule": "paper.module",
    "CaNetRegressor": "estimators.regressor",
    "CoverageAssessor": "estimators.assessor",
    "CoverageECE": "paper.metrics",
    "CoverageHead": "paper.heads",
    "CoverageProbability": "paper.metrics",
    "Dataset": "data.sets.dataset",
    "DeepCaNet": "estimators.deep",
    "IntervalHead": "paper.heads",
    "IntervalMethod": "estimators.interface",
    "IntervalWidth": "paper.metrics",
    "Intervals": "predictions.intervals",
    "interval_scorer": "estimators.scoring",
    "load": "estimators.loading",
    "score": "estimators.scoring",
}
__all__ = sorted(["CaNetError", "CaNetWarning", *_HOMES])


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'canet' has no attribute {name!r}")
    return getattr(import_module(f"canet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
