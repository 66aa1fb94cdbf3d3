"""Small rows that are no table's, and networks for them."""

import pytorch_lightning as pl
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def patches(rows, seed=0, units=False):
    """The outcome is a patch's top row, summed. Its noise is 1 if the corner is lit, else 0.1."""
    generator = torch.Generator().manual_seed(seed)
    x = torch.randn(rows, 1, 3, 3, generator=generator)
    x[:, 0, 2, 2] = torch.rand(rows, generator=generator) < 0.5
    y = x[:, 0, 0].sum(1) + (0.1 + 0.9 * x[:, 0, 2, 2]) * torch.randn(rows, generator=generator)
    return TensorDataset(x, y, *([torch.arange(rows) // 4] if units else []))


class Net(nn.Sequential):
    def __init__(self, width=24):
        super().__init__(nn.Flatten(), nn.Linear(9, width), nn.ReLU())


class Trained(nn.Module):
    """It knows the mean outcome, and counts the rows that any copy of it reads."""

    rows_read = 0

    def __init__(self):
        super().__init__()
        self.norm, self.last = nn.BatchNorm1d(9), nn.Linear(9, 1, bias=False)
        self.last.weight.data = torch.tensor([[1.0] * 3 + [0] * 6])

    def forward(self, x):
        Trained.rows_read += len(x)
        return self.last(self.norm(x.flatten(1)))


class Named(nn.Module):
    def forward(self, x):
        return torch.cat([x["patch"].flatten(1), x["flag"][:, None].float()], 1)


class Patches(pl.LightningDataModule):
    def __init__(self, rows=240, units=False):
        super().__init__()
        self.rows, self.units = rows, units

    def setup(self, stage):
        self.sets = [patches(self.rows, seed, self.units) for seed in range(3)]

    def train_dataloader(self):
        return DataLoader(self.sets[0], 16, shuffle=True, drop_last=True)

    def val_dataloader(self):
        return DataLoader(self.sets[1], 16)

    def test_dataloader(self):
        return DataLoader(self.sets[2], 16)
