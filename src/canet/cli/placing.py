"""The process and the device on which a job runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from canet.cli import workers
from canet.cli.slots import gpu_slot, visible_gpus
from canet.cli.tasks import Job, perform
from canet.errors import require_number
from canet.runs.folder.record import Record

_VISIBLE = "CUDA_VISIBLE_DEVICES"
# CUDA reads the variable once, so a process that has hidden the GPUs cannot use them later.
_hid_gpus = False


def place(job: Job, record: Record, side_by_side: bool) -> None:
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
