"""GPU slots for jobs that run side by side. A slot is a file lock, so a dead job frees it."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


def visible_gpus() -> list[str]:
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in map(str.strip, chosen.split(",")) if gpu not in ("", "-1")]
    import torch

    return [str(number) for number in range(torch.cuda.device_count())]


@contextmanager
def gpu_slot(locks: Path, gpus: list[str], jobs_per_gpu: int) -> Iterator[str]:
    """Wait for a free slot and yield its GPU. Every GPU gets a job before any gets another."""
    locks.mkdir(parents=True, exist_ok=True)
    while True:
        for turn in range(jobs_per_gpu):
            for place, gpu in enumerate(gpus):
                try:
                    held = FileLock(locks / f"{place}-{turn}.lock").acquire(blocking=False)
                except Timeout:
                    continue
                with held:
                    yield gpu
                return
        time.sleep(0.05)
