"""The backbone for images, where the user gives none."""

from torch import nn


class SmallConvolutions(nn.Sequential):
    def __init__(self, channels: int) -> None:
        layers: list[nn.Module] = []
        for n_in, n_out, stride in ((channels, 16, 2), (16, 32, 2), (32, 32, 1)):
            layers += [nn.Conv2d(n_in, n_out, 3, stride, 1), nn.BatchNorm2d(n_out), nn.ReLU()]
        layers += [nn.AdaptiveAvgPool2d(5), nn.Flatten(), nn.Linear(32 * 25, 64), nn.ReLU()]
        super().__init__(*layers)
