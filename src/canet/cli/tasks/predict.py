"""task=predict: add intervals to a table's rows, or forecast the periods to come."""

from pathlib import Path
from typing import TYPE_CHECKING

from canet.cli import console
from canet.cli.collector import import_uncollected
from canet.cli.tasks.options import binning
from canet.cli.tasks.task import Job, Outputs, Task, as_list
from canet.experiments.folder.ownership import Ledger
from canet.saving.files import remove_abandoned

if TYPE_CHECKING:
    from canet.experiments.predicting.request import Request

_INTERVALS = "intervals.csv"


def predict(job: Job) -> None:
    folder = job.required_path("load", "RUN/model")
    source, chosen = job.path("input"), job.path("output")
    import_uncollected("canet.experiments.tasks.predict")  # Imports are most of a short one.
    from canet.estimators.loading import load
    from canet.experiments.tasks.predict import predict_file, predict_future

    table, request, progress = job.table_settings(), _request(job), job.settings["progress"]
    # By default each prediction has a new folder, so a killed one's files lie in another.
    for place in (*Path("outputs").glob("*/*/"), *([chosen.resolve().parent] if chosen else [])):
        remove_abandoned(place)
    ledger = Ledger(job.folder, "run")
    with ledger.staged() as scratch:
        output = chosen or scratch / _INTERVALS
        model = load(folder, job.names("allow"))
        if source:
            result = predict_file(model, folder, source, output, request, table, scratch, progress)
        else:
            result = predict_future(model, folder, output, request, progress)
    if not result.metrics:
        ledger.remove("metrics.json")  # An earlier prediction's would pass for this one's.

    for message in result.warnings:
        console.warn(message)
    if result.metrics:
        print(f"Scored on the {result.scored:,} rows that have the target:")
        console.show_metrics(result.metrics)
    if result.verdict:
        print(*result.verdict.lines, sep="\n")
    for line in result.lines:
        print(line)
    written = f"{result.rows:,} rows"
    if result.totals:
        written = f"{result.totals:,} {'total' if result.totals == 1 else 'totals'} of {written}"
    print(f"Wrote {written} to {chosen or job.folder / _INTERVALS}")


def _request(job: Job) -> "Request":
    from canet.experiments.predicting.request import Request

    settings = job.settings
    return Request(
        settings["level"],
        settings["side"] or "both",
        as_list(settings["quantiles"]),
        as_list(settings["above"]),
        binning(settings),
        None if settings["totals"] is None else job.names("totals"),
        within=settings["within"],
        accept=settings["accept"],
        samples=settings["samples"],
        seed=settings["seed"],
        explain=settings["explain"],
    )


PREDICT = Task(
    name="predict",
    run=predict,
    keys=(
        *("load", "input", "output"),
        *("side", "quantiles", "above", "totals", "samples", "within", "accept", "explain"),
    ),
    defaults={"data": "table", "level": "null"},
    outputs=Outputs(files=("metrics.json",), default_output=_INTERVALS),
)
