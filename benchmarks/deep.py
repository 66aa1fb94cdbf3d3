"""canet_deep against the neural baselines, with equal backbone, members and epochs. Resumable."""

import argparse
import json
import pkgutil
import time
import warnings
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from deep_sets import TASKS, Task
from hydra import compose, initialize_config_dir
from kinds import LEVEL, figures
from torch.utils.data import Dataset

from canet import IntervalMethod
from canet.cli.settings import plain_settings
from canet.estimators.deep import DeepCaNet
from canet.model.deep import members

METHODS = ("canet_deep", "cqr", "gaussian_ensemble", "split_conformal", "mc_dropout", "canet_paper")
# Each leaves the later stages only some of a row's readings, by making the others constant.
ABLATIONS = {"heads alone": ["log_size"], "forest alone": ["log_width", "logit"]}
BATCH = 64


def configured(name: str, task: Task, device: str) -> IntervalMethod:
    with initialize_config_dir(str(Path(__file__).parents[1] / "conf"), version_base="1.3"):
        config = plain_settings(compose("config", [f"model={name}", "data=digits"]))["model"]
    if name == "canet_deep":
        config = {key: value for key, value in config.items() if value is not None}
    config |= {"lambda1": 4.0} if name == "canet_paper" else {}
    config |= {"backbone": task.backbone, "batch_size": BATCH, "level": LEVEL}
    return pkgutil.resolve_name(config.pop("_target_"))(
        **config, trainer={"max_epochs": task.epochs, "accelerator": device}
    )


def scored(model: IntervalMethod, test: Dataset, y: np.ndarray) -> dict[str, float]:
    found = figures(model.predict_interval(test), pd.Series(y), y.std())
    if model.distributional:
        held_out = model.validation_
        within = float((held_out["y"] - held_out["prediction"]).abs().quantile(0.7))
        rows = model.predict_interval(test, within=within)
        hit = (rows["lower"] <= y) & (y <= rows["upper"])
        found["skill"] = float(1 - ((rows["coverage"] - hit) ** 2).mean() / hit.var(ddof=0))
    return found


def ablated(
    model: DeepCaNet, trained: tuple, names: list[str], train: Dataset, test: Dataset, y: np.ndarray
) -> dict[str, float]:
    """With the networks that are trained already."""

    def blinded(readings: members.Readings) -> members.Readings:
        return readings._replace(**{name: np.zeros_like(readings.centre) for name in names})

    read = members.Members.read
    with (
        mock.patch.object(DeepCaNet, "_train", return_value=(trained[0], blinded(trained[1]))),
        mock.patch.object(members.Members, "read", lambda *given: blinded(read(*given))),
    ):
        return scored(replace(model).fit(train), test, y)


def trial(name: str, task: Task, split: int, device: str) -> list[dict[str, object]]:
    train, test, y = task.split(split)
    model, trained, fit_networks = configured(name, task, device), [], DeepCaNet._train

    def kept(*given: object) -> tuple:
        trained.append(fit_networks(*given))
        return trained[-1]

    started = time.process_time()
    with mock.patch.object(DeepCaNet, "_train", kept):
        model.fit(train)
    lines = [{"method": name, "seconds": time.process_time() - started} | scored(model, test, y)]
    for label, names in ABLATIONS.items() if trained else ():
        lines.append({"method": label} | ablated(model, trained[0], names, train, test, y))
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="FOLDER", help="see deep_sets.py")
    parser.add_argument("--sets", nargs="+", default=list(TASKS), choices=TASKS)
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--splits", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--folder", type=Path, default=Path("outputs/deep"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    options.folder.mkdir(parents=True, exist_ok=True)
    tasks, lines = {name: TASKS[name](options.data) for name in options.sets}, []
    for split in options.splits:
        for name, task in tasks.items():
            for method in options.methods:
                if not (path := options.folder / f"{name}-{method}-{split}.json").exists():
                    path.write_text(json.dumps(trial(method, task, split, options.device)))
                lines += [{"set": name} | line for line in json.loads(path.read_text())]
    print(pd.DataFrame(lines).groupby(["set", "method"]).mean().round(3).to_string())


if __name__ == "__main__":
    main()
