"""From rows and folds to a trained network."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from canet.data.schemes import Fold, Rows
from canet.metrics.calibration import Binning
from canet.observer import MAIN_STAGE, Training
from canet.paper.datamodule import CaNetDataModule
from canet.training.ensemble import EnsembleModule
from canet.training.intervals import IntervalModule
from canet.training.network import Network
from canet.training.trainer import train


def fit_network(
    module_type: Callable[..., EnsembleModule],
    rows: Rows,
    folds: Sequence[Fold],
    training: Training,
    *,
    batch_size: int,
    steps_per_epoch: int,
    members: int | None = None,
    anchors: np.ndarray | None = None,
    seeds: list[int] | None = None,
    stage: str = MAIN_STAGE,
    keep_best: bool = False,
    **settings: Any,
) -> Network:
    """Member ``m`` trains on fold ``m % len(folds)``. ``settings`` are the module's."""
    seed, members = seeds or training.seed, int(members or len(folds))
    # NumPy's numbers among the hyper-parameters would make a checkpoint unreadable.
    settings = {k: v.item() if isinstance(v, np.generic) else v for k, v in settings.items()}
    module = module_type(rows.features.shape[1], members=members, seed=seed, **settings).float()
    if isinstance(module, IntervalModule):
        module.width_unit = training.target_unit
        if (binning := Binning(*training.observer.binning)) != Binning():
            module.set_metrics(binning)
    data = CaNetDataModule(
        rows.features,
        rows.y,
        members=members,
        seed=seed,
        batch_size=batch_size,
        steps_per_epoch=steps_per_epoch,
        anchors=anchors,
        folds=folds,
        weight=rows.weight,
    )
    # The user's parts may draw from torch's own generator, as dropout does.
    own_parts = bool(settings.get("backbone") or settings.get("loss"))
    torch_seed = training.seed if own_parts else None
    train(module, data, training.trainer, training.observer, stage, keep_best, torch_seed)
    return module.export()
