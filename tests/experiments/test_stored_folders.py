"""Runs, updates and sweeps that each release left are redrawn, repeated and continued."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from canet.cli.identity import identities
from canet.cli.messages import CONFIGS
from canet.cli.settings import plain_settings
from canet.experiments.folder.migration.configs import todays_targets
from canet.experiments.folder.record import Record
from canet.plugins import resolve, targets

pytestmark = pytest.mark.usefixtures("blank_figures")

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIRST, SECOND, THIRD = (
    FIXTURES / name for name in ("released/runs", "second_release/runs", "folders3")
)
every_release = pytest.mark.parametrize(
    "release", [FIRST, SECOND, THIRD], ids=["156cc8a", "6e1bb61", "96d3ebb"]
)
MODELS = ["canet", "canet_paper", "nnkcde", "qd_ens", "qrf", "split_conformal", "two_stage"]
# The stored jobs did not type their lambda1.
PAPER = (
    "data=diabetes trainer.max_epochs=2 model=canet_paper model.members=1 model.width=8 "
    "model.lambda1=15"
)
ASSESS = (
    "task=assess assessor=constant data=simulated data.dimension=1 data.rows=120 data.test_rows=20"
)


def read(path):
    return json.loads(path.read_bytes())


def sweep_command(release):
    jobs = ASSESS if release == THIRD else PAPER
    return "-m", *jobs.split(), "report=false", "hydra.sweep.dir=sweep"


def outcomes(out):
    return [line.split()[0] for line in out.splitlines() if line.startswith(("skipped ", "done "))]


@every_release
def test_a_run_is_redrawn(canet_command, release):
    shutil.copytree(release / "run", "run")
    canet_command("task=report", "load=run")
    coverage = f"{read(release / 'run/metrics.json')['cp']:.1%}"
    assert coverage in Path("run/report.html").read_text("utf-8")


@pytest.mark.parametrize(("name", "has_page"), [("update", True), ("update_of_6e1bb61", False)])
def test_an_update_is_shown_and_recognised(canet_command, name, has_page):
    shutil.copytree(THIRD / name, "update")
    assert "After update 1" in canet_command("task=report", "load=update").out
    assert Path("update/report.html").exists() == has_page
    shutil.copytree(FIXTURES / "format1/nnkcde", "model")
    shutil.copy(THIRD / "rows.csv", ".")
    again = canet_command("-cp", "update/.hydra", "-cn", "config", "hydra.run.dir=update")
    assert "the same update, finished" in again.out


@every_release
def test_a_run_is_repeated_from_its_config(canet_command, release):
    saved, again = release / "run", Path("again")
    canet_command("-cp", saved / ".hydra", "-cn", "config", "++report=false", "hydra.run.dir=again")
    before, after = (pd.read_csv(run / "predictions.csv") for run in (saved, again))
    pd.testing.assert_frame_equal(after[["row", "y"]], before[["row", "y"]])
    assert Record.read(again).identity == Record.read(saved).identity


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_each_methods_config_still_runs(canet_command, model):
    saved = FIRST / "configs" / model / ".hydra"
    canet_command("-cp", saved, "-cn", "config", "+report=false", "hydra.run.dir=again")
    facts = read(Path("again/run.json"))
    assert (facts["data"], facts["model"]) == ("diabetes", model)


def test_a_key_that_a_saved_config_lacks_can_be_added(canet_command):
    words = "-cp", FIRST / "run/.hydra", "-cn", "config", "report=false"
    assert "add it as +report=" in canet_command(*words, succeeds=False).err


@every_release
def test_a_stored_config_and_record_are_read_as_todays(release):
    config, record = (
        OmegaConf.load(release / "run/.hydra/config.yaml"),
        Record.read(release / "run"),
    )
    settings, today = plain_settings(config), yaml.safe_load((CONFIGS / "config.yaml").read_bytes())
    assert today.keys() - settings.keys() == {"defaults", "hydra"}
    assert all(callable(resolve(target)) for target in targets(settings))
    assert identities(config, {}) == (record.identity, record.ensemble)
    assert record.task == "train"
    for group in ("data", "model"):
        assert record.provenance["settings"][f"{group}._target_"] == settings[group]["_target_"]


@pytest.mark.parametrize(
    ("earlier", "choice"),
    [
        ("experiments.dashboard.Dashboard", "logger/csv"),
        ("experiments.dashboard.WandbDashboard", "logger/wandb"),
        ("runs.dashboard.Dashboard", "logger/csv"),
        ("runs.wandb_dashboard.WandbDashboard", "logger/wandb"),
        ("runs.mlflow_dashboard.MlflowDashboard", "logger/mlflow"),
        ("runs.loggers.wandb.WandbDashboard", "logger/wandb"),
        ("runs.loggers.mlflow.MlflowDashboard", "logger/mlflow"),
        ("datasets.table.load_table", "data/table"),
        ("estimators.baselines.qrf.QuantileForest", "model/qrf"),
        ("model.assessors.head.Head", "assessor/head"),
    ],
)
def test_a_users_own_config_may_name_an_earlier_target(earlier, choice):
    today = OmegaConf.load(CONFIGS / f"{choice}.yaml")._target_
    found = todays_targets({"parts": [{"_target_": f"canet.{earlier}"}]})
    assert found == {"parts": [{"_target_": today}]}


def test_every_choice_has_the_folder_that_it_had():
    stored = read(THIRD / "job_folders.json")
    with initialize_config_dir(str(CONFIGS), version_base="1.3"):
        found = {
            job: compose("config", job.split(), return_hydra_config=True).hydra.sweep.subdir
            for job in stored
        }
    assert found == stored


@every_release
def test_a_sweep_is_redrawn(canet_command, release):
    sweep = shutil.copytree(release / "sweep", Path("sweep"))
    canet_command("task=report", "load=sweep")
    assert (sweep / "report.html").is_file()
    for table in ["summary.csv"] if release == THIRD else ["summary.csv", "ensembles.csv"]:
        before, after = (pd.read_csv(folder / table) for folder in (release / "sweep", sweep))
        assert len(before)
        pd.testing.assert_frame_equal(after[["cp", "iw", "ac"]], before[["cp", "iw", "ac"]])


@pytest.mark.slow
@every_release
def test_the_same_sweep_knows_its_jobs_and_keeps_a_new_seed_apart(canet_command, release):
    sweep, words = shutil.copytree(release / "sweep", Path("sweep")), sweep_command(release)
    stopped = canet_command(*words, "seed=0", succeeds=False)
    assert "the code of canet changed; add on_change=rerun" in stopped.err
    kept = canet_command(*words, "seed=0,1,2", "on_change=keep")
    assert kept.err.count("it is kept") == 2
    assert outcomes(kept.out) == ["skipped", "skipped", "done"]
    assert "_target_" not in kept.out
    if release != THIRD:  # Assessors form no ensembles.
        assert pd.read_csv(sweep / "ensembles.csv")["seeds"].tolist() == ["0 1"]
    records = [read(path) for path in sweep.glob("*/job.json")]
    assert len(records) == 3
    assert len({record["ensemble"] for record in records}) == 1


@pytest.mark.slow
def test_folders_from_before_the_ledger_are_resumed_and_moved_aside(canet_command):
    shutil.copytree(FIRST / "sweep", "sweep")
    finished, stopped = (path.parent for path in Path("sweep").glob("*/job.json"))
    shutil.rmtree(stopped / "model")
    for path in [*stopped.glob("*.csv"), *stopped.glob("run.*"), stopped / "metrics.json"]:
        path.unlink()
    record = read(stopped / "job.json") | {"status": "unfinished"}
    (stopped / "job.json").write_text(json.dumps(record))
    before = (finished / "predictions.csv").read_bytes()
    assert "Jobs: 2 done" in canet_command(*sweep_command(FIRST), "seed=0,1", "on_change=rerun").out
    assert (finished / "superseded/1/predictions.csv").read_bytes() == before
