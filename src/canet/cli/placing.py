"""The process and the device on which a job runs."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import Timeout

from canet.cli import workers
from canet.cli.tasks.task import Job
from canet.errors import require_number
from canet.experiments.folder.locks import file_lock
from canet.experiments.folder.record import Record

_VISIBLE = "CUDA_VISIBLE_DEVICES"
# CUDA reads the variable once, so a process that has hidden the GPUs cannot use them later.
_hid_gpus = False


def place(perform: Callable[[Job], None], job: Job, record: Record, side_by_side: bool) -> None:
    on_cpu = job.settings["trainer"].get("accelerator") in ("cpu", None)
    if not side_by_side:
        record.device = os.environ.get(_VISIBLE)
        if on_cpu:
            with _without_gpus():
                perform(job)
        elif _hid_gpus:
            workers.run_apart(perform, job, None, keep=False)
        else:
            perform(job)
        return
    require_number("jobs_per_gpu", job.settings["jobs_per_gpu"], 1, 64, whole=True)
    job.settings["progress"] = False
    if on_cpu or not (gpus := visible_gpus()):
        workers.run_apart(perform, job, "" if on_cpu else None, keep=True)
        return
    with gpu_slot(job.folder.parent / ".slots", gpus, job.settings["jobs_per_gpu"]) as gpu:
        record.device = gpu
        # Only the end of a process frees its CUDA context, and that must come before the slot's.
        workers.run_apart(perform, job, gpu, keep=False)


@contextmanager
def _without_gpus() -> Iterator[None]:
    """Lightning and torch's optimisers touch any GPU that they can see, which makes a context."""
    global _hid_gpus
    before, os.environ[_VISIBLE], _hid_gpus = os.environ.get(_VISIBLE), "", True
    try:
        yield
    finally:
        del os.environ[_VISIBLE]
        os.environ.update({} if before is None else {_VISIBLE: before})


def visible_gpus() -> list[str]:
    if (chosen := os.environ.get(_VISIBLE)) is not None:
        return [gpu for gpu in map(str.strip, chosen.split(",")) if gpu not in ("", "-1")]
    import torch

    return [str(number) for number in range(torch.cuda.device_count())]


@contextmanager
def gpu_slot(locks: Path, gpus: list[str], jobs_per_gpu: int) -> Iterator[str]:
    """Wait for a free slot and yield its GPU. Every GPU gets a job before any gets another.

    A slot is a file lock, so a dead job frees it.
    """
    locks.mkdir(parents=True, exist_ok=True)
    while True:
        for turn in range(jobs_per_gpu):
            for place, gpu in enumerate(gpus):
                try:
                    held = file_lock(locks / f"{place}-{turn}.lock").acquire(blocking=False)
                except Timeout:
                    continue
                with held:
                    yield gpu
                return
        time.sleep(0.05)
