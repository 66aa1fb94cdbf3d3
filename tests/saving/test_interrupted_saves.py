"""Whatever stops a save, and whoever else is saving, a whole model can be read."""

import os
import signal
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from canet.saving import swapping
from canet.saving.format import ARRAYS, MANIFEST, read_model, write_model

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and POSIX signals")


@pytest.fixture(params=["exchange", "two renames"])
def folder(request, tmp_path, monkeypatch):
    if request.param == "two renames":
        monkeypatch.setattr(swapping, "_exchanged", lambda new, path: False)
    save(tmp_path / "model", 0)
    return tmp_path / "model"


def save(folder, number):
    write_model(folder, {"number": number, "array": np.full(3, number)})


def saved_number(folder):
    content = read_model(folder)[0]
    assert (content["array"] == content["number"]).all()
    return content["number"]


def in_child(work):
    if pid := os.fork():
        return pid
    status = 1
    try:
        work()
        status = 0
    finally:
        os._exit(status)


def assert_a_save_tidies_up(folder):
    save(folder, -1)
    assert os.listdir(folder.parent) == ["model"]
    assert sorted(os.listdir(folder)) == [ARRAYS, MANIFEST]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_interrupts_leave_a_model_at_the_path(folder):
    def interrupted_often():
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for delay in np.random.default_rng(0).uniform(1e-5, 2e-3, 500):
            with suppress(KeyboardInterrupt, OSError):  # rmtree may close a descriptor twice.
                signal.setitimer(signal.ITIMER_REAL, delay, 0)
                for number in range(20):
                    save(folder, number)
            signal.setitimer(signal.ITIMER_REAL, 0)
            assert (folder / MANIFEST).is_file()
            saved_number(folder)

    assert os.waitpid(in_child(interrupted_often), 0)[1] == 0
    assert_a_save_tidies_up(folder)


@pytest.mark.slow
def test_kills_leave_a_model_that_loads(folder):
    def killed_after(delay):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)  # which ends it with no cleaning up
        save(folder, 1)
        signal.setitimer(signal.ITIMER_REAL, delay)
        for number in count():
            save(folder, number)

    assert_a_save_tidies_up(folder)
    import psutil  # noqa: F401  Once, and not in each child.

    for delay in np.random.default_rng(0).uniform(1e-5, 3e-3, 250):
        status = os.waitpid(in_child(lambda delay=delay: killed_after(delay)), 0)[1]
        assert os.WTERMSIG(status) == signal.SIGALRM
        saved_number(folder)
    assert_a_save_tidies_up(folder)


def test_a_kill_between_two_renames_leaves_the_old_model(tmp_path):
    def killed():
        rename = Path.rename
        swapping._exchanged = lambda new, path: False
        Path.rename = lambda old, new: (rename(old, new), os._exit(9))
        save(tmp_path / "model", 8)

    save(tmp_path / "model", 7)
    os.waitpid(in_child(killed), 0)
    assert not (tmp_path / "model").exists() and saved_number(tmp_path / "model") == 7
    assert_a_save_tidies_up(tmp_path / "model")


def test_two_savers_succeed_and_a_reader_sees_only_whole_models(folder):
    savers = {in_child(lambda: [save(folder, number) for number in range(200)]) for _ in range(2)}
    while savers:
        saved_number(folder)
        time.sleep(0.001)
        for pid, status in [os.waitpid(pid, os.WNOHANG) for pid in savers]:
            assert status == 0
            savers.discard(pid)
    assert saved_number(folder) == 199
    assert_a_save_tidies_up(folder)
