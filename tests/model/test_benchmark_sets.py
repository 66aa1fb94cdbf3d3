"""Fits on the built-in sets."""

import json
from pathlib import Path

import pandas as pd
import pytest
from samples import METHODS, require_benchmark

from canet.data.sets.catalog import NAMES

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_figures")]


def figures(canet_command, data, *words):
    require_benchmark(data)
    canet_command(f"data={data}", *words, "report=false", "hydra.run.dir=run")
    return json.loads(Path("run/metrics.json").read_bytes())


def only_these_in_ci(*names):
    exhaustive = pytest.mark.exhaustive
    return [name if name in names else pytest.param(name, marks=exhaustive) for name in NAMES]


@pytest.mark.parametrize("data", only_these_in_ci("synthetic2", "wine"))
def test_every_method_runs_on_every_set(canet_command, data):
    require_benchmark(data)
    words = f"data={data}", f"model={','.join(METHODS)}", "trainer.max_epochs=3"
    canet_command("-m", *words, "report=false", "hydra.sweep.dir=sweep")
    summary = pd.read_csv("sweep/summary.csv")
    assert len(summary) == len(METHODS)
    # Where fixed lambdas set the coverage, three epochs get only part of the way.
    least = summary["model"].map({"canet_paper": 0.7, "two_stage": 0.7}).fillna(0.85)
    assert (summary["cp"] > least).all()
    assert summary["iw_std"].max() < 5


@pytest.mark.parametrize(
    ("data", "published"), [("synthetic1", 0.4), ("synthetic2", 0.4), ("synthetic3", 0.5)]
)
def test_published_lambdas_on_the_synthetic_sets(canet_command, data, published):
    # One fit's width moves by about 5% with the seed, and with the processor's rounding.
    words = f"data={data}", "model=canet_paper", "seed=0,1,2,3,4"
    canet_command("-m", *words, "report=false", "hydra.sweep.dir=sweep")
    means = pd.read_csv("sweep/summary.csv")[["cp", "iw"]].mean()
    assert means["cp"] >= 0.93
    assert means["iw"] == pytest.approx(published, rel=0.1)


def test_published_lambdas_on_protein(canet_command):
    metrics = figures(canet_command, "protein", "model=canet_paper")
    assert metrics["cp"] >= 0.93
    assert metrics["iw_std"] <= 2.26
    assert metrics["ece1"] <= 0.02


@pytest.mark.parametrize(("data", "published"), [("concrete", 1.13), ("energy", 0.37)])
def test_the_default_is_narrower_than_published(canet_command, data, published):
    metrics = figures(canet_command, data)
    assert metrics["cp"] >= 0.92
    assert metrics["iw_std"] < 0.9 * published
