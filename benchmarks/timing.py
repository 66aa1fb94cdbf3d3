"""CPU seconds to fit and to predict, on one core. PYTHONPATH=RELEASE/src times an earlier release.

Many rows are numbers, as a forest needs them. One row and the command have categories and blanks,
and then a text too, which releases before 0.3 leave out.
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
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scale import table
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_limits

import canet
from canet import CaNetRegressor

MANY, FEW = 40_000, 20
PARTS = ["many", "categories", "text"]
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


def clock() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return statistics.median(times)


def many_rows(model: CaNetRegressor, rows: int, features: int) -> dict[str, float]:
    (known, outcomes), (new, y) = table(rows, 0), table(MANY, 1)
    training, new = (known.iloc[:, :features], outcomes), new.iloc[:, :features]
    line = {"fit s": seconds(lambda: model.fit(*training))}
    found = model.predict_interval(new)
    outside = (found["lower"] - y).clip(0) + (y - found["upper"]).clip(0)
    forest = RandomForestRegressor(200, random_state=0)
    line["times the forest's fit"] = line["fit s"] / seconds(lambda: forest.fit(*training))
    ours = seconds(lambda: model.predict_interval(new), 3)
    theirs = seconds(lambda: forest.predict(new), 3)
    return line | {
        "covered": (outside == 0).mean(),
        "score": (found["upper"] - found["lower"] + 20 * outside).mean(),
        f"{MANY:,} rows s": ours,
        "the forest's s": theirs,
        "times the forest's": ours / theirs,
        "explaining a row ms": 10 * seconds(lambda: model.explain(new[:100])),
        "one row of numbers ms": 1e3 * seconds(lambda: model.predict_interval(new[:1]), 51),
    }


def few_rows(model: CaNetRegressor, rows: int, text: bool) -> dict[str, float]:
    model.fit(*mixed_table(rows, 0, text))
    new, kind = mixed_table(101, 1, text)[0], "text" if text else "categories"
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
    return {f"one row with {kind} ms": 1e3 * one, f"task=predict with {kind} s": command}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[1_000, 5_000], help="to train on")
    parser.add_argument("--features", type=int, default=20, help="for the many rows")
    parser.add_argument("--effort", choices=["normal", "quick"])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    CaNetRegressor(trainer={"max_epochs": 1}).fit(*table(100, 0))  # pays for the lazy imports
    model = CaNetRegressor(level=0.9, **({"effort": options.effort} if options.effort else {}))
    compileall.compile_dir(Path(canet.__file__).parent, quiet=1)  # as installing does
    lines: dict[int, dict[str, float]] = {}
    with threadpool_limits(1):
        for rows in options.rows:
            lines[rows] = (
                many_rows(model, rows, options.features) if "many" in options.parts else {}
            )
            for kind in (each for each in options.parts if each != "many"):
                lines[rows] |= few_rows(model, rows, kind == "text")
    print(pd.DataFrame(lines).rename_axis(columns="training rows").round(3).to_string())


if __name__ == "__main__":
    main()
