"""The peak memory of canet_deep on images that are made as they are read. Give the rows' number."""

import resource
import sys

import torch
from torch import nn

import canet


class Images(torch.utils.data.Dataset):
    """Each takes 49 kB."""

    def __init__(self, rows: int) -> None:
        self.rows = rows

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, position: int) -> tuple[torch.Tensor, float]:
        brightness = position * 0.618 % 1
        return torch.full((3, 64, 64), brightness), brightness + position * 0.414 % 1


if __name__ == "__main__":
    backbone = nn.Sequential(nn.AvgPool2d(16), nn.Flatten(), nn.Linear(48, 32), nn.ReLU())
    canet.DeepCaNet(backbone=backbone, trainer={"max_epochs": 1}).fit(Images(int(sys.argv[1])))
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")
