"""``data.event`` and ``data.exposure`` in the command's tasks."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import canet
from canet.experiments.export.example import example_row
from canet.serving.answers import answer

TABLE = "data=table", "data.path=rows.csv", "data.target=y", "level=0.8"
QUICK = "model.effort=quick", "model.trees=false", "trainer.max_epochs=2"


def pumps(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    load = rng.normal(size=n_rows)
    true, ends = 100 * np.exp(load) * rng.weibull(2, n_rows), rng.uniform(0, 300, n_rows)
    return pd.DataFrame({"load": load, "y": np.minimum(true, ends), "failed": 1 * (true <= ends)})


def read(path):
    return json.loads(Path(path).read_text())


@pytest.mark.slow
def test_censored_outcomes_from_a_sweep_to_new_rows(canet_command):
    pumps(400).to_csv("rows.csv", index=False)
    pumps(200, 1).to_csv("later.csv", index=False)
    pumps(50, 2)[["load"]].to_csv("new.csv", index=False)
    sweep = "data.event=failed", "model.members=1,2", "report=false", "hydra.sweep.dir=sweep"
    assert "integrated Brier score is 0." in canet_command("-m", *TABLE, *QUICK, *sweep).out
    job = pd.read_csv("sweep/summary.csv").iloc[0]
    assert job.integrated_brier < job.integrated_brier_km
    assert job.val_integrated_brier == pytest.approx(job.integrated_brier, abs=0.05)
    assert pd.read_csv(f"sweep/{job.folder}/predictions.csv")["censored"].count() == 80
    load = f"load=sweep/{job.folder}/model"

    said = canet_command("task=test", load, "input=later.csv", "hydra.run.dir=test").out
    assert f"{(pumps(200, 1)['failed'] == 0).sum()} of these outcomes are only known" in said
    metrics = read("test/metrics.json")
    assert 0.75 < metrics["cp"] < 0.95
    assert 0 < metrics["unbounded"] < 1
    assert metrics["interval_score"] is metrics["mae"] is None
    assert "Predicted and observed survival" in Path("test/report.html").read_text("utf-8")

    canet_command("task=predict", load, "input=new.csv", "output=out.csv")
    assert np.isposinf(pd.read_csv("out.csv")["upper"]).any()
    canet_command("task=monitor", load, "input=new.csv", "report=false", "hydra.run.dir=watch")
    assert read("watch/monitor.json")["mean_width"] is None
    assert "use task=test" in canet_command("task=predict", load, "input=later.csv").err
    assert "refit" in canet_command("task=update", load, "input=later.csv", succeeds=False).err


def test_an_exposure_from_training_to_an_update_and_a_request(canet_command):
    rng = np.random.default_rng(0)
    for name, rate in (("rows", 0.5), ("later", 1.5)):
        table = pd.DataFrame({"x": rng.normal(size=300), "years": rng.uniform(1, 3, 300)})
        table.assign(y=rng.poisson(rate * table["years"])).to_csv(f"{name}.csv", index=False)
    canet_command(*TABLE, *QUICK, "data.exposure=years", "report=false", "hydra.run.dir=run")
    update = "load=run/model", "input=later.csv", "report=false", "hydra.run.dir=new"
    canet_command("task=update", *update)
    assert read("new/update.json")["rate"] == pytest.approx(3, rel=0.2)
    model = canet.load("new/model")
    assert answer(model, example_row(model))["prediction"].item() == pytest.approx(3, rel=0.2)


@pytest.mark.parametrize(
    ("words", "cell", "message"),
    [
        (["data.exposure=failed"], 0, "'failed' is zero or negative in 1 rows"),
        (["data.event=failed"], 2, "true and false, or 1 and 0"),
        (["data.event=failed"], None, "'failed' is blank in 1 rows"),
        (["data.event=failed", "within=5"], 0, "within and accept need every outcome"),
        (["data.event=failed", "+metrics.r2={_target_:torchmetrics.R2Score}"], 0, "metrics.NAME"),
        (["data.event=failed", "task=assess"], 0, "task=assess needs every outcome"),
    ],
)
def test_a_refusal_comes_before_the_fit(words, cell, message, canet_command, monkeypatch):
    monkeypatch.setattr(canet.CaNetRegressor, "fit", lambda *_, **__: pytest.fail("it has begun"))
    table = pumps(50).assign(failed=[1] * 49 + [cell], day=range(50))  # The last is a test row.
    table.to_csv("rows.csv", index=False)
    assert message in canet_command(*TABLE, "data.time=day", *words, succeeds=False).err
