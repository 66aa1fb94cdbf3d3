import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import SHORT_TUNE, require_benchmark

import canet
from canet.data.sets.catalog import load_dataset
from canet.metrics.conditional import CONDITIONAL_METRICS

pytestmark = pytest.mark.usefixtures("blank_figures")

SWEEP = "-m", "hydra.sweep.dir=sweep"


@pytest.mark.slow
def test_five_one_member_jobs_are_the_five_member_ensemble(canet_command):
    shared = *SHORT_TUNE, "data=diabetes", "model.lambda1=15", "trainer.precision=64-true"
    canet_command(*SWEEP, *shared, "report=false", "model.members=1", "seed=0,1,2,3,4")
    canet_command(*shared, "report=false", "hydra.run.dir=run")
    (ensemble,) = pd.read_csv("sweep/ensembles.csv").to_dict("records")
    metrics = json.loads(Path("run/metrics.json").read_bytes())
    # An ensemble is scored from its jobs' files, which hold no features.
    metrics = {
        k: np.nan if v is None else v for k, v in metrics.items() if k not in CONDITIONAL_METRICS
    }
    assert {name: ensemble[name] for name in metrics} == pytest.approx(
        metrics, rel=1e-8, nan_ok=True
    )
    validation = json.loads(Path("run/run.json").read_bytes())["validation"]
    assert ensemble["val_iw_std"] == pytest.approx(validation["iw_std"])
    features = load_dataset("diabetes").features
    merged, whole = (canet.load(f) for f in (f"sweep/{ensemble['folder']}", "run/model"))
    np.testing.assert_allclose(merged.predict_interval(features), whole.predict_interval(features))


@pytest.mark.slow
def test_a_failed_job_costs_only_its_row(canet_command):
    grid = "model.lambda1=2,-1,8", "model.lambda3=30,300"
    outcome = canet_command(*SWEEP, *SHORT_TUNE, *grid, succeeds=False)
    assert "2 of the jobs failed" in outcome.err
    summary = pd.read_csv("sweep/summary.csv")
    assert summary["model.lambda1"].tolist() == [-1, -1, 2, 2, 8, 8]
    assert summary["status"].tolist() == ["failed"] * 2 + ["done"] * 4
    assert summary["reason"][0].startswith("lambda1 must be")
    page = Path("sweep/report.html").read_text(encoding="utf-8")
    assert "lambda1 × lambda3" in page
    assert page.count('/report.html">') == 4
    last = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["jobs"][-1]
    logged = pd.read_csv(Path("sweep", last["folder"], "history.csv"))["val/ece1"]
    assert last["ece"] == pytest.approx(logged.tolist(), rel=1e-3)


def test_a_sweep_skips_finished_jobs_and_keeps_different_ones_apart(canet_command):
    base = *SWEEP, "model=nnkcde", "data=diabetes", "report=false"
    canet_command(*base, "data.split=0")
    out = canet_command(*base, "data.split=0,1").out
    assert (out.count("skipped"), out.count("done  ")) == (1, 1)
    canet_command(*base, "data.split=0", "level=0.5")
    summary = pd.read_csv("sweep/summary.csv")
    assert summary["cp"].nunique() == 3
    both = summary.loc[summary["level"] == 0.95, "iw_std"]
    page = Path("sweep/report.html").read_text(encoding="utf-8")
    assert f"{both.mean():.3f} ± {both.sem():.3f}" in page


@pytest.mark.parametrize(
    ("name", "subset", "published"),
    [
        ("table4", ["data=synthetic2", "rung=0"], "0.89 / 0.31 / 1.01"),
        ("figure2", ["data=synthetic3", "model=canet_paper"], "0.95 / 0.50 / 0.65"),
        ("figure3", ["data=synthetic2", "model=two_stage"], "3.9"),
        ("table1", ["data=yacht", "model=qrf", "model.trees=20"], "0.95 / 1.72"),
    ],
)
@pytest.mark.slow
def test_each_experiment_ends_beside_the_published_values(canet_command, name, subset, published):
    require_benchmark(subset[0].removeprefix("data="))
    short = "data.split=0,1", "trainer.max_epochs=2", "report=false"
    canet_command(f"experiment={name}", *short, *subset)
    (row,) = pd.read_csv(f"outputs/{name}/{name}.csv", dtype=str).to_dict("records")
    cp = pd.read_csv(f"outputs/{name}/summary.csv")["cp"]
    shown = [float(figure) for figure in row["CP"].split(" ± ")]
    assert shown == pytest.approx(
        [cp.mean(), cp.sem()], abs=0.000501
    )  # A tie may round either way.
    assert row["published"] == published
    assert Path(f"outputs/{name}/{name}.png").exists() == (name != "table1")
    assert Path(f"outputs/{name}/{name}.tex").exists() == (name == "table1")


def test_table2_gives_a_job_the_published_lambda1_of_its_rung(canet_command):
    shown = canet_command("--cfg", "job", "--resolve", "experiment=table2", "data=kin8nm", "rung=9")
    assert "lambda1: 3.8\n" in shown.out
