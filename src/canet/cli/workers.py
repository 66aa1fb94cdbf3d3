"""The processes of a parallel sweep: each job kept apart, and none left behind."""

import contextlib
import functools
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import psutil

from canet.errors import CaNetError

Argument = TypeVar("Argument")


def run_apart(
    work: Callable[[Argument], None], argument: Argument, gpu: str | None, keep: bool
) -> None:
    """Run in a child process, which with ``keep`` stays for the next job.

    joblib abandons all jobs when a worker dies, and a process cannot change its GPU.
    """
    from joblib.externals import loky

    # With one worker, joblib runs jobs in the process that the user started.
    if multiprocessing.current_process().name != "MainProcess":
        _follow_parent()
    child = loky.get_reusable_executor(
        max_workers=1,
        timeout=60,
        initializer=_follow_parent,
        env={} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu},
    )
    try:
        child.submit(work, argument).result()
    except loky.BrokenProcessPool:
        raise CaNetError("the job's process was killed, perhaps for lack of memory") from None
    finally:
        if not keep:
            child.shutdown(wait=True, kill_workers=True)


@functools.cache
def _follow_parent() -> None:
    """Leave Ctrl-C to the sweep's own process, and end when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = os.getppid()

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            # Windows keeps a dead parent's number. Elsewhere, a dead one may linger as a zombie.
            process = psutil.Process(parent)
            while os.getppid() == parent and process.is_running():
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def quieten_trackers() -> None:
    """Resource trackers warn as they clear up after a killed worker. They inherit these options."""
    sys.warnoptions.append("ignore:resource_tracker:UserWarning")


def stop_all() -> None:
    """End the workers below this process. Resource trackers clean up and then end unasked."""
    from joblib.externals.loky import get_reusable_executor

    below = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "resource_tracker" not in " ".join(process.cmdline()):
                below.append(process)
    get_reusable_executor(reuse=True).shutdown(wait=False, kill_workers=True)
    for process in below:
        with contextlib.suppress(psutil.Error):
            process.kill()
