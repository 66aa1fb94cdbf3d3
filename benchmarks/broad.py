"""The default model beside crepes, MAPIE and AutoGluon. Resumable."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from contenders import METHODS, TARGET, TEST, crps
from suite import TABLES, choose

from canet.data.schemes import scheme_of
from canet.data.sets.catalog import BENCHMARKS, load_dataset
from canet.metrics.intervals import hits, interval_score, score

SETS = {
    "suite": [table.name for table in choose("rows") if not table.extra],
    "extra": [table.name for table in choose("rows") if table.extra],
    "aside": [table.name for table in choose("rows", aside=True) if table.aside],
    "eight": list(BENCHMARKS),
}
PEERS = ["autogluon", "crepes", "mapie_cv", "mapie_cqr"]
ESTIMATE = ["ece1", "ece1_floor", "brier_skill", "auroc"]
SMALL = 300  # rows


def split_files(folder: Path, name: str, first: int, most: int) -> list[Path]:
    """A table gets more splits the fewer rows it has."""
    if name in BENCHMARKS:
        data = load_dataset(name)
        X, y = data.features, data.target
    else:
        X, y = TABLES[name].load()
    count = 20 if len(y) < SMALL else 3 if len(y) < 2_000 else 2 if len(y) <= 6_000 else 1
    paths = []
    for split in range(first, first + min(count, most)):
        paths.append(folder / "splits" / f"{name}-{split}.parquet")
        if not paths[-1].exists():
            test = np.isin(np.arange(len(y)), scheme_of(len(y)).test_rows(split, 0.2).held_out)
            paths[-1].parent.mkdir(parents=True, exist_ok=True)
            X.join(pd.DataFrame({TARGET: y, TEST: test})).to_parquet(paths[-1])
    return paths


def run_method(method: str, paths: list[Path], results: Path, options: argparse.Namespace) -> None:
    paths = [path for path in paths if not (results / method / f"{path.stem}.npz").exists()]
    python, environment = sys.executable, os.environ | {"OMP_NUM_THREADS": "1"}
    if method == "autogluon" and not options.autogluon:
        print(f"{method} is left out, as --{method} was not given")
        return
    if method == "autogluon":
        python = options.autogluon
    if paths:
        script = Path(__file__).with_name("contenders.py")
        command = [python, script, method, str(options.level), results, *paths]
        subprocess.run(command, env=environment, check=True)


def figures(split_file: Path, result: Path, level: float) -> dict[str, float]:
    table, found = pd.read_parquet(split_file, columns=[TARGET, TEST]), np.load(result)
    y, sd = table[TARGET][table[TEST]].to_numpy(), table[TARGET][~table[TEST]].std()
    rows = pd.DataFrame({"y": y, "lower": found["lower"], "upper": found["upper"]})
    line = {
        "rows": len(table),
        "covered": hits(rows).mean(),
        "width": (rows["upper"] - rows["lower"]).mean() / sd,
        "score": interval_score(rows, level) / sd,
        "crps": crps(found["grid"], y) / sd if "grid" in found else np.nan,
        "seconds": float(found["seconds"]),
    }
    if "coverage" in found:
        scores = score(rows.assign(coverage=found["coverage"]), level, sd)
        line |= {name: np.nan if scores[name] is None else scores[name] for name in ESTIMATE}
    if "deciles" in found:
        # An outcome that ties with a quantile may count on either side of it.
        for share, values in zip((0.1, 0.5, 0.9), found["deciles"].T, strict=True):
            line[f"q{share}"] = np.clip(share, np.mean(y < values), np.mean(y <= values))
        line["upper"] = np.mean(y <= found["upper_only"])
        line["lower"] = np.mean(y >= found["lower_only"])
        line["total"] = float(found["total"])
    return line


def collect(paths: list[Path], results: Path, level: float) -> pd.DataFrame:
    return pd.DataFrame(
        {"table": path.stem.rpartition("-")[0], "split": path.stem, "method": result.parent.name}
        | figures(path, result, level)
        for path in paths
        for result in sorted(results.glob(f"*/{path.stem}.npz"))
    )


def ratios(trials: pd.DataFrame, figure: str, ours: str, others: list[str]) -> pd.Series:
    """For each table, against the best of ``others``, each on the splits that it shares."""
    wide = trials.pivot(index=["table", "split"], columns="method", values=figure)
    means = (
        wide[[ours, other]].dropna().groupby("table").mean() for other in others if other in wide
    )
    each = [pair.iloc[:, 0] / pair.iloc[:, 1] for pair in means]
    return pd.concat(each, axis=1).max(axis=1) if each else pd.Series(dtype=float)


def report(trials: pd.DataFrame) -> None:
    means = trials.drop(columns="split").groupby(["table", "method"], sort=False).mean()
    for figure in ("covered", "width", "score", "crps", "seconds"):
        table = means[figure].unstack().dropna(axis=1, how="all")
        print(f"\n{figure}\n{table.round(3).to_string()}")
    compared = {
        f"{ours} {figure} / {name}": ratios(trials, figure, ours, others)
        for ours, figure, name, others in (
            ("even", "score", "peer", PEERS),
            ("balanced", "score", "peer", PEERS),
            ("balanced", "width", "peer", PEERS),
            ("balanced", "crps", "crepes", ["crepes"]),
            ("even", "width", "narrowest", ["narrowest"]),
            ("quick", "score", "balanced", ["balanced"]),
        )
        if ours in set(trials["method"])
    }
    table = pd.DataFrame(compared).dropna(axis=1, how="all")
    totals = {"below 1": (table < 1).sum(), "median": table.median()}
    totals["geometric mean"] = np.exp(np.log(table).mean())
    print(f"\n{pd.concat([table, pd.DataFrame(totals).T]).round(3).to_string()}")
    covered = means.groupby("method")["covered"].mean().to_frame("all tables")
    covered["small tables"] = means[means["rows"] < SMALL].groupby("method")["covered"].mean()
    print(f"\nMean coverage\n{covered.round(3).to_string()}")
    if "total" in means:
        balanced = means.xs("balanced", level="method")
        print(f"\nThe coverage estimate\n{balanced[ESTIMATE].round(4)}")
        own = balanced.loc[:, "q0.1":"total"]
        print(f"\nQuantiles, one-sided bounds and the out-of-fold total\n{own.round(3)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=["suite", "extra", "eight"], choices=SETS)
    parser.add_argument("--methods", nargs="*", default=list(METHODS), choices=METHODS)
    parser.add_argument("--level", type=float, default=0.9)
    parser.add_argument("--first-split", type=int, default=0)
    parser.add_argument("--most-splits", type=int, default=20, help="of any one table")
    parser.add_argument("--autogluon", type=Path, help="the Python of an environment that has it")
    parser.add_argument("--folder", type=Path, default=Path("outputs/broad"))
    options = parser.parse_args()
    results = options.folder / f"level-{options.level:g}"
    for name in options.sets:
        splits = options.first_split, options.most_splits
        paths = [p for table in SETS[name] for p in split_files(options.folder, table, *splits)]
        for method in options.methods:
            run_method(method, paths, results, options)
        if len(trials := collect(paths, results, options.level)):
            print(f"\nThe set {name}. Widths and scores are in sd of the target.")
            report(trials)


if __name__ == "__main__":
    main()
