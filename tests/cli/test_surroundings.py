"""The command among a user's paths, terminal, W&B settings and Pythons."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path, PureWindowsPath
from unittest import mock

import pytest
from samples import ROOT, noisy_line

from canet.cli import console

pytestmark = pytest.mark.usefixtures("blank_figures")
QUICK = "model=nnkcde", "data=diabetes", "report=false"


@pytest.mark.slow
def test_a_tilde_is_the_home_folder(canet_command, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    canet_command(*QUICK, "hydra.run.dir=~/run")
    canet_command("-m", *QUICK, "hydra.sweep.dir=~/sweep-${seed}")
    assert sorted(os.listdir("home")) == ["run", "sweep-0"]


@pytest.mark.slow
def test_a_sweeps_job_repeats_from_its_saved_config(canet_command):
    canet_command("-m", *QUICK, "level=0.8", "hydra.sweep.dir=sweep")
    (job,) = Path("sweep").glob("*=*")
    canet_command("-cp", job / ".hydra", "-cn", "config")
    (again,) = Path("outputs").glob("*/*")
    assert (again / "metrics.json").read_bytes() == (job / "metrics.json").read_bytes()
    words = f"--config-path={job}/.hydra", "--config-name=config", "level=0.5,0.6"
    assert "Jobs: 2 done" in canet_command("-m", *words).out


def test_a_name_that_the_terminal_cannot_show(canet_command):
    features, y = noisy_line(80)
    features.rename(columns={"a": "Δt"}).assign(y=y).to_csv("table.csv", index=False)
    with mock.patch("sys.stdout", io.TextIOWrapper(io.BytesIO(), "cp1252")) as terminal:
        canet_command("model=nnkcde", "data.path=table.csv", "data.target=y", "report=false")
    terminal.flush()
    assert rb"\u0394t" in terminal.buffer.getvalue()


def test_a_folder_on_another_drive_is_shown_whole():
    with mock.patch.object(console, "Path", **{"cwd.return_value": PureWindowsPath("C:/work")}):
        assert console.shown(PureWindowsPath("D:/run")) == r"D:\run"
        assert console.shown(PureWindowsPath("C:/work/run")) == "run"


@pytest.mark.parametrize(
    ("saved", "words", "expected"),
    [
        ("", [], ("offline", "canet", None)),
        ("project = theirs\nentity = team", [], ("offline", "theirs", "team")),
        ("project = theirs", ["logger.project=given"], ("offline", "given", None)),
    ],
)
def test_wandbs_own_settings_hold(canet_command, monkeypatch, tmp_path, saved, words, expected):
    import wandb

    def init(mode, project, entity, **_):
        """Stands in for ``wandb.init``, whose arguments overrule its settings."""
        own = wandb.setup().settings
        chosen.append((mode or own.mode, project or own.project, entity or own.entity))
        raise wandb.Error("a stand-in")

    chosen = []
    Path("wandb").mkdir()
    Path("wandb/settings").write_text(f"[default]\nmode = offline\n{saved}\n")
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("WANDB_CONFIG_DIR", str(tmp_path))
    monkeypatch.setattr(wandb, "init", init)
    wandb.teardown()
    try:
        canet_command(*QUICK, "logger=wandb", *words, succeeds=False)
    finally:
        wandb.teardown()
    assert chosen == [expected]


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_clears_the_environment_only_for_another_python(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (tmp_path / "env/.installed").touch()
    other = tmp_path / "other"
    other.write_text("#!/bin/sh\necho another Python\n")
    other.chmod(0o755)

    def plan(python):
        command = ["make", "--dry-run", "install", f"VENV={tmp_path / 'env'}", f"PYTHON={python}"]
        return subprocess.check_output(command, cwd=ROOT, text=True)

    assert "-m venv" not in plan(sys.executable)
    assert f"{other} -m venv --clear" in plan(other)
