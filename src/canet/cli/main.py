"""The entry point."""

import atexit
import gc
import os
import signal
import sys

import hydra

from canet.cli import console, sweep
from canet.cli.arguments import prepare
from canet.cli.deferring import defer_import
from canet.cli.job import run_job
from canet.cli.messages import CONFIGS, USERS_ERRORS, explain, stop
from canet.errors import naming_keys
from canet.experiments.folder.provenance import forget_commits

# scikit-learn and SciPy import these, which would take a third of a short prediction's time.
_IDLE_IN_PREDICTION = ("numpy.f2py", "numpy.testing", "scipy.stats")


def main() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra passes errors on, and prints nothing
    signal.signal(signal.SIGTERM, lambda number, _: stop("terminated", 128 + number))
    console.escape_unprintable()
    # The libraries make a million lasting objects, and searching them for garbage takes a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    forget_commits()
    try:
        sys.argv[1:] = prepare(sys.argv[1:])
        if "task=predict" in sys.argv:
            for name in _IDLE_IN_PREDICTION:
                defer_import(name)
        with naming_keys(), sweep.summarised():
            hydra.main(str(CONFIGS), "config", version_base="1.3")(run_job)()
    except KeyboardInterrupt:
        stop("interrupted", 128 + signal.SIGINT)
    except USERS_ERRORS as error:
        stop(explain(error))
