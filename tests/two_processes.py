"""The example, and then harder cases in its two processes. Each writes what it has seen."""

import json
import runpy
from pathlib import Path

import pytorch_lightning as pl
import torch
from torch.utils.data import DataLoader

import canet

example = runpy.run_path(str(Path(__file__).parents[1] / "docs/example/ddp.py"))
rows = example["rows"]
# The second process has one row fewer, or only a repeated one in its last batch, or no row at all.
TESTS = {"example": (1001, 128), "repeat alone": (9, 4), "one row": (1, 4)}
SPLITS = (0, 70, 300)


def trainer(**settings):
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
    return pl.Trainer(accelerator="cpu", max_epochs=1, **quiet | settings)


def scores(module, case, **settings):
    count, batch_size = TESTS[case]
    loader = DataLoader(rows(count, seed=2), batch_size)
    return trainer(**settings).test(module, loader, verbose=False)[0]


def metrics(part):
    """In double precision, which a process without rows cannot know."""
    coverage, y = torch.rand(2, 300, generator=torch.Generator().manual_seed(0)).double()[:, part]
    bounds = {"lower": 0.1 * coverage, "upper": coverage}
    cases = [
        (canet.CoverageECE(1), bounds | {"coverage": coverage, "y": y}),
        (canet.CoverageECE(2, equal_mass=True), bounds | {"coverage": coverage, "y": y}),
        (canet.CoverageProbability(), bounds | {"y": y}),
        (canet.IntervalWidth(), bounds),
        (canet.AverageCoverage(), {"coverage": coverage}),
    ]
    for metric, inputs in cases:
        for batch in torch.arange(len(y)).split(32) if len(y) else ():
            metric.update(**{name: values[batch] for name, values in inputs.items()})
    return [float(metric.compute()) for metric, _ in cases]


class Pinball(torch.nn.Module):
    """It leaves the coverage head unused."""

    def forward(self, interval, y):
        lower, upper, _ = interval
        return 0.05 * (upper - lower) + (lower - y).relu() + (y - upper).relu()


def main():
    module, first = example["main"]()
    rank, two = torch.distributed.get_rank(), {"devices": 2, "strategy": "ddp"}
    seen = {"example": first} | {case: scores(module, case, **two) for case in list(TESTS)[1:]}
    seen["weights"] = sum(weight.abs().sum().item() for weight in module.parameters())
    seen["metrics"] = [metrics(slice(at, None) if rank else slice(at)) for at in SPLITS]

    # The first process validates in three batches, and the second in one.
    uneven = DataLoader(rows(30, 1), 10, sampler=range(25, 30) if rank else range(25))
    own = canet.CaNetModule(2, members=2, loss=Pinball())
    unused = {"strategy": "ddp_find_unused_parameters_true", "use_distributed_sampler": False}
    fit = trainer(**two | unused)
    fit.fit(own, DataLoader(rows(64, rank), 16), uneven)
    seen["uneven"] = {name: float(value) for name, value in fit.callback_metrics.items()}
    fit.save_checkpoint("uneven.ckpt")

    try:
        trainer(**two).fit(canet.CaNetModule(1), canet.CaNetDataModule.from_dataset("synthetic2"))
    except canet.CaNetError as error:
        seen["refusal"] = str(error)
    Path(f"{rank}.json").write_text(json.dumps(seen))
    torch.distributed.barrier()


if __name__ == "__main__":
    main()
