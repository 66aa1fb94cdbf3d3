"""task=update: check a saved model against new outcomes, and adapt it."""

from pathlib import Path

from canet.cli import console
from canet.cli.tasks import batch
from canet.cli.tasks.options import binning
from canet.cli.tasks.task import Job, Outputs, Task
from canet.errors import CaNetError
from canet.experiments.folder.migration.records import read_update
from canet.saving.files import read_json

_RESULTS = ("update.json", "metrics.json", "model")


def update(job: Job) -> None:
    folder, source = batch.model_and_rows(job)
    from canet.estimators.loading import load
    from canet.experiments.tasks.update import update_run

    table, bins, audit = job.table_settings(), binning(job.settings), job.names("audit")
    model, level = load(folder, job.names("allow")), job.settings["level"]
    update_run(model, source, level, table, job.folder, bins, audit, job.origin)


def show_update(folder: Path, skipped: bool) -> bool:
    console.require_results(folder, _RESULTS)
    result = read_update(folder)
    if skipped:
        print("This folder holds the same update, finished. Its results:")
    print(*result["verdict"], *result["failures"], result["shift_verdict"], sep="\n")
    batch.show_columns(result["columns"])
    console.show_metrics(read_json(folder / "metrics.json"))
    for message in result["warnings"]:
        console.warn(message)
    if "rate" in result:
        print(
            f"\nAfter update {result['updates']:,}, the rate is {result['rate']:.2f} times the "
            f"fitted one, and intervals are then made {result['factor']:.2f} times as wide."
        )
    elif result["updates"]:
        print(
            f"\nAfter update {result['updates']:,}, intervals are {result['factor']:.2f} times as "
            f"wide as fitted, and moved by {result['shift']:+.2f} of their fitted half-width."
        )
    batch.show_places(folder)
    return bool(result["drift"] or result["shifted"])


def redraw_update(job: Job, folder: Path) -> None:
    if not read_update(folder)["rows"]:
        raise CaNetError(f"the update in {folder} scored no row, and so has no report")
    batch.redraw(job, folder)


UPDATE = Task(
    name="update",
    run=update,
    keys=("load", "input", "fail_on_alarm"),
    refusals=batch.REFUSALS,
    defaults={"data": "table", "level": "null"},
    inputs=("table", "model"),
    outputs=Outputs(
        files=(*_RESULTS, *batch.FILES, "predictions.csv", "findings.csv"), results=_RESULTS
    ),
    show=show_update,
    redraw=redraw_update,
)
