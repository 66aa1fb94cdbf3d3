"""Three regressions whose inputs are no table's, each with a small convolutional backbone.

FOLDER holds ``digits.npz`` (5,000 MNIST images; LeCun et al.), ``engines.csv.gz`` (C-MAPSS FD001;
Saxena et al. 2008) and ``molecules.csv.gz`` (ESOL; Delaney 2004).
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from torch import nn
from torch.utils.data import Dataset, Subset, TensorDataset

WINDOW, MOST_CYCLES, LETTERS = 30, 125, 80


class Task(NamedTuple):
    rows: TensorDataset
    backbone: dict[str, object]
    epochs: int = 20

    def split(self, number: int) -> tuple[Dataset, Dataset, np.ndarray]:
        """A fifth of the rows, or of the units, are test rows. The last is their outcomes."""
        _, y, *unit = self.rows.tensors
        units = pd.factorize(unit[0].numpy())[0] if unit else np.arange(len(y))
        test = np.random.default_rng(number).permutation(units.max() + 1)[units] % 5 == 0
        train, tested = (Subset(self.rows, np.flatnonzero(own).tolist()) for own in (~test, test))
        return train, tested, y.numpy()[test]


class Images(nn.Sequential):
    def __init__(self) -> None:
        layers = [nn.Conv2d(1, 8, 5, 2, 2), nn.ReLU(), nn.Conv2d(8, 16, 3, 2, 1), nn.ReLU()]
        super().__init__(*layers, nn.Flatten(), nn.Linear(16 * 49, 64), nn.ReLU())


class Sensors(nn.Sequential):
    def __init__(self) -> None:
        layers = [nn.Conv1d(14, 16, 5, 2), nn.ReLU(), nn.Conv1d(16, 16, 5, 2), nn.ReLU()]
        scaling = nn.BatchNorm1d(14, affine=False)  # which so learns from training rows alone
        super().__init__(scaling, *layers, nn.Flatten(), nn.Linear(16 * 5, 64), nn.ReLU())


class Letters(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.letters, self.words = nn.Embedding(128, 16), nn.Conv1d(16, 32, 5, padding=2)
        self.last = nn.Sequential(nn.Linear(32, 64), nn.ReLU())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        found = self.words(self.letters(x).mT).relu() * (x > 0)[:, None]
        return self.last(found.sum(-1) / 20)


def digits(folder: Path) -> Task:
    """The angle by which each is turned."""
    images = np.load(folder / "digits.npz")["images"].reshape(-1, 28, 28) / np.float32(255)
    angles = np.random.default_rng(0).uniform(-90, 90, len(images))
    turned = [
        ndimage.rotate(*pair, reshape=False, order=1) for pair in zip(images, angles, strict=True)
    ]
    rows = TensorDataset(torch.tensor(np.array(turned))[:, None], torch.tensor(angles))
    return Task(rows, {"_target_": "deep_sets.Images"})


def engines(folder: Path) -> Task:
    """The cycles left, from every third window of the sensors."""
    table = pd.read_csv(folder / "engines.csv.gz")
    sensors = table.drop(columns=["engine", "cycle"])
    parts = []
    for engine, own in sensors.groupby(table["engine"]):
        windows = sliding_window_view(own.to_numpy(np.float32), WINDOW, axis=0)
        left = np.arange(len(windows))[::-1].clip(max=MOST_CYCLES).astype(float)
        parts.append((windows[::3], left[::3], np.full(len(left), engine)[::3]))
    rows = TensorDataset(*(torch.tensor(np.concatenate(each)) for each in zip(*parts, strict=True)))
    return Task(rows, {"_target_": "deep_sets.Sensors"})


def molecules(folder: Path) -> Task:
    """The logarithm of the solubility, from the letters of a formula."""
    table = pd.read_csv(folder / "molecules.csv.gz")
    letters = [
        list(text.strip().encode()[:LETTERS].ljust(LETTERS, b"\0")) for text in table["smiles"]
    ]
    rows = TensorDataset(torch.tensor(letters), torch.tensor(table["log_solubility"].to_numpy()))
    return Task(rows, {"_target_": "deep_sets.Letters"}, epochs=40)


TASKS = {task.__name__: task for task in (molecules, digits, engines)}
