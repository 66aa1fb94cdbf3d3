"""CPU seconds to fit and to predict, on one core. PYTHONPATH=RELEASE/src times an earlier release.

The part `many` has numbers alone, and `mixed` has categories and blanks too, which the forest gets
as indicators and means. `cores` is a fit's wall time on two cores. `categories` and `text` time one
row and the command.
"""

import argparse
import compileall
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scale import table
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

import canet
from canet import CaNetRegressor

Line = dict[str, float]

MANY, FEW = 40_000, 20
PARTS = ["many", "mixed", "cores", "categories", "text"]
WORDS = ["quiet", "bright", "damp", "large", "small", "worn", "new", "garden", "street", "view"]


def mixed_table(rows: int, seed: int, text: bool = True) -> tuple[pd.DataFrame, np.ndarray]:
    """Five of the columns are categories. Every row has a blank, and every category some."""
    (features, y), rng = table(rows, seed), np.random.default_rng([seed, 1])
    for place, size in zip((4, 15, 16, 17, 18), (8, 3, 5, 12, 30), strict=True):
        labels = pd.Series([f"kind {int(size * x)}" for x in features[f"x{place}"]])
        features[f"x{place}"] = labels.mask(rng.random(rows) < 0.05)
    for turn, name in enumerate(["x6", "x7", "x8", "x15"]):
        features.loc[turn::4, name] = np.nan
    if not text:
        return features, y
    features["x19"] = [" ".join(rng.choice(WORDS, 6)) for _ in range(rows)]
    return features, y + 3 * features["x19"].str.contains("garden").to_numpy()


def cpu_clock() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(
    work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = cpu_clock
) -> float:
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return statistics.median(times)


def in_turn(
    works: list[Callable[[], object]], rows: int = 0, clock: Callable[[], float] = cpu_clock
) -> np.ndarray:
    """Median seconds of each. They alternate, since a shared machine's speed drifts."""
    turns = 3 if rows < 10_000 else 1
    return np.median([[seconds(work, 1, clock) for work in works] for _ in range(turns)], axis=0)


def numbers(rows: int, seed: int, features: int) -> tuple[pd.DataFrame, np.ndarray]:
    known, y = table(rows, seed)
    return known.iloc[:, :features], y


@contextmanager
def on_cores(cores: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(cores)
    with threadpool_limits(cores):
        yield
    torch.set_num_threads(before)


def many_rows(model: CaNetRegressor, rows: int, make: Callable[[int, int], Any]) -> Line:
    (known, outcomes), (new, y) = make(rows, 0), make(MANY, 1)
    encoder = make_column_transformer(
        (SimpleImputer(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
        sparse_threshold=0,
    )
    forest = make_pipeline(encoder, RandomForestRegressor(200, random_state=0))
    fit, its_fit = in_turn([partial(each.fit, known, outcomes) for each in (model, forest)], rows)
    ours, theirs = in_turn([partial(model.predict_interval, new), partial(forest.predict, new)])
    found = model.predict_interval(new)
    outside = (found["lower"] - y).clip(0) + (y - found["upper"]).clip(0)
    return {
        "fit s": fit,
        "times the forest's fit": fit / its_fit,
        "covered": (outside == 0).mean(),
        "score": (found["upper"] - found["lower"] + 20 * outside).mean(),
        f"{MANY:,} rows s": ours,
        "times the forest's": ours / theirs,
        "explaining a row ms": 10 * seconds(lambda: model.explain(new[:100])),
        "one row ms": 1e3 * seconds(lambda: model.predict_interval(new[:1]), 51),
    }


def two_cores(model: CaNetRegressor, rows: int, make: Callable[[int, int], Any]) -> Line:
    training = make(rows, 0)

    def fit(cores: int) -> None:
        with on_cores(cores):
            model.fit(*training)

    one, two = in_turn([partial(fit, 1), partial(fit, 2)], rows, time.perf_counter)
    return {"fit on two, wall s": two, "times that on one": two / one}


def few_rows(model: CaNetRegressor, rows: int, text: bool) -> Line:
    model.fit(*mixed_table(rows, 0, text))
    new = mixed_table(101, 1, text)[0]
    single = iter([new[place : place + 1] for place in range(len(new))])
    one = seconds(lambda: model.predict_interval(next(single)), len(new))
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        new[:FEW].to_csv(Path(folder, "new.csv"), index=False)
        words = [sys.executable, "-c", "from canet.cli.main import main; main()"]
        words += ["task=predict", "load=model", "input=new.csv"]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        options = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
        command = seconds(lambda: subprocess.run(words, **options), 5)
    return {"one row ms": 1e3 * one, "task=predict s": command}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[1_000, 4_000, 20_000])
    parser.add_argument("--features", type=int, default=20, help="for `many` and `cores`")
    parser.add_argument("--effort", choices=["normal", "quick"])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    CaNetRegressor(trainer={"max_epochs": 1}).fit(*table(100, 0))  # pays for the lazy imports
    model = CaNetRegressor(level=0.9, **({"effort": options.effort} if options.effort else {}))
    compileall.compile_dir(Path(canet.__file__).parent, quiet=1)  # as installing does
    plain = partial(numbers, features=options.features)
    parts = {
        "many": partial(many_rows, make=plain),
        "mixed": partial(many_rows, make=partial(mixed_table, text=False)),
        "cores": partial(two_cores, make=plain),
        "categories": partial(few_rows, text=False),
        "text": partial(few_rows, text=True),
    }
    with on_cores(1):
        for name in options.parts:
            lines = pd.DataFrame({rows: parts[name](model, rows) for rows in options.rows})
            lines["geometric mean"] = np.exp(np.log(lines).mean(axis=1))
            print(f"\n{name}\n{lines.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
