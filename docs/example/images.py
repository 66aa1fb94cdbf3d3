"""Put the paper's heads and loss on your own network, here for images, in plain Lightning."""

import pytorch_lightning as pl
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import canet


def discs(count):
    """The outcome is a disc's radius. It is measured less well where the picture is brighter."""
    radius, brightness = 2 + 4 * torch.rand(count, 1, 1), 0.5 + torch.rand(count, 1, 1)
    steps = torch.arange(16) - 7.5
    images = brightness * torch.sigmoid(radius - torch.hypot(steps[:, None], steps))
    measured = radius + 0.3 * brightness * torch.randn(count, 1, 1)
    return DataLoader(TensorDataset(images[:, None], measured.flatten() - 4), 64)


class ImageIntervals(pl.LightningModule):
    def __init__(self):
        super().__init__()
        convolutions = [nn.Conv2d(1, 8, 4, 2), nn.ReLU(), nn.Conv2d(8, 8, 3, 2), nn.ReLU()]
        self.body = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(72, 32), nn.ReLU())
        self.bounds, self.coverage = canet.IntervalHead(32), canet.CoverageHead(32)
        self.loss = canet.CaNetLoss(lambda1=6.0, lambda2=0.1, lambda3=10.0)
        self.cp, self.iw, self.ece = (
            canet.CoverageProbability(),
            canet.IntervalWidth(),
            canet.CoverageECE(),
        )

    def training_step(self, batch):
        images, y = batch
        hidden = self.body(images)
        return self.loss((*self.bounds(hidden), self.coverage.logit(hidden)), y)["loss"].mean()

    def test_step(self, batch):
        images, y = batch
        hidden = self.body(images)
        lower, upper = self.bounds(hidden)
        self.cp.update(lower, upper, y)
        self.iw.update(lower, upper)
        self.ece.update(self.coverage(hidden), lower, upper, y)
        self.log_dict({"cp": self.cp, "iw": self.iw, "ece": self.ece})

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.002)


if __name__ == "__main__":
    torch.manual_seed(0)
    trainer = pl.Trainer(max_epochs=15, accelerator="cpu", logger=False, enable_checkpointing=False)
    network = ImageIntervals()
    trainer.fit(network, discs(3000))
    (figures,) = trainer.test(network, discs(2000))
