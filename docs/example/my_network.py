"""Images of discs, and a network of our own that reads them."""

import pytorch_lightning as pl
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def discs(count, seed):
    """The outcome is a disc's radius. It is measured less well where the picture is brighter."""
    generator = torch.Generator().manual_seed(seed)
    radius = 2 + 4 * torch.rand(count, 1, 1, generator=generator)
    brightness = 0.2 + torch.rand(count, 1, 1, generator=generator)
    steps = torch.arange(16) - 7.5
    images = brightness * torch.sigmoid(radius - torch.hypot(steps[:, None], steps))
    measured = radius + 0.5 * brightness**2 * torch.randn(count, 1, 1, generator=generator)
    return TensorDataset(images[:, None], measured.flatten())


class Discs(pl.LightningDataModule):
    def train_dataloader(self):
        return DataLoader(discs(1000, seed=0), batch_size=64, shuffle=True)

    def test_dataloader(self):
        return DataLoader(discs(1000, seed=1), batch_size=64)


class Net(nn.Sequential):
    """From images of shape (1, 16, 16) to a hidden layer of 32 values."""

    def __init__(self):
        convolutions = [nn.Conv2d(1, 8, 4, 2), nn.ReLU(), nn.Conv2d(8, 8, 3, 2), nn.ReLU()]
        super().__init__(*convolutions, nn.Flatten(), nn.Linear(72, 32), nn.ReLU())
