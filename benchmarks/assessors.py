"""Each assessor against the exact coverage, by dimension. A stopped run resumes from its CSV.

Splits from 100 were used to choose the assessors' settings; report others.
"""

import argparse
import itertools
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ortho_group

import canet
from canet.data.sets.simulated import NOISES, simulate
from canet.estimators.assessor import BUILT_IN

CASES = {str(dimension): {"dimension": dimension} for dimension in (1, 2, 5, 10, 20, 50)} | {
    "10, and 20 irrelevant": {"dimension": 10, "irrelevant": 20},
    "10, shifted by 2": {"dimension": 10, "shift": 2},
    # The spread is then no product of curves in single columns, which the default looks for first.
    "10, rotated": {"dimension": 10},
}
KEY = ["case", "noise", "split", "level", "rows", "assessor"]


def measure(case: str, noise: str, split: int, level: float, rows: int, assessor: str) -> dict:
    data = simulate(**CASES[case], noise=noise, rows=rows, test_rows=20_000, split=split)
    X, y, (lower, upper) = data.features.to_numpy(), data.target.to_numpy(), data.one_width(level)
    if "rotated" in case:
        X = X @ ortho_group.rvs(X.shape[1], random_state=split)
    train, test, started = data.train, data.test, time.process_time()
    model = canet.CoverageAssessor(estimator=assessor, random_state=split)
    model.fit(X[train], y[train], lower[train], upper[train])
    seconds, bounds = time.process_time() - started, (lower[test], upper[test])
    estimate = model.predict(X[test], *bounds)
    exact = data.exact_coverage(data.features.iloc[test], *bounds)
    return {
        "error": np.abs(estimate - exact).mean(),
        "constant_error": np.abs(level - exact).mean(),
        "skill": canet.score(y[test], *bounds, estimate, level)["brier_skill"],
        "exact_skill": canet.score(y[test], *bounds, exact, level)["brier_skill"],
        "seconds": seconds,
    }


def show(results: pd.DataFrame) -> None:
    means = results.groupby(["case", "assessor", "noise"], sort=False).mean()
    figures = {
        "Error over a constant's: mean (worst noise)": (means.error / means.constant_error, "max"),
        "Share of the exact Brier skill: mean (worst noise)": (
            means.skill / means.exact_skill,
            "min",
        ),
        "CPU seconds to fit": (means.seconds, None),
    }
    assessors = list(results["assessor"].unique())
    for title, (values, worst) in figures.items():
        print(f"\n{title}\n\n| Dimension | {' | '.join(assessors)} |")
        print("| --- " * (len(assessors) + 1) + "|")
        for case, own in values.groupby("case", sort=False):
            each = [own[own.index.get_level_values("assessor") == name] for name in assessors]
            cells = [f"{v.mean():.2f}" + (f" ({v.agg(worst):.2f})" if worst else "") for v in each]
            print(f"| {case} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=CASES)
    parser.add_argument("--noises", nargs="+", default=list(NOISES), choices=NOISES)
    parser.add_argument("--assessors", nargs="+", default=list(BUILT_IN), choices=BUILT_IN)
    parser.add_argument("--splits", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--level", type=float, default=0.95)
    parser.add_argument("--rows", type=int, default=5_000)
    parser.add_argument("--results", type=Path, default=Path("outputs/assessors.csv"))
    given = parser.parse_args()
    warnings.simplefilter("ignore", canet.CaNetWarning)
    path, sizes = given.results, ([given.level], [given.rows])
    wanted = list(
        itertools.product(given.cases, given.noises, given.splits, *sizes, given.assessors)
    )

    def saved() -> pd.DataFrame:
        return pd.read_csv(path, dtype={"case": str}).set_index(KEY)

    done = set(saved().index) if path.exists() else set()
    path.parent.mkdir(parents=True, exist_ok=True)
    for job in (each for each in wanted if each not in done):
        line = pd.DataFrame([dict(zip(KEY, job, strict=True)) | measure(*job)])
        line.to_csv(path, mode="a", header=not path.exists(), index=False)
    show(saved().loc[wanted].reset_index())
