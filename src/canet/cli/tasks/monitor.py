"""task=monitor: check new rows for a shift, before their outcomes are known."""

from pathlib import Path

from canet.cli import console
from canet.cli.tasks import batch
from canet.cli.tasks.task import Job, Outputs, Task
from canet.saving.files import read_json

_RESULTS = ("monitor.json", "model")


def monitor(job: Job) -> None:
    folder, source = batch.model_and_rows(job)
    from canet.estimators.loading import load
    from canet.experiments.tasks.monitor import monitor_run

    settings, table = job.settings, job.table_settings()
    model, level = load(folder, job.names("allow")), settings["level"]
    monitor_run(model, source, level, table, job.folder, job.origin, settings["progress"])


def show_check(folder: Path, skipped: bool) -> bool:
    console.require_results(folder, _RESULTS)
    result = read_json(folder / "monitor.json")
    if skipped:
        print("This folder holds the same check, finished. Its results:")
    shift, coverage = result["verdict"]
    print(shift)
    batch.show_columns(result["columns"])
    print(coverage, end="\n\n")
    for message in result["warnings"]:
        console.warn(message)
    batch.show_places(folder)
    return bool(result["shifted"])


MONITOR = Task(
    name="monitor",
    run=monitor,
    keys=("load", "input", "fail_on_alarm"),
    refusals=batch.REFUSALS,
    defaults={"data": "table", "level": "null"},
    inputs=("table", "model"),
    outputs=Outputs(files=(*_RESULTS, *batch.FILES), results=_RESULTS),
    show=show_check,
    redraw=batch.redraw,
)
