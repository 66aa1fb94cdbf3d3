"""Runs and sweeps that version 0.1.0 left are redrawn, repeated and continued."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

RELEASED = Path(__file__).parents[1] / "fixtures" / "released"
RUNS = RELEASED / "runs"
MODELS = ["canet", "canet_paper", "nnkcde", "qd_ens", "qrf", "split_conformal", "two_stage"]


def read(path):
    return json.loads(path.read_bytes())


def test_a_run_is_redrawn(canet_command, tmp_path):
    run = shutil.copytree(RUNS / "run", tmp_path / "run")
    canet_command("task=report", "load=run")
    coverage = f"{read(RUNS / 'run/metrics.json')['cp']:.1%}"
    assert coverage in (run / "report.html").read_text("utf-8")


def test_a_run_is_repeated_from_its_config(canet_command, tmp_path):
    canet_command("-cp", RUNS / "run/.hydra", "-cn", "config", "hydra.run.dir=again")
    before, again = (pd.read_csv(run / "predictions.csv") for run in (RUNS / "run", Path("again")))
    pd.testing.assert_frame_equal(again[["row", "y"]], before[["row", "y"]])
    assert read(tmp_path / "again/job.json")["identity"] == read(RUNS / "run/job.json")["identity"]


@pytest.mark.parametrize(
    "model", [pytest.param(m, marks=[pytest.mark.slow] * (m != "nnkcde")) for m in MODELS]
)
def test_each_methods_config_still_runs(canet_command, tmp_path, model):
    saved = RUNS / "configs" / model / ".hydra"
    canet_command("-cp", saved, "-cn", "config", "hydra.run.dir=again")
    facts = read(tmp_path / "again/run.json")
    assert (facts["data"], facts["model"]) == ("diabetes", model)


@pytest.fixture
def sweep(tmp_path):
    return shutil.copytree(RUNS / "sweep", tmp_path / "sweep")


def test_a_sweep_is_redrawn(canet_command, sweep):
    canet_command("task=report", "load=sweep")
    assert (sweep / "report.html").is_file()
    for table in ("summary.csv", "ensembles.csv"):
        before, after = (pd.read_csv(folder / table) for folder in (RUNS / "sweep", sweep))
        assert len(before)
        pd.testing.assert_frame_equal(after[["cp", "iw", "ac"]], before[["cp", "iw", "ac"]])


@pytest.mark.slow
def test_the_same_sweep_skips_its_jobs_and_keeps_a_new_seed_apart(canet_command, sweep):
    words = ["-m", "data=diabetes", "trainer.max_epochs=2", "model=canet_paper"]
    words += ["model.members=1", "model.width=8", "seed=0,1,2", "hydra.sweep.dir=sweep"]
    outcome = canet_command(*words)
    assert outcome.err.count("recorded no code; it is kept") == 2
    assert pd.read_csv(sweep / "ensembles.csv")["seeds"].tolist() == ["0 1"]
    lines = outcome.out.splitlines()
    outcomes = [line.split()[0] for line in lines if line.startswith(("skipped ", "done "))]
    assert outcomes == ["skipped", "skipped", "done"]
    records = [read(path) for path in sweep.glob("*/job.json")]
    assert len(records) == 3
    assert len({record["ensemble"] for record in records}) == 1
