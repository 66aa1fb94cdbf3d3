"""Small data, and models that fit in about a second."""

import pkgutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra import compose, initialize_config_dir

from canet import CaNetRegressor
from canet.cli.settings import plain_settings
from canet.data.sets.catalog import BENCHMARKS
from canet.data.sets.download import data_folder

ROOT = Path(__file__).parents[1]
RELEASED_METHODS = (
    "canet",
    "canet_paper",
    "nnkcde",
    "qrf",
    "split_conformal",
    "qd_ens",
    "two_stage",
)
METHODS = (*RELEASED_METHODS, "cqr")
WEEKS = pd.date_range("2022-01-03", periods=100, freq="7D").strftime("%Y-%m-%d")
SHORT_TUNE = ("model=canet_paper", "trainer.max_epochs=2", "model.steps_per_epoch=10")
SHORT_PAPER = (*SHORT_TUNE, "model.lambda1=15")


def noisy_line(rows, seed=0):
    """y = 3 a + b, with noise that grows with c."""
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(rng.uniform(-1, 1, (rows, 3)), columns=list("abc"))
    noise = (0.35 + 0.3 * features["c"]) * rng.standard_normal(rows)
    return features, (3 * features["a"] + features["b"] + noise).rename("y")


def houses(rows, seed=0):
    rng = np.random.default_rng(seed)
    area, town = rng.uniform(40, 200, rows).round(1), rng.choice(["Bern", "Graz", "Köln"], rows)
    garden = rng.random(rows) < 0.5
    price = 2 * area + 40 * (town == "Bern") + 20 * garden + 10 * rng.standard_normal(rows)
    sold = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), unit="D")
    columns = {"area": area, "town": town, "garden": garden, "sold": sold}
    return pd.DataFrame(columns | {"price": price.round(2)})


def quick_regressor(epochs=2, **settings):
    return CaNetRegressor(**{"trainer": {"max_epochs": epochs}} | settings)


def configured(name, epochs=2, **settings):
    """A method with the defaults of its YAML, and a lambda1 that spares it the search."""
    with initialize_config_dir(str(ROOT / "conf"), version_base="1.3"):
        config = plain_settings(compose("config", [f"model={name}", "data=diabetes"]))["model"]
    if name in ("canet_paper", "two_stage"):
        config["lambda1"] = 15
    build = pkgutil.resolve_name(config.pop("_target_"))
    given = {key: value for key, value in config.items() if value is not None or name != "canet"}
    return build(**given | {"trainer": {"max_epochs": epochs}} | settings)


def covered(intervals, y):
    y = np.asarray(y)
    return float(((intervals["lower"] <= y) & (y <= intervals["upper"])).mean())


def width(intervals):
    return float((intervals["upper"] - intervals["lower"]).mean())


def require_benchmark(name):
    if name in BENCHMARKS and not (data_folder() / BENCHMARKS[name].file).is_file():
        pytest.skip(f"{BENCHMARKS[name].file} is not in CANET_DATA_DIR")


def every_answer(model, rows):
    """All that a saved model says of these rows, side by side."""
    if not hasattr(model, "predict_interval"):
        return pd.DataFrame({"coverage": model.predict(rows, rows["area"] / 2, rows["area"])})
    parts = [model.predict_interval(rows), model.predict_interval(rows, 0.6).add_prefix("at_0.6_")]
    if model.distributional:
        parts.append(model.predict_interval(rows, side="upper").add_prefix("one_sided_"))
        parts.append(model.predict_quantiles(rows, [0.3, 0.9]))
        parts.append(pd.DataFrame({"above": model.predict_probability(rows, 20)}))
    return pd.concat(parts, axis=1).assign(mean=model.predict(rows))


def sales(start=0, stop=80):
    rng = np.random.default_rng(0)
    names = ["store", "item", "week"]
    table = pd.MultiIndex.from_product([[1, 2, 3], ["tea", "=1+1"], WEEKS], names=names).to_frame()
    period = np.arange(len(table)) % 100
    table["region"] = np.where(table["store"] == 1, "north", "south")
    table["visits"] = rng.poisson(200, len(table))
    table["units"] = rng.poisson(table["store"] * (40 + 15 * np.sin(period * np.pi / 2)))
    return table[(start <= period) & (period < stop)].reset_index(drop=True)
