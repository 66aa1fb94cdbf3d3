"""The methods of ``broad.py``. Each runs in a process of its own, and some under another Python.

Usage: contenders.py METHOD LEVEL RESULTS SPLIT_FILE...
"""

import logging
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

TARGET, TEST = "(target)", "(test)"
# The CRPS of every method is twice its mean pinball loss at these quantiles.
GRID = (np.arange(50) + 0.5) / 50
# One fit may yield several results: each a name, and arrays for the test rows.
Results = Iterator[tuple[str, dict[str, Any]]]


def canet_model(
    name: str, X: pd.DataFrame, y: pd.Series, new: pd.DataFrame, level: float, **settings: Any
) -> Results:
    from canet import CaNetRegressor

    model = CaNetRegressor(level=level, columns={"copies": False}, **settings).fit(X, y)
    yield (
        name,
        dict(model.predict_interval(new))
        | {
            "grid": model.predict_quantiles(new, GRID).to_numpy(),
            "deciles": model.predict_quantiles(new, [0.1, 0.5, 0.9]).to_numpy(),
            "upper_only": model.predict_interval(new, side="upper")["upper"],
            "lower_only": model.predict_interval(new, side="lower")["lower"],
            "total": model.validation_["prediction"].sum() / model.validation_["y"].sum(),
        },
    )
    if name == "balanced":
        # The bounds of the shape `even` come from the same density, so one fit serves both.
        estimate, calibration = (
            model.state_.coverage,
            replace(model.state_.calibration, shape="even"),
        )
        held_out = replace(estimate.held_out, calibration=calibration)
        model.state_ = replace(
            model.state_, coverage=replace(estimate, held_out=held_out).completed()
        )
        yield "even", dict(model.predict_interval(new))


def _encoded(X: pd.DataFrame, new: pd.DataFrame) -> list[np.ndarray]:
    from canet.data.tables.encoding import Encoder

    encoder = Encoder.fit(X)
    return [encoder.transform(table)[0] for table in (X, new)]


def crepes(X: pd.DataFrame, y: pd.Series, new: pd.DataFrame, level: float) -> Results:
    """A forest, out of bag. Interval and predictive system are each tuned for their score."""
    from crepes import ConformalPredictiveSystem, ConformalRegressor
    from crepes.extras import DifficultyEstimator
    from sklearn.ensemble import RandomForestRegressor

    (seen, later), y = _encoded(X, new), y.to_numpy()
    scores, losses = [], []
    for share in (1 / 3, 0.6, 1.0):
        forest = RandomForestRegressor(200, max_features=share, oob_score=True, random_state=0)
        errors = y - forest.fit(seen, y).oob_prediction_
        difficulty = DifficultyEstimator().fit(seen, learner=forest, scaler=True, beta=0, oob=True)
        variances, centre = (difficulty.apply(), difficulty.apply(later)), forest.predict(later)
        for power in (0.5, 1):
            for beta in (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3):
                sigmas, new_sigmas = (variance**power + beta for variance in variances)
                fitted = errors, sigmas, centre, new_sigmas
                reach = np.quantile(np.abs(errors) / sigmas, level) * sigmas
                outside = (np.abs(errors) - reach).clip(0)
                scores.append((np.mean(reach + outside / (1 - level)), fitted))
                quantiles = sigmas[:, None] * np.quantile(errors / sigmas, GRID)
                losses.append((crps(quantiles, errors), fitted))
    least = 0 if y.min() >= 0 else -np.inf
    errors, sigmas, centre, new_sigmas = min(scores, key=lambda pair: pair[0])[1]
    regressor = ConformalRegressor().fit(errors, sigmas=sigmas)
    lower, upper = regressor.predict_int(centre, sigmas=new_sigmas, confidence=level, y_min=least).T
    errors, sigmas, centre, new_sigmas = min(losses, key=lambda pair: pair[0])[1]
    system = ConformalPredictiveSystem().fit(errors, sigmas=sigmas)
    values = system.predict(centre, sigmas=new_sigmas, return_cpds=True)
    grid = np.quantile(values, GRID, axis=1).T.clip(least)
    yield "crepes", {"lower": lower, "upper": upper, "grid": grid}


def mapie(X: pd.DataFrame, y: pd.Series, new: pd.DataFrame, level: float) -> Results:
    from mapie_methods import mapie_cqr, mapie_cv_plus

    (seen, later), least = _encoded(X, new), 0 if y.min() >= 0 else -np.inf
    for name, method in (("mapie_cv", mapie_cv_plus), ("mapie_cqr", mapie_cqr)):
        # MAPIE refuses to calibrate quantiles on fewer than 2 / (1 - level) rows.
        if name == "mapie_cv" or 0.2 * len(y) > 2 / (1 - level):
            lower, upper = np.clip(method(seen, y.to_numpy(), later, level), least, None)
            yield name, {"lower": lower, "upper": upper}


def autogluon(X: pd.DataFrame, y: pd.Series, new: pd.DataFrame, level: float) -> Results:
    """Calibrated quantiles of four kinds of model in five bagged folds, in a minute on one core."""
    from autogluon.tabular import TabularPredictor

    tails = [round((1 - level) / 2, 6), round((1 + level) / 2, 6)]
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(
            TARGET, "quantile", path=folder, verbosity=0, quantile_levels=tails
        ).fit(
            X.assign(**{TARGET: y}),
            time_limit=60,
            hyperparameters={name: {} for name in ("GBM", "CAT", "XT", "NN_TORCH")},
            num_bag_folds=5,
            num_cpus=1,
            calibrate=True,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        bounds = predictor.predict(new).to_numpy().clip(0 if y.min() >= 0 else -np.inf)
    yield "autogluon", {"lower": bounds[:, 0], "upper": bounds[:, 1]}


METHODS: dict[str, Callable[..., Results]] = {
    "balanced": partial(canet_model, "balanced"),
    "narrowest": partial(canet_model, "narrowest", shape="narrowest"),
    "quick": partial(canet_model, "quick", effort="quick"),
    "crepes": crepes,
    "mapie_cv": mapie,
    "autogluon": autogluon,
}


def crps(grid: np.ndarray, y: np.ndarray) -> float:
    errors = y[:, None] - grid
    return float(2 * np.maximum(GRID * errors, (GRID - 1) * errors).mean())


def run(method: Callable[..., Results], level: float, results: Path, split_file: Path) -> None:
    table = pd.read_parquet(split_file)
    test, y = table.pop(TEST), table.pop(TARGET)
    started, finished = time.process_time(), []
    for name, arrays in method(table[~test], y[~test], table[test], level):
        finished.append((name, arrays | {"seconds": time.process_time() - started}))
        started = time.process_time()
    # The first result marks the trial as done, so it is written last.
    for name, arrays in reversed(finished):
        (results / name).mkdir(parents=True, exist_ok=True)
        np.savez(scratch := results / name / f"{split_file.stem}.partial.npz", **arrays)
        scratch.replace(results / name / f"{split_file.stem}.npz")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for path in map(Path, sys.argv[4:]):
        run(METHODS[sys.argv[1]], float(sys.argv[2]), Path(sys.argv[3]), path)
        print(sys.argv[1], path.stem, flush=True)
