"""What each part of the default model contributes on test rows: the model without it. Resumable."""

import argparse
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from broad import SETS, split_files
from contenders import TARGET, TEST

from canet import CaNetRegressor
from canet.metrics.intervals import score
from canet.model import fitting, source
from canet.model.blend import choose_learners
from canet.model.cross_fitting import CrossFitting, Learned
from canet.model.errors.density import ResidualUnit
from canet.model.learners.learner import Effort, Learner
from canet.saving.files import read_json, write_json
from canet.training.network import Network

LEVEL = 0.9


def _zero_heads(rows: Any, *_: Any) -> Network:
    return Network("relu", [np.zeros((5, rows.features.shape[1], 4))], [np.zeros((5, 1, 4))])


def _no_power(_: np.ndarray) -> list[ResidualUnit]:
    return [ResidualUnit(1.0)]


# The parts that are not learners, and how each is taken away.
PATCHES: dict[str, AbstractContextManager[Any]] = {
    "the target's power": mock.patch("canet.model.cross_fitting.choose_power", lambda _: 1),
    "the residuals' unit": mock.patch("canet.model.errors.density.residual_units", _no_power),
    "the density's inputs": mock.patch("canet.model.errors.density._STANDARD_ERRORS", np.inf),
    "averaging the densities": mock.patch("canet.model.errors.density._PARTS", 1),
    "the two heads": mock.patch.object(fitting, "fit_refiner", _zero_heads),
}
LEARNERS = {
    "process or network": [0],
    "the ridges": [1, 2],
    "forest": [3],
    "boosting": [4],
    "boosting after a ridge": [5],
}
PARTS = ["nothing", *LEARNERS, "unskewed inputs", *PATCHES, "cross-fitting"]
# These change what a learner is given. The other variants share their learners' fits.
_OWN_FITS = ("unskewed inputs", "the target's power", "cross-fitting")


@contextmanager
def without(part: str, memory: dict[str, Learned]) -> Iterator[None]:
    fit, memory = CrossFitting.fit, {} if part in _OWN_FITS else memory

    def remembered(folds: CrossFitting, learner: Learner, effort: Effort) -> Learned:
        # Each kind of row has a model of its own.
        if (key := f"{type(folds.rows.scheme).__name__} {learner.name}") not in memory:
            learned = fit(folds, learner, effort)
            memory[key] = learned._replace(serving=cache(learned.serving))
        return memory[key]

    def learners(*settings: Any) -> list[Learner]:
        chosen: list[Any] = choose_learners(*settings)
        chosen[0].unskewed = part != "unskewed inputs"
        return [each for at, each in enumerate(chosen) if at not in LEARNERS.get(part, ())]

    with (
        mock.patch.object(source, "choose_learners", learners),
        mock.patch.object(CrossFitting, "fit", remembered),
        PATCHES.get(part, nullcontext()),
    ):
        yield


def trial(split_file: Path) -> dict[str, dict[str, Any]]:
    X = pd.read_parquet(split_file)
    test, y, memory, figures = X.pop(TEST), X.pop(TARGET), {}, {}
    for part in PARTS:
        calibration = "split" if part == "cross-fitting" else "cross"
        model = CaNetRegressor(level=LEVEL, calibration=calibration, columns={"copies": False})
        with without(part, memory):
            model.fit(X[~test], y[~test])
        figures[part] = score(model.predict_interval(X[test]).assign(y=y), LEVEL, 1)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=[*SETS["suite"], *SETS["eight"]])
    parser.add_argument("--splits", type=int, default=1)
    parser.add_argument("--folder", type=Path, default=Path("outputs/broad"))
    options, lines = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    for table in options.tables:
        for path in split_files(options.folder, table, 0, options.splits):
            if not (result := options.folder / "ablation" / f"{path.stem}.json").exists():
                write_json(result, trial(path))
            lines |= {(part, table, path): each for part, each in read_json(result).items()}
    means = pd.DataFrame(lines, dtype=float).T.groupby(level=[0, 1], sort=False).mean()
    summary = means[["cp", "brier_skill"]].groupby(level=0, sort=False).mean()
    for name in ("iw", "interval_score"):
        sizes = means[name].unstack(sort=False)
        ratios = sizes / sizes.loc["nothing"]
        summary[name] = np.exp(np.log(ratios).mean(axis=1))
    summary["worst score"], summary["on"] = ratios.max(axis=1), ratios.idxmax(axis=1)
    print(f"Without each part, against the whole model\n{summary.round(3).to_string()}")


if __name__ == "__main__":
    main()
