import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import ROOT, SHORT_PAPER, SHORT_TUNE, noisy_line, quick_regressor

import canet
from canet.data.schemes import scheme_of
from canet.data.sets.catalog import load_dataset

RUN = "hydra.run.dir=run"


def read_json(path):
    return json.loads(Path(path).read_bytes())


def test_a_run_folder_and_the_terminal(canet_command):
    outcome = canet_command(*SHORT_PAPER, RUN)
    assert outcome.err == ""
    assert outcome.out.endswith("Report: run/report.html\n")
    metrics, rows = read_json("run/metrics.json"), pd.read_csv("run/predictions.csv")
    assert set(metrics) >= {
        *("cp", "iw", "iw_std", "interval_score", "ac", "ece1", "ece2", "ece_inf", "ece1_floor"),
        *("brier_skill", "auroc", "coverage_mae"),
    }
    assert list(rows) == ["row", "y", "lower", "upper", "prediction", "coverage"]
    data = load_dataset("synthetic2")
    np.testing.assert_allclose(rows["y"], data.target[sorted(data.test)])
    assert metrics["cp"] == rows["y"].between(rows["lower"], rows["upper"]).mean()
    assert metrics["iw_std"] == pytest.approx(metrics["iw"] / data.target[data.train].std(ddof=0))
    assert pd.read_csv("run/history.csv")["val/ece1"].count() == 2
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert page.count("<figure") == 9
    assert not re.search("https?://", page)

    Path("run/report.html").unlink()
    canet_command("task=report", "load=run")
    assert Path("run/report.html").read_text(encoding="utf-8") == page
    canet_command(
        "-cp", Path("run/.hydra").resolve(), "-cn", "config", "report=false", "hydra.run.dir=again"
    )
    assert read_json("again/metrics.json") == metrics


def test_the_command_and_the_estimator_give_the_same_numbers(canet_command):
    canet_command("data=diabetes", "trainer.max_epochs=2", "seed=5", "report=false", RUN)
    data = load_dataset("diabetes")
    model = quick_regressor(random_state=5)
    model.fit(data.features.iloc[data.train], data.target[data.train])
    expected = model.predict_interval(data.features.iloc[sorted(data.test)])
    np.testing.assert_allclose(pd.read_csv("run/predictions.csv")[list(expected)], expected)


@pytest.mark.parametrize(
    "model", [SHORT_PAPER, ("task=tune", *SHORT_TUNE), ("trainer.max_epochs=1", "model.members=1")]
)
@pytest.mark.slow
def test_changing_the_test_rows_changes_no_weight(canet_command, model):
    features, y = noisy_line(150)
    table = features.assign(y=y)
    table.to_csv("first.csv", index=False)
    table.iloc[scheme_of(150).test_rows(0, 0.2).held_out] *= -50
    table.to_csv("second.csv", index=False)
    for name in ("first", "second"):
        words = f"data.path={name}.csv", "data.target=y", "report=false"
        canet_command(*words, f"hydra.run.dir={name}", *model)
    for file in Path("first/model").iterdir():
        assert file.read_bytes() == Path("second/model", file.name).read_bytes()
    assert read_json("first/metrics.json") != read_json("second/metrics.json")


def test_published_lambdas_apply_and_an_override_wins(canet_command):
    words = "--cfg", "job", "--resolve", "-p", "model", "data=boston", "model=canet_paper"
    assert "lambda1: 6.0\nlambda3: 1800" in canet_command(*words).out
    assert "lambda1: 2\nlambda3: 1800" in canet_command(*words, "model.lambda1=2").out


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
def test_tuning_writes_its_trace_and_overrides_that_repeat_the_run(canet_command):
    settings = *SHORT_PAPER, "model.members=2", "level=0.8"
    canet_command("task=tune", *settings, RUN)
    overrides, trace = read_json("run/run.json")["tuned_overrides"], pd.read_csv("run/tuning.csv")
    assert trace.loc[trace["chosen"], "lambda1"].item() == canet.load("run/model").lambda1
    canet_command(*settings, *overrides, "hydra.run.dir=again")
    assert read_json("again/metrics.json") == read_json("run/metrics.json")


@pytest.mark.usefixtures("blank_figures")
def test_a_finished_run_is_never_overwritten(canet_command):
    canet_command("model=nnkcde", "data=diabetes", RUN)
    before = {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}
    assert "the same run" in canet_command("model=nnkcde", "data=diabetes", RUN).out
    assert "other settings" in canet_command("model=nnkcde", RUN, succeeds=False).err
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("model.lamda1=3", "no key 'model.lamda1'; did you mean 'model.lambda1'"),
        ("levl=0.9", "did you mean 'level'"),
        ("+model.depht=3", "no key 'model.depht'"),
        ("data=concret", "did you mean 'concrete'"),
        ("task=trian", "task must be one of"),
        ("level=1.5", "level must be a number between 0 and 1"),
        ("model.lambda1=-1", "lambda1 must be"),
        ("model=canet_paper model.lambda3=-1", "lambda3 must be"),
        ("model=canet_paper model.members=100000", "members must be"),
        ("model=qrf model.lambda1=2", "does not apply to the chosen model"),
        ("seed=0,1", "add -m"),
        ("trainer.devices=2", "hydra/launcher=joblib"),
        ("houses.csv", "key=value"),
        ("data=table", "needs data.path"),
        ("data.path=absent.csv data.target=y", "no file absent.csv"),
        ("task=predict input=new.csv", "needs load="),
        ("task=report load=.", "not the folder of a finished run"),
    ],
)
def test_a_mistake_gets_one_line(canet_command, words, cause):
    (line,) = canet_command(*words.split(), succeeds=False).err.splitlines()
    assert line.startswith("error: ")
    assert cause in line


def test_help_imports_none_of_the_heavy_stack():
    command = [sys.executable, "-X", "importtime", ROOT / "run.py", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(f"task={task}" in result.stdout for task in ("tune", "predict", "assess", "report"))
    assert not re.search(r"\| +(torch|pandas|sklearn)$", result.stderr, re.MULTILINE)


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
def test_offline_wandb_has_a_run_for_each_job_with_each_epochs_ece(canet_command):
    canet_command("-m", *SHORT_PAPER, "seed=0,1", "logger=wandb", "hydra.sweep.dir=sweep")
    runs, jobs = (
        sorted(Path("sweep").glob(pattern)) for pattern in ("wandb/offline-run-*", "*/history.csv")
    )
    assert len(runs) == 2
    for seed, (run, job) in enumerate(zip(runs, jobs, strict=True)):
        command = [sys.executable, "-m", "wandb", "leet", "history", run, "--keys", "val/ece1"]
        history = json.loads(subprocess.check_output(command))
        assert history["run_name"].endswith(f"seed={seed}")
        logged = [row["val/ece1"] for row in history["rows"]]
        assert logged == pytest.approx(pd.read_csv(job)["val/ece1"].tolist())
        assert list(run.glob("files/media/images/figures/reliability*.png"))
