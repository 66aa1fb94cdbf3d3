"""From rows and folds to a trained network."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytorch_lightning as pl

from canet.data.rows import Rows
from canet.data.schemes import Fold
from canet.observer import MAIN_STAGE, Training
from canet.training.backbones import for_features
from canet.training.datamodule import StackedDataModule
from canet.training.network import Network
from canet.training.settings import plain_numbers, torch_seed
from canet.training.trainer import train


def fit_network(
    module_type: Callable[..., pl.LightningModule],
    rows: Rows,
    folds: Sequence[Fold],
    training: Training,
    *,
    batch_size: int,
    steps_per_epoch: int,
    members: int | None = None,
    known: dict[str, np.ndarray] | None = None,
    unit: np.ndarray | None = None,
    seeds: list[int] | None = None,
    stage: str = MAIN_STAGE,
    keep_best: bool = False,
    **settings: Any,
) -> Network:
    """Member ``m`` trains on fold ``m % len(folds)``. ``settings`` are the module's.

    ``unit`` is each row's own, where ``rows.y`` is not the standardised target.
    """
    seed, members = seeds or training.seed, int(members or len(folds))
    settings = for_features(plain_numbers(settings), rows.features)
    module: Any = module_type(rows.features.shape[1], members=members, seed=seed, **settings)
    data = StackedDataModule(
        rows.features,
        rows.y,
        members=members,
        seed=seed,
        batch_size=batch_size,
        steps_per_epoch=steps_per_epoch,
        known=known,
        folds=folds,
        weight=rows.weight,
        unit=training.target_unit if unit is None else unit,
    )
    own_seed = torch_seed(settings, training.seed)
    train(module, data, training.trainer, training.observer, stage, keep_best, own_seed)
    network: Network = module.export()
    return network
