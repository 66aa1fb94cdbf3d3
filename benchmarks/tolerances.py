"""The chance of being within a tolerance, beside classifiers of the same hits. Resumable.

The tolerance is the distance that 70% of a table's out-of-fold errors meet.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from ablation import LEVEL, without
from broad import SETS, split_files
from contenders import TARGET, TEST
from sklearn.ensemble import RandomForestClassifier

from canet import CaNetRegressor
from canet.saving.files import read_json, write_json

LEAST_ROWS, ACCEPT = 750, 0.9
ABLATED = ["the two heads", "the density's inputs"]


def forest(inputs: np.ndarray, hit: np.ndarray, new: np.ndarray) -> np.ndarray:
    trees = RandomForestClassifier(200, min_samples_leaf=15, random_state=0)
    return trees.fit(inputs, hit).predict_proba(new)[:, 1]


def booster(inputs: np.ndarray, hit: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Five folds choose the trees' size and their number."""
    shared = {"objective": "binary", "learning_rate": 0.04, "min_data_in_leaf": 20, "verbose": -1}
    shared |= {"feature_fraction": 0.7, "bagging_fraction": 0.8, "bagging_freq": 1}
    data, tried = lightgbm.Dataset(inputs, hit), []
    for leaves in (3, 8, 20):
        settings, stop = shared | {"num_leaves": leaves}, lightgbm.early_stopping(20, verbose=False)
        losses = lightgbm.cv(settings, data, 500, callbacks=[stop])["valid binary_logloss-mean"]
        tried.append((losses[-1], len(losses), settings))
    _, rounds, settings = min(tried, key=lambda each: each[0])
    return np.asarray(lightgbm.train(settings, data, rounds).predict(new))


def trial(split_file: Path) -> dict[str, float]:
    X = pd.read_parquet(split_file)
    test, y, memory = X.pop(TEST), X.pop(TARGET), {}

    def fit(part: str) -> Any:
        with without(part, memory):
            return CaNetRegressor(level=LEVEL, columns={"copies": False}).fit(X[~test], y[~test])

    def skill(chance: Any, hit: pd.Series) -> float:
        return float(1 - np.mean((chance - hit) ** 2) / hit.var(ddof=0))

    model = fit("nothing")
    held_out = model.out_of_fold(within=0)
    errors = (held_out["y"] - held_out["prediction"]).abs()
    within = float(errors.quantile(0.7))
    rows = model.predict_interval(X[test], within=within, accept=ACCEPT)
    hit = y[test].between(rows["lower"], rows["upper"])
    figures = {"rows": len(y), "CaNet": skill(rows["coverage"], hit)}
    encode = model.schema_.encoder.transform
    inputs = np.column_stack([encode(X[~test].iloc[held_out.index])[0], held_out["prediction"]])
    new = np.column_stack([encode(X[test])[0], rows["prediction"]])
    for peer in (forest, booster):
        figures[peer.__name__] = skill(peer(inputs, (errors <= within).to_numpy(), new), hit)
    for part in ABLATED:
        chance = fit(part).predict_coverage(X[test], rows["lower"], rows["upper"])
        figures[f"without {part}"] = skill(chance, hit)
    return figures | {"accepted": rows["accepted"].mean(), "right": (hit & rows["accepted"]).mean()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=["suite"], choices=SETS)
    parser.add_argument("--folder", type=Path, default=Path("outputs/broad"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.sets:
        lines = {}
        for table in SETS[name]:
            for path in split_files(options.folder, table, 0, 3):
                if len(pd.read_parquet(path, columns=[TEST])) < LEAST_ROWS:
                    continue
                if not (result := options.folder / "tolerances" / f"{path.stem}.json").exists():
                    write_json(result, trial(path))
                lines[table, path] = read_json(result)
        means = pd.DataFrame(lines, dtype=float).T.groupby(level=0, sort=False).mean()
        means.loc["mean"] = means.mean()
        means["right"] /= means["accepted"]
        print(f"The set {name}: Brier skill, and accept={ACCEPT}\n{means.round(3).to_string()}")


if __name__ == "__main__":
    main()
