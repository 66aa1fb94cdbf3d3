"""Microseconds per member and training step: CaNet's path beside three references.

All four train the paper's 2 x 64 network on the same rows, batch size, steps and threads.
"""

import argparse
import logging
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pytorch_lightning as pl
import torch
from pytorch_lightning.loggers import CSVLogger
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from canet import CaNetDataModule, CaNetModule
from canet.observer import Observer
from canet.paper.loss import coverage_loss, soft_coverage
from canet.training.trainer import train

BATCH, WIDTH, FEATURES, EPOCHS, STEPS = 128, 64, 8, 20, 30
MEMBERS = (5, 15, 50, 200)
TRAINING_ROWS = BATCH * STEPS


def table() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    features = rng.standard_normal((round(TRAINING_ROWS / 0.9), FEATURES), dtype=np.float32)
    noise = rng.standard_normal(len(features), dtype=np.float32)
    return features, np.sin(features[:, 0]) + 0.3 * noise


class OneNetwork(pl.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        hidden = [nn.Linear(FEATURES, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()]
        self.layers = nn.Sequential(*hidden, nn.Linear(WIDTH, 4))

    def terms(self, features: Tensor, y: Tensor) -> dict[str, Tensor]:
        first, second, hit, miss = self.layers(features).unbind(1)
        bounds = torch.minimum(first - 2, second + 2), torch.maximum(first - 2, second + 2)
        hits = soft_coverage(*bounds, y, 5.0)
        width, covered = (bounds[1] - bounds[0]).mean(), hits.mean()
        assessment = coverage_loss(hit - miss, hits).mean()
        loss = width + 15 * (1 - covered) + 1e-5 * assessment
        return {"loss": loss, "iw": width, "cp": covered, "ca": assessment}

    def training_step(self, batch: list[Tensor], index: int) -> Tensor:
        return self._logged("train", batch)

    def validation_step(self, batch: list[Tensor], index: int) -> Tensor:
        return self._logged("val", batch)

    def _logged(self, stage: str, batch: list[Tensor]) -> Tensor:
        terms = self.terms(*batch)
        for name, term in terms.items():
            self.log(f"{stage}/{name}", term, on_step=False, on_epoch=True)
        return terms["loss"]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), lr=0.01)


def usual_lightning(device: str) -> None:
    features, y = map(torch.from_numpy, table())
    training = TensorDataset(features[:TRAINING_ROWS], y[:TRAINING_ROWS])
    validation = TensorDataset(features[TRAINING_ROWS:], y[TRAINING_ROWS:])
    with tempfile.TemporaryDirectory() as folder:
        pl.Trainer(
            max_epochs=EPOCHS,
            accelerator=device,
            devices=1,
            logger=CSVLogger(folder),
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        ).fit(OneNetwork(), DataLoader(training, BATCH, True), DataLoader(validation, BATCH))


def plain_loop(device: str) -> None:
    features, y = (torch.from_numpy(values).to(device) for values in table())
    network = OneNetwork().to(device)
    optimizer = network.configure_optimizers()
    for _ in range(EPOCHS):
        for rows in torch.randperm(TRAINING_ROWS, device=device).split(BATCH):
            optimizer.zero_grad()
            network.terms(features[rows], y[rows])["loss"].backward()
            optimizer.step()


def matrix_products(members: int, device: str) -> None:
    """Each layer's forward product, its weights' gradient and, past the first, its input's."""
    products = []
    for n_in, n_out in ((FEATURES, WIDTH), (WIDTH, WIDTH), (WIDTH, 4)):
        inputs, weight, gradient = (
            torch.randn(members, *shape, device=device)
            for shape in ((n_in, BATCH), (n_out, n_in), (n_out, BATCH))
        )
        products += [(weight, inputs), (gradient, inputs.mT)]
        products += [(weight.mT, gradient)] * (n_in != FEATURES)
    results = [torch.bmm(*pair) for pair in products]
    for _ in range(EPOCHS * STEPS):
        for pair, result in zip(products, results, strict=True):
            torch.bmm(*pair, out=result)


def canet_path(members: int, device: str) -> None:
    data = CaNetDataModule(*table(), members=members, batch_size=BATCH, steps_per_epoch=STEPS)
    settings = {"max_epochs": EPOCHS, "accelerator": device}
    train(CaNetModule(FEATURES, members=members), data, settings, Observer(progress=None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")

    def microseconds(run: Callable[[str], None], members: int = 1) -> float:
        times = []
        for _ in range(options.repeats):
            start = time.perf_counter()
            run(options.device)
            if options.device == "cuda":
                torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return 1e6 * statistics.median(times) / (members * EPOCHS * STEPS)

    canet_path(1, options.device)  # The first fit pays for lazy imports.
    usual, plain = microseconds(usual_lightning), microseconds(plain_loop)
    rows = []
    for members in MEMBERS:
        ours = microseconds(partial(canet_path, members), members)
        floor = microseconds(partial(matrix_products, members), members)
        rows.append((members, ours, usual, plain, floor, usual / ours))
    names = ["members", "CaNet", "usual Lightning", "plain loop", "matrix products", "speed-up"]
    print(f"Microseconds per member and step; {options.device}, {options.threads} thread(s)")
    print(pd.DataFrame(rows, columns=names).round(1).to_string(index=False))


if __name__ == "__main__":
    main()
