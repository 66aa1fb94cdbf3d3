"""CPU seconds for each further one-epoch job of a sweep, on one core. It needs Linux.

That is a sweep of N jobs less a sweep of one, divided by N - 1, with all their processes and the
sweep's summary. "fit" is the mean fit_cpu_seconds of those jobs. Further words are overrides,
such as hydra/launcher=joblib.
"""

import argparse
import compileall
import ctypes
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[1]
_SET_CHILD_SUBREAPER = 36


def children_seconds() -> float:
    """A launcher's workers may outlive the command, and count only once they are waited for."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def sweep(checkout: Path, jobs: int, overrides: list[str]) -> tuple[float, float]:
    """The CPU seconds of the whole command, and of its fits."""
    words = [sys.executable, "-c", "from canet.cli.main import main; main()", "-m", *overrides]
    words += [f"seed=range({jobs})", "trainer.max_epochs=1", "hydra.sweep.dir=sweep"]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(checkout / "src")}
    with tempfile.TemporaryDirectory() as folder:
        started = children_seconds()
        subprocess.run(words, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
        seconds = children_seconds() - started
        runs = [json.loads(path.read_bytes()) for path in Path(folder).glob("sweep/*/run.json")]
    assert len(runs) == jobs
    return seconds, sum(run["fit_cpu_seconds"] for run in runs)


def further_job(checkout: Path, jobs: int, overrides: list[str], repeats: int) -> list[float]:
    compileall.compile_dir(checkout / "src", quiet=1)  # as installing does
    pairs = [[sweep(checkout, n, overrides) for n in (1, jobs)] for _ in range(repeats)]
    return [
        statistics.median((many[part] - one[part]) / (jobs - 1) for one, many in pairs)
        for part in (0, 1)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--release", type=Path, help="an earlier release's checkout to compare")
    parser.add_argument("--models", nargs="+", default=["canet_paper", "canet"])
    parser.add_argument("--reports", nargs="+", default=["true", "false"])
    parser.add_argument("--jobs", type=int, default=21, help="N")
    parser.add_argument("--repeats", type=int, default=1, help="of which the median is taken")
    options = parser.parse_args()
    if options.jobs < 2:
        parser.error("--jobs must be at least 2")
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    cases = {"release": (options.release.resolve(), [])} if options.release else {}
    cases |= {f"report={each}": (ROOT, [f"report={each}"]) for each in options.reports}
    print(f"{'model':<14}{'':<14}{'job':>8}{'fit':>8}{'rest':>8}{'of release':>12}")
    for model in options.models:
        costs = {}
        for case, (checkout, own) in cases.items():
            overrides = [f"model={model}", *own, *options.overrides]
            job, fit = further_job(checkout, options.jobs, overrides, options.repeats)
            costs[case] = job
            share = f"{job / costs['release']:.0%}" if options.release else ""
            print(
                f"{model:<14}{case:<14}{job:8.2f}{fit:8.2f}{job - fit:8.2f}{share:>12}", flush=True
            )


if __name__ == "__main__":
    main()
