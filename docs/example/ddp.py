"""Train one network on two processes with Lightning's DDP. Run it with: python ddp.py"""

import pytorch_lightning as pl
import torch
from torch.utils.data import DataLoader, TensorDataset

import canet


def rows(count, seed):
    """Every process must make the same rows. Lightning then gives each its share."""
    generator = torch.Generator().manual_seed(seed)
    X = 2 * torch.rand(count, 2, generator=generator) - 1
    noise = 0.5 * X[:, 0].abs() * torch.randn(count, generator=generator)
    return TensorDataset(X, X[:, 1] + noise)


def main():
    module = canet.CaNetModule(n_features=2, members=3, lambda1=8)
    trainer = pl.Trainer(
        accelerator="cpu",
        devices=2,
        strategy="ddp",
        max_epochs=5,
        logger=False,
        enable_checkpointing=False,
    )
    training = DataLoader(rows(4000, seed=0), batch_size=64, shuffle=True)
    trainer.fit(module, training, DataLoader(rows(501, seed=1), batch_size=250))
    trainer.save_checkpoint("ddp.ckpt")  # Every process calls it, and one writes.
    return module, trainer.test(module, DataLoader(rows(1001, seed=2), batch_size=128))[0]


if __name__ == "__main__":
    main()
