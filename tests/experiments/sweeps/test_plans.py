"""Sweeps that are stopped, extended or mistyped, with a method that costs nothing."""

import html
import os
import re
import shlex
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import noisy_line

from canet.experiments.sweeps.progress import Progress

pytestmark = pytest.mark.usefixtures("blank_figures")

METHOD = f"model._target_={__name__}.Band"
SWEEP = "-m", "hydra.sweep.dir=sweep", "report=false", "level=0.5", METHOD
LINE = "data.path=line.csv", "data.target=y"


class Band:
    def __init__(self, random_state, reach=9, ending=None):
        self.reach = reach
        if random_state == 1 and ending == "exit":
            sys.exit(0)
        if random_state == 1 and ending == "signal" and not Path("resumed").exists():
            os.kill(os.getpid(), signal.SIGTERM)

    def fit(self, X, y):
        pass

    def predict_interval(self, X, level):
        return np.full(len(X), -self.reach), np.full(len(X), self.reach)


@pytest.fixture(autouse=True)
def _table(canet_command):
    features, y = noisy_line(60)
    features.assign(y=y).to_csv("line.csv", index=False)


def page():
    return Path("sweep/report.html").read_text("utf-8")


@pytest.mark.slow
def test_a_stopped_sweep_is_provisional_until_it_is_resumed(canet_command):
    words = *SWEEP, *LINE, "+model.ending=signal", "seed=0,1", "+model.reach=8,9"
    out = canet_command(*words, succeeds=False).out
    extent = "2 of 4 jobs finished. The sweep was stopped, so all results are provisional."
    assert extent in out and "1 unfinished, 1 not started" in out
    assert "Provisional: For y in line.csv" in out
    canet_command(*words, "logger=absent", succeeds=False)
    assert extent in canet_command("task=report", "load=sweep").out and extent in page()
    Path("resumed").touch()
    assert "rovisional" not in canet_command(*words).out
    assert "4 of 4 jobs finished.<" in page()


def test_an_exit_fails_its_job_and_the_later_ones_run(canet_command):
    outcome = canet_command(*SWEEP, *LINE, "+model.ending=exit", "seed=1,2", succeeds=False)
    assert "1 of the jobs failed" in outcome.err and "sys.exit(0)" in outcome.err
    assert pd.read_csv("sweep/summary.csv")["status"].tolist() == ["failed", "done"]
    shown = shlex.split(html.unescape(re.search("<code>(canet -m .*)</code>", page())[1]))
    assert {*LINE, "+model.ending=exit"} <= set(shown)


@pytest.mark.slow
def test_a_job_is_its_settings_whichever_were_typed(canet_command, monkeypatch):
    canet_command(*SWEEP, *LINE)
    (first,) = (path.parent for path in Path("sweep").glob("*/job.json"))
    shutil.copytree(first, first.with_name(f"z{first.name}"))  # Earlier releases made such twins.
    states, write = [], Progress._write
    monkeypatch.setattr(Progress, "_write", lambda *a: states.append(write(*a)) or states[-1])
    out = canet_command(*SWEEP, *LINE, "trainer=cpu", "data.split=range(2)").out
    assert [line.split()[0] for line in out.splitlines()[:2]] == ["skipped", "done"]
    assert [job["status"] for job in states[0]["jobs"]] == ["done", "waiting"]
    summary = pd.read_csv("sweep/summary.csv")
    assert summary[["data.split", "trainer"]].values.tolist() == [[0, "cpu"], [1, "cpu"]]

    assert not re.search('"page": ?true', page())
    canet_command("task=report", f"load={first}")
    assert len(re.findall('"page": ?true', page())) == 1


def test_a_mistyped_table_is_one_failure(canet_command):
    Path("list.csv").write_text("name,path,target\nline,line.csv,y\n")
    outcome = canet_command(*SWEEP, "data.path=list.csv", "data.name=line,lnie", succeeds=False)
    assert "1 of the jobs failed: list.csv has no table 'lnie'" in outcome.err
    assert "code" not in outcome.out and "also differ" not in outcome.out
    assert "code" not in pd.read_csv("sweep/summary.csv")
