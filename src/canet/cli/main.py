"""The entry point. Hydra composes a config from ``conf/`` for each job, and calls ``run_job``."""

import os
import signal
import sys

import hydra

from canet.cli import console, sweep
from canet.cli.arguments import prepare
from canet.cli.collector import collect_seldom
from canet.cli.job import run_job
from canet.cli.messages import CONFIGS, USERS_ERRORS, explain, stop
from canet.errors import naming_keys
from canet.experiments.folder.provenance import forget_commits


def main() -> None:
    _set_up_process()
    try:
        sys.argv[1:] = prepare(sys.argv[1:])
        with naming_keys(), sweep.summarised():
            hydra.main(str(CONFIGS), "config", version_base="1.3")(run_job)()
    except KeyboardInterrupt:
        stop("interrupted", 128 + signal.SIGINT)
    except USERS_ERRORS as error:
        stop(explain(error, sys.argv[1:]))


def _set_up_process() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra passes errors on, and prints nothing
    signal.signal(signal.SIGTERM, lambda number, _: stop("terminated", 128 + number))
    console.escape_unprintable()
    collect_seldom()
    forget_commits()
