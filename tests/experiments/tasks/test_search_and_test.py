"""Adaptive search, task=test, and the keys for reviewers' figures."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml
from samples import SHORT_PAPER, SHORT_TUNE, houses

from canet import CaNetError, Dataset
from canet.baselines.nnkcde import NNKCDE
from canet.experiments.scoring.unseen import unseen_rows
from canet.metrics.calibration import ece
from canet.metrics.intervals import hits
from canet.monitoring.profile import Profile

pytestmark = pytest.mark.usefixtures("blank_figures")


def read_json(path):
    return json.loads(Path(path).read_bytes())


@pytest.mark.slow
def test_optuna_minimises_the_validation_score(canet_command):
    search = "hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "hydra.sweeper.n_jobs=1"
    words = "-m", *search, *SHORT_TUNE, "model.lambda1=interval(2,20)", "hydra.sweep.dir=sweep"
    canet_command(*words)
    summary = pd.read_csv("sweep/summary.csv")
    best = yaml.safe_load(Path("sweep/optimization_results.yaml").read_bytes())
    assert len(summary) == 3
    assert best["best_value"] == pytest.approx(summary["val_interval_score"].min())


@pytest.mark.slow
def test_sweeping_a_lambda_of_the_default_points_to_the_papers_model(canet_command):
    words = "-m", "data=diabetes", "trainer.max_epochs=1", "model.trees=false", "model.lambda1=5,10"
    words += "model.effort=quick", "report=false"
    assert "sweep them on model=canet_paper" in canet_command(*words).out


@pytest.mark.parametrize(
    ("data", "training"),
    [
        (["data=synthetic2", "data.split=3"], SHORT_PAPER),
        (
            ["data.path=houses.csv"],
            ["data.target=price", "data.time=sold", "trainer.max_epochs=1", "model.effort=quick"],
        ),
    ],
)
@pytest.mark.slow
def test_a_runs_own_split_gives_its_figures(canet_command, data, training):
    houses(300).to_csv("houses.csv", index=False)
    canet_command(*data, *training, "level=0.9", "hydra.run.dir=run")
    assert (
        "not scored"
        not in canet_command("task=test", "load=run/model", *data, "hydra.run.dir=test").err
    )
    assert read_json("test/metrics.json") == read_json("run/metrics.json")
    for name in ("predictions.csv", "groups.csv"):
        assert Path("test", name).read_text() == Path("run", name).read_text()
    assert Path("test/report.html").exists()


def test_a_whole_file_is_scored_and_training_rows_are_not(canet_command, house_model):
    houses(90, seed=4).to_csv("later.csv", index=False)
    canet_command(
        "task=test", f"load={house_model}", "input=later.csv", "level=0.8", "hydra.run.dir=test"
    )
    assert (read_json("test/run.json")["level"], len(pd.read_csv("test/predictions.csv"))) == (
        0.8,
        90,
    )
    canet_command("data=diabetes", "model=nnkcde", "hydra.run.dir=run")
    other = "task=test", "load=run/model", "data=diabetes", "data.split=1", "hydra.run.dir=other"
    assert "rows trained the model, and are not scored" in canet_command(*other).err
    first, second = (set(np.random.default_rng(split).permutation(442)[353:]) for split in (0, 1))
    assert set(pd.read_csv("other/predictions.csv")["row"]) == first & second


def test_training_rows_are_known_in_a_table_that_has_grown(tmp_path):
    y = pd.Series(np.random.default_rng(0).random(30))
    rows = y.rename("y").rename_axis("row")
    rows[[3, 19]].to_csv(tmp_path / "predictions.csv")
    rows[4:12].to_csv(tmp_path / "validation.csv")

    no_digests = SimpleNamespace(new_table=pd.DataFrame, profile_=Profile())

    def scored(y, test):
        data = Dataset("t.csv", y.to_frame(), y, test[:0], test)
        return unseen_rows(data, no_digests, tmp_path, {"train_rows": 18})[0].test.tolist()

    assert scored(y, np.arange(30)) == [3, *range(19, 30)]
    assert scored(y + 1, np.arange(30)) == list(range(30))
    with pytest.raises(CaNetError, match="trained on all these rows"):
        scored(y, np.arange(3))


@pytest.mark.slow
def test_the_eces_bins_and_the_figures_format_are_keys(canet_command):
    canet_command(
        *SHORT_PAPER, "ece_bins=7", "ece_binning=equal_mass", "figures=pdf", "hydra.run.dir=run"
    )
    rows = pd.read_csv("run/predictions.csv")
    expected = ece(rows["coverage"].to_numpy(), hits(rows), 1, 7, equal_mass=True)
    assert read_json("run/metrics.json")["ece1"] == pytest.approx(expected)
    assert Path("run/figures/reliability.pdf").read_bytes().startswith(b"%PDF")
    canet_command("task=report", "load=run", "figures=svg")
    assert "</text>" in Path("run/figures/reliability.svg").read_text()


def test_a_model_from_python_is_not_scored_on_its_training_rows(canet_command):
    table = houses(120)
    NNKCDE(level=0.8, max_neighbours=10).fit(
        table[:80].drop(columns="price"), table["price"][:80]
    ).save("model")
    table[::-1].to_csv("all.csv", index=False)
    outcome = canet_command("task=test", "load=model", "input=all.csv", "report=false")
    assert "80 of 120 rows trained the model" in outcome.err and "40 test rows" in outcome.out
