"""Sweeps as real processes: GPU slots, dying jobs and signals."""

import contextlib
import os
import signal

import pandas as pd
import processes
import psutil
import pytest
from processes import finish, start, wait_until

from canet.cli.placing import gpu_slot

SCRIPTED = *processes.SCRIPTED, "report=false"
WAITING = *SCRIPTED, "+model.waits={seed1:go,seed2:go}", "seed=0,1,2,3"
PARALLEL = "-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=sweep"


def test_slots_fill_every_gpu_before_sharing_one(tmp_path):
    with contextlib.ExitStack() as stack:
        taken = [stack.enter_context(gpu_slot(tmp_path, ["4", "6"], 2)) for _ in range(4)]
    assert taken == ["4", "6", "4", "6"]


@pytest.mark.slow
def test_short_jobs_use_the_idle_gpu_even_after_one_dies(tmp_path):
    """Job 0 holds its GPU until job 3 starts. Dealt out in turn, job 2 would share that GPU."""
    script = "+model.waits={seed0:started-3,seed1:started-0}", "+model.dies=2"
    words = *PARALLEL, *SCRIPTED, *script, "trainer.accelerator=auto", "seed=0,1,2,3"
    finish(start(tmp_path, *words, CUDA_VISIBLE_DEVICES="7,9"), status=1)
    long, *short = ((tmp_path / f"started-{seed}").read_text() for seed in range(4))
    assert short == [{"7": "9", "9": "7"}[long]] * 3
    summary = pd.read_csv(tmp_path / "sweep/summary.csv")
    assert summary["status"].tolist() == ["done", "done", "failed", "done"]
    assert "killed" in summary["reason"][2]


@pytest.mark.slow
def test_a_jobs_process_has_ended_before_the_next_gets_its_slot(tmp_path):
    words = *PARALLEL, *SCRIPTED, "trainer.accelerator=auto", "seed=0,1,2"
    finish(start(tmp_path, *words, CUDA_VISIBLE_DEVICES="7"))
    assert [path.read_text() for path in tmp_path.glob("alive-*")] == ["", "", ""]


def test_a_cpu_job_sees_no_gpu(canet_command, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    canet_command(*SCRIPTED)
    assert ((tmp_path / "started-0").read_text(), os.environ["CUDA_VISIBLE_DEVICES"]) == ("", "7")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The folder of a sweep that the first test to need it runs."""
    return tmp_path_factory.mktemp("unbroken") / "sweep"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_a_stopped_sweep_leaves_no_workers_and_then_ends_as_an_unbroken_one(
    tmp_path, canet_command, unbroken, stop
):
    process = start(tmp_path, *PARALLEL, *WAITING)
    wait_until(lambda: len(list(tmp_path.glob("started-*"))) == 3)
    workers = psutil.Process(process.pid).children(recursive=True)
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    _, err = finish(process, status=-stop if stop == signal.SIGKILL else 128 + stop)
    assert "Traceback" not in err
    assert "Warning" not in err
    wait_until(lambda: not any(map(is_alive, workers)), 20)
    assert len(list(tmp_path.glob("sweep/*/predictions.csv"))) == 1

    (tmp_path / "go").touch()
    assert canet_command("-m", *WAITING, "hydra.sweep.dir=sweep").out.count("skipped") == 1
    if not unbroken.exists():
        canet_command("-m", *WAITING, f"hydra.sweep.dir={unbroken}")
    for name in ("summary.csv", "ensembles.csv"):
        assert (tmp_path / "sweep" / name).read_text() == (unbroken / name).read_text()


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.slow
def test_a_fit_stopped_by_sigterm_resumes_from_its_checkpoint(tmp_path, canet_command):
    words = "model=canet_paper", "model.members=1", "trainer.max_epochs=40", "report=false"
    words += "data=diabetes", "model.steps_per_epoch=5"
    process = start(tmp_path, *words, "checkpoint_seconds=0", "hydra.run.dir=run")
    checkpoint = tmp_path / "run/checkpoints/intervals.ckpt"
    wait_until(checkpoint.exists)
    process.terminate()
    finish(process, status=128 + signal.SIGTERM)
    assert checkpoint.exists()
    assert not (tmp_path / "run/metrics.json").exists()

    for folder in ("run", "unbroken"):
        canet_command(*words, f"hydra.run.dir={folder}")
    for name in ("predictions.csv", "history.csv"):
        assert (tmp_path / "run" / name).read_text() == (tmp_path / "unbroken" / name).read_text()
    assert not checkpoint.parent.exists()
