"""Intervals around a fixed LightGBM, against MAPIE's and crepes'. It needs crepes.

LightGBM learns from 40% of a table's rows, every method calibrates on another 40%, and the rest are
the test. Each library uses whichever of its variants scores best in folds of the calibration rows.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from crepes import ConformalPredictiveSystem, ConformalRegressor
from crepes.extras import DifficultyEstimator, binning
from lightgbm import LGBMRegressor
from mapie.conformity_scores import ResidualNormalisedScore
from mapie.regression import SplitConformalRegressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_predict, train_test_split
from suite import TABLES

import canet

LEVEL = 0.9
NAMES = ["SaratogaHouses", "car_prices", "Wage", "deliveries", "stackoverflow"]

# The rows' last column is LightGBM's prediction. A variant takes rows, outcomes and new rows.
Variant = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class LastColumn(RegressorMixin, BaseEstimator):
    def fit(self, rows: np.ndarray, y: np.ndarray) -> "LastColumn":
        self.n_features_in_ = rows.shape[1]
        return self

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return rows[:, -1]


def interval_score(bounds: np.ndarray, y: np.ndarray) -> float:
    lower, upper = bounds.T
    outside = np.maximum(lower - y, y - upper).clip(0)
    return float(np.mean(upper - lower + 2 / (1 - LEVEL) * outside))


def mapie(score: Callable, rows: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    model = SplitConformalRegressor(LastColumn().fit(rows, y), LEVEL, score(), prefit=True)
    return model.conformalize(rows, y).predict_interval(new)[1][:, :, 0]


def mapie_variants(positive: bool) -> dict[str, Variant]:
    forest = RandomForestRegressor(30, min_samples_leaf=20, max_features=0.33, random_state=0)
    normalised = partial(ResidualNormalisedScore, split_size=0.5, random_state=0)
    scores = {
        "absolute": lambda: "absolute",
        "normalised by a ridge": partial(normalised, RidgeCV(np.geomspace(1, 1e4, 5))),
        "normalised by a forest": partial(normalised, forest),
    }
    if positive:
        scores["gamma"] = lambda: "gamma"
    return {name: partial(mapie, score) for name, score in scores.items()}


def crepes(
    difficulty: Callable | None,
    bins: int,
    signed: bool,
    rows: np.ndarray,
    y: np.ndarray,
    new: np.ndarray,
) -> np.ndarray:
    own, others = {}, {}
    if difficulty:
        own["sigmas"], others["sigmas"] = difficulty(rows[:, :-1]), difficulty(new[:, :-1])
    if bins > 1:
        own["bins"], edges = binning(rows[:, -1], bins=bins, seed=0)
        others["bins"] = binning(new[:, -1], bins=edges, seed=0)
    model = (ConformalPredictiveSystem if signed else ConformalRegressor)()
    model.fit(y - rows[:, -1], **own)
    return model.predict_int(new[:, -1], confidence=LEVEL, **others)


def crepes_variants(features: np.ndarray, y: np.ndarray, errors: np.ndarray) -> dict[str, Variant]:
    """The difficulties come from LightGBM's own training rows, which only crepes is shown."""
    known = {"distances": {}, "outcomes": {"y": y}, "errors": {"residuals": errors}}
    difficulties: dict[str, Callable | None] = {"plain": None}
    for name, given in known.items():
        for beta in (0.1, 0.5):
            estimator = DifficultyEstimator().fit(features, scaler=True, beta=beta, **given)
            difficulties[f"neighbours' {name} + {beta}"] = estimator.apply
    return {
        f"{name}, {bins} bins{', signed' if signed else ''}": partial(crepes, own, bins, signed)
        for name, own in difficulties.items()
        for bins in (1, 4)
        for signed in (False, True)
    }


def best(variants: dict[str, Variant], rows: np.ndarray, y: np.ndarray) -> str:
    def score(name: str) -> float:
        bounds = np.empty((len(y), 2))
        for seen, held in KFold(5, shuffle=True, random_state=0).split(rows):
            bounds[held] = variants[name](rows[seen], y[seen], rows[held])
        return interval_score(bounds, y)

    return min(variants, key=score)


def parts(name: str, split: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, list[np.ndarray]]:
    """The table with LightGBM's prediction, the same as numbers, the outcomes, and three parts."""
    table, target = TABLES[name].load()
    numbers = pd.get_dummies(table, dtype=float)
    numbers = numbers.fillna(numbers.median()).to_numpy(float)
    first, rest = train_test_split(np.arange(len(table)), train_size=0.4, random_state=split)
    second, third = train_test_split(rest, train_size=2 / 3, random_state=split)
    numbers = (numbers - numbers[first].mean(0)) / (numbers[first].std(0) + 1e-9).clip(0.01)
    y = target.to_numpy()
    given = production().fit(numbers[first], y[first]).predict(numbers)
    return table.assign(given=given), np.column_stack([numbers, given]), y, [first, second, third]


def production() -> LGBMRegressor:
    return LGBMRegressor(n_estimators=150, learning_rate=0.05, num_leaves=15, n_jobs=1, verbose=-1)


def compare(name: str, split: int) -> dict[str, float]:
    table, rows, y, (first, second, third) = parts(name, split)
    model = canet.CaNetRegressor(level=LEVEL, columns={"prediction": "given"})
    ours = model.fit(table.iloc[second], y[second]).predict_interval(table.iloc[third])
    assert (ours["prediction"] == table["given"].iloc[third]).all()
    bounds = {"canet": ours[["lower", "upper"]].to_numpy()}
    errors = y[first] - cross_val_predict(production(), rows[first, :-1], y[first])
    for library, variants in {
        "mapie": mapie_variants(min(y.min(), rows[:, -1].min()) > 0),
        "crepes": crepes_variants(rows[first, :-1], y[first], errors),
    }.items():
        chosen = best(variants, rows[second], y[second])
        print(f"{name} {split}: {library} uses {chosen}", flush=True)
        bounds[library] = variants[chosen](rows[second], y[second], rows[third])
    found = {}
    for method, own in bounds.items():
        found[method] = interval_score(own, y[third])
        found[f"{method} covers"] = np.mean((own[:, 0] <= y[third]) & (y[third] <= own[:, 1]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=NAMES, choices=TABLES)
    parser.add_argument("--splits", nargs="+", type=int, default=[0, 1, 2])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    means = pd.DataFrame(
        {
            name: pd.DataFrame([compare(name, split) for split in options.splits]).mean()
            for name in options.tables
        }
    ).T
    means["ratio"] = means["canet"] / means[["mapie", "crepes"]].min(axis=1)
    print(means.round(3).to_string())
    print(f"Geometric mean of the ratios: {np.exp(np.log(means['ratio']).mean()):.3f}")


if __name__ == "__main__":
    main()
