"""data=datamodule and data=digits: rows that a backbone reads, with their split."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import ndimage
from sklearn import datasets
from torch.utils.data import TensorDataset

from canet.data.items.loaders import Labelled, item_table, labelled, loader_of, set_up
from canet.data.schemes import scheme_of
from canet.data.sets.dataset import Dataset
from canet.errors import CaNetError, require_number, setting

_TEST_SHARE = 0.2


def load_datamodule(module: Any, split: int = 0, frozen: bool = False) -> Dataset:
    """A frozen backbone has seen the training loader's rows, so it gets the validation loader's."""
    if not hasattr(module, "train_dataloader"):
        raise CaNetError("data=datamodule needs data.module._target_, a LightningDataModule")
    if frozen:
        set_up(module, "fit")
    fitted, *tested = ("val", "test") if frozen else ("train", "test", "val")
    train, name = labelled(item_table(module, [fitted])), type(module).__name__
    loaders = (loader_of(module, each) for each in tested)
    if (loader := next((each for each in loaders if each is not None), None)) is None:
        return _split(name, train, split)
    if split:
        raise CaNetError(f"{name} has its own test rows; leave out {setting('data.split')}")
    test = labelled(item_table(loader))
    if (train.unit is None) != (test.unit is None):
        raise CaNetError(f"only some of the loaders of {name} give units; give them in all or none")
    table = pd.concat([train.table, test.table], ignore_index=True)
    unit = None if train.unit is None else np.append(train.unit, np.asarray(test.unit))
    y, rows = pd.Series(np.append(train.y, test.y), name="y"), np.arange(len(table))
    return Dataset(name, table, y, rows[: len(train.y)], rows[len(train.y) :], group=unit)


def load_digits(split: int = 0) -> Dataset:
    """scikit-learn's 1,797 digits, enlarged and turned. The outcome is the angle in degrees."""
    upright = datasets.load_digits().images / 16
    angles = np.random.default_rng(0).uniform(-90, 90, len(upright))
    turned = [
        ndimage.rotate(np.pad(ndimage.zoom(image, 2, order=1), 2), angle, reshape=False, order=1)
        for image, angle in zip(upright, angles, strict=True)
    ]
    images = torch.tensor(np.array(turned), dtype=torch.float32)[:, None]
    return _split("digits", labelled(item_table(TensorDataset(images)), angles), split, "angle")


def _split(name: str, rows: Labelled, split: int, target: str = "y") -> Dataset:
    require_number(setting("data.split"), split, 0, whole=True)
    unit = None if rows.unit is None else pd.factorize(rows.unit)[0]
    train, test = scheme_of(len(rows.y), unit).test_rows(split, _TEST_SHARE)
    y = pd.Series(rows.y, name=target)
    return Dataset(name, rows.table, y, train, test, split, group=rows.unit)
