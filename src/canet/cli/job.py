"""One job: the task that its config names, run on its settings. ``tasks/`` has a file for each."""

import math
import signal
import traceback

from omegaconf import DictConfig

from canet.cli import console
from canet.cli.building import import_from
from canet.cli.folder import run_in_folder
from canet.cli.keys import check_keys
from canet.cli.launch import Launch
from canet.cli.messages import USERS_ERRORS
from canet.cli.refusals import refuse
from canet.cli.tasks.registry import task_named
from canet.cli.tasks.task import Job
from canet.errors import CaNetError, naming_keys


@naming_keys()
def run_job(config: DictConfig) -> float:
    """Returns the objective, for a sweeper that searches."""
    launch = Launch(config)
    try:
        task = task_named(config.task)
        if task.outputs:
            return run_in_folder(perform, launch, task, task.outputs)
        launch.discard_folder()
        perform(launch.job())
    except USERS_ERRORS as error:
        refuse(launch, error)
    return math.inf


@naming_keys()
def perform(job: Job) -> None:
    """This may run in a process of its own."""
    console.escape_unprintable()
    import_from(job.import_paths)
    check_keys(job)
    try:
        job.task.run(job)
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):  # Lightning, in the user's own method
            raise stop.__context__ from None
        *_, (frame, line) = traceback.walk_tb(stop.__traceback__)
        module = frame.f_globals.get("__name__", "")
        # A signal ends the whole command, and submitit exits when Slurm requeues its job.
        if stop.code == 128 + signal.SIGTERM or module.startswith("submitit."):
            raise
        raise CaNetError(
            f"line {line} of {module} called sys.exit({stop.code!r}) before the job's end; "
            "return or raise an exception there"
        ) from stop
