"""A researcher's own parts, from a folder outside the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from samples import ROOT, SHORT_PAPER

import canet
from canet.plugins import require_allowed

pytestmark = pytest.mark.usefixtures("blank_figures")

WAVES = "--config-dir", "conf", "data=waves", "data.rows=150", "report=false"
SWEEP = "-m", "hydra.sweep.dir=sweep", *WAVES
OWN = "model=residual", "model.members=2", "model.steps_per_epoch=5", "trainer.max_epochs=2"
RUN = "hydra.run.dir=run"


def read_json(path):
    return json.loads(Path(path).read_bytes())


@pytest.fixture
def project(canet_command, tmp_path, monkeypatch):
    """Runs the command in a copy of the example, which it imports afresh each time."""
    shutil.copytree(
        ROOT / "docs/example",
        tmp_path,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in ("mine", "helper"):
            sys.modules.pop(name, None)

    def run(*words, **options):
        forget()
        return canet_command(*words, **options)

    yield run
    forget()


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


@pytest.mark.slow
def test_the_example_runs_against_the_installed_command_and_ends_in_a_table(project):
    command = [Path(sys.executable).with_name("canet"), "--config-dir", "conf", "experiment=waves"]
    subprocess.run([*command, "trainer.max_epochs=8", "report=false"], check=True)
    summary, table = (
        pd.read_csv(f"outputs/waves/{name}.csv") for name in ("summary", "comparison")
    )
    own = summary[summary["model"] == "residual"]
    assert own["cp"].mean() == pytest.approx(0.9, abs=0.04)
    assert (
        own["coverage_mae_constant"].mean() < 0.06
    )  # Another generator's formula would be far off.
    scores = table[table["metric"] == "interval_score_std"]
    assert scores["splits"].tolist() == [3, 3, 3]
    assert scores["mean_rank"].sum() == pytest.approx(6)
    assert r"model=split\_conformal & 3 &" in Path("outputs/waves/comparison.tex").read_text()
    assert "weight_norm" in pd.read_csv(f"outputs/waves/{own['folder'].iloc[0]}/history.csv")


@pytest.mark.slow
def test_a_backbone_is_saved_and_imported_only_if_allowed(project):
    project(*WAVES, *OWN, RUN)
    project(*WAVES, *OWN, "hydra.run.dir=again")
    assert read_json("again/metrics.json") == read_json("run/metrics.json")  # despite its dropout
    data = sys.modules.pop("mine").waves(150, 0)
    with pytest.raises(canet.CaNetError, match="would run mine.Residual.* allow=mine"):
        canet.load("run/model")
    assert "mine" not in sys.modules
    model = canet.load("run/model", allow=["mine"])
    first, second = (state["first.weight"] for state in model.state_.network.states)
    assert not np.allclose(first, second)
    rows = model.predict_interval(data.features.iloc[data.test])
    np.testing.assert_allclose(rows, pd.read_csv("run/predictions.csv")[list(rows)], atol=1e-5)
    data.features.to_csv("new.csv", index=False)
    words = "task=predict", "load=run/model", "input=new.csv"
    assert "allow=mine" in project(*words, succeeds=False).err
    project(*words, "allow=mine")
    with pytest.raises(canet.CaNetError, match="would run mine.np.load"):
        require_allowed(["mine.np.load"], ["mine"], "model")


@pytest.mark.slow
def test_edited_code_is_never_silently_reused_or_averaged(project):
    Path("helper.py").write_text("SLOPE = 1\n")
    edit("mine.py", "import canet", "import canet\nimport helper")
    project(*SWEEP, *OWN, "seed=0")
    assert "skipped" in project(*SWEEP, *OWN, "seed=0").out
    edit("helper.py", "1", "2")
    stopped = project(*SWEEP, *OWN, "seed=0,1", succeeds=False)
    assert "the code of helper changed; add on_change=rerun" in stopped.err
    assert [line.split()[0] for line in stopped.err.splitlines()] == ["refused", "error:"]
    assert "repeat the whole sweep with on_change=rerun" in stopped.out
    assert pd.read_csv("sweep/summary.csv")["code"].nunique() == 2
    assert pd.read_csv("sweep/ensembles.csv").empty
    assert "it is kept" in project(*SWEEP, *OWN, "seed=0", "on_change=keep").err
    before = next(Path("sweep").glob("*seed=0*/predictions.csv")).read_bytes()
    project(*SWEEP, *OWN, "seed=0,1", "on_change=rerun")
    assert "code" not in pd.read_csv("sweep/summary.csv")
    (ensemble,) = pd.read_csv("sweep/ensembles.csv").to_dict("records")
    assert 0 < ensemble["val_cp"] <= 1
    assert next(Path("sweep").glob("*/superseded/1/predictions.csv")).read_bytes() == before


@pytest.mark.slow
def test_an_edited_loader_or_its_file_is_noticed(project):
    Path("noise.txt").write_text("0.1")
    edit("mine.py", "0.1 + 0.2", 'np.loadtxt("noise.txt") + 0.2')
    words = *SWEEP, "model=nnkcde"
    project(*words)
    edit("noise.txt", "0.1", "0.5")
    assert "its data changed" in project(*words, succeeds=False).err
    project(*words, "seed=1")
    assert pd.read_csv("sweep/summary.csv")["data_digest"].nunique() == 2
    assert pd.read_csv("sweep/ensembles.csv").empty
    edit("mine.py", "uniform(-2", "uniform(-3")
    assert "the code of mine changed" in project(*words, "seed=1", succeeds=False).err


@pytest.mark.slow
def test_an_edited_yaml_gives_a_column_and_two_settings(project):
    project(*SWEEP, *OWN)
    edit("conf/model/residual.yaml", "width: 32", "width: 8")
    assert "also differ in model.backbone.width" in project(*SWEEP, *OWN).out
    assert pd.read_csv("sweep/summary.csv")["model.backbone.width"].tolist() == [8, 32]
    settings = set(pd.read_csv("sweep/comparison.csv")["setting"])
    assert settings == {"model.backbone.width=8", "model.backbone.width=32"}


def test_a_run_records_where_it_came_from(project):
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m", "a"],
    ):
        subprocess.run(["git", *words], check=True, capture_output=True)
    edit("mine.py", "width=32", "width=16")
    project(*WAVES, *OWN, RUN)
    run, head = (
        read_json("run/run.json"),
        subprocess.check_output(["git", "rev-parse", "HEAD"], text=True),
    )
    assert run["origin"]["git"]["working_folder"] == {"commit": head.strip(), "dirty": True}
    assert run["origin"]["versions"]["torch"].startswith(torch.__version__.partition("+")[0])
    assert set(run["origin"]["code"]) == {"canet", "mine"}
    assert None not in run["settings"].values()
    assert (run["settings"]["model.lr"], run["settings"]["trainer.precision"]) == (0.01, "32-true")


def test_an_optimiser_a_scheduler_callbacks_and_a_profiler(canet_command):
    callbacks = "pytorch_lightning.callbacks"
    canet_command(
        *SHORT_PAPER,
        RUN,
        "data=diabetes",
        "report=false",
        "trainer.max_epochs=9",
        "model.optimizer={_target_:torch.optim.RMSprop,lr:0.004}",
        "model.schedule={_target_:torch.optim.lr_scheduler.StepLR,step_size:1,gamma:0.5}",
        f"+callbacks.stop={{_target_:{callbacks}.EarlyStopping,monitor:val/ece1,min_delta:9,patience:2}}",
        f"+callbacks.best={{_target_:{callbacks}.ModelCheckpoint,monitor:val/loss}}",
        f"+callbacks.rate._target_={callbacks}.LearningRateMonitor",
        "+trainer.profiler=simple",
    )
    assert pd.read_csv("run/history.csv")["lr-RMSprop"].tolist() == pytest.approx(
        [4e-3, 2e-3, 1e-3]
    )
    (checkpoint,) = Path("run/lightning").rglob("*.ckpt")
    assert canet.CaNetModule.load_from_checkpoint(checkpoint).hparams["members"] == 5
    assert "training_step" in Path("run/lightning/fit-intervals.txt").read_text()


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("++model.backbone={_target_:absent.Net}", "cannot import absent.Net"),
        ("++model.backbone={_target_:mine.Residual,widht:3}", "did you mean 'width'"),
        ("++model.loss={width:3}", "model.loss needs a _target_"),
        ("+callbacks.a._target_=torch.nn.ReLU", "must be a pytorch_lightning.Callback"),
        ("objective=cp", "objective must be one of"),
    ],
)
def test_a_bad_part_gets_one_line(project, word, cause):
    (line,) = project(*SHORT_PAPER, word, succeeds=False).err.splitlines()
    assert cause in line
