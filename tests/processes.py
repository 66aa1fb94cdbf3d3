"""The command as a process of its own, and a method whose jobs do as they are told."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from canet.baselines.nnkcde import NNKCDE

TESTS = Path(__file__).parent
SCRIPTED = ("data=diabetes", "model=nnkcde", "model._target_=processes.Scripted")


def start(folder, *words, **environment):
    path = os.pathsep.join([str(TESTS), str(TESTS.parent / "src")])
    return subprocess.Popen(
        [sys.executable, TESTS.parent / "run.py", *words],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # Tests that a shell starts in the background would pass on an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(process, status=0):
    try:
        out, err = process.communicate(timeout=240)
    finally:
        process.kill()
    assert process.returncode == status, out + err
    return out, err


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


@dataclass(kw_only=True, eq=False, repr=False)
class Scripted(NNKCDE):
    """Leaves the file ``started-SEED`` with its GPU, then dies, waits for a file, or just fits."""

    dies: int | None = None
    waits: dict[str, str] | None = None

    def _fit(self, rows, training):
        Path(f"started-{training.seed}").write_text(os.environ.get("CUDA_VISIBLE_DEVICES", ""))
        # CUDA contexts last as long as their processes, so this notes which earlier ones live on.
        alive = [
            path.name for path in Path().glob("pid-*") if psutil.pid_exists(int(path.name[4:]))
        ]
        Path(f"alive-{training.seed}").write_text(" ".join(alive))
        Path(f"pid-{os.getpid()}").touch()
        if training.seed == self.dies:
            os.kill(os.getpid(), signal.SIGKILL)
        if awaited := (self.waits or {}).get(f"seed{training.seed}"):
            wait_until(Path(awaited).exists)
        return super()._fit(rows, training)
