"""A job in its folder: skipped if it has finished before, and else run, recorded and shown."""

import math
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress

from canet.cli import console
from canet.cli.identity import essential, identities, table_content
from canet.cli.keys import require_finite
from canet.cli.launch import Launch
from canet.cli.messages import ALARM_STATUS, USERS_ERRORS
from canet.cli.placing import place
from canet.cli.reuse import reusable
from canet.cli.tasks.task import Job, Outputs, Task
from canet.experiments.folder.ownership import Ledger
from canet.experiments.folder.provenance import provenance
from canet.experiments.folder.record import Record, claimed
from canet.experiments.objective import objective_name, objective_value
from canet.saving.files import read_json

_CONFIG, _TRACEBACK = ".hydra", "traceback.txt"


def run_in_folder(
    perform: Callable[[Job], None], launch: Launch, task: Task, outputs: Outputs
) -> float:
    """Returns the objective."""
    folder, record = launch.folder, _new_record(launch, task, outputs)
    files = [_CONFIG, _TRACEBACK, *outputs.files]
    if outputs.default_output and not launch.config.output:
        files.append(outputs.default_output)
    try:
        with claimed(
            folder, record, files, lambda earlier: reusable(earlier, record, launch.job())
        ) as finished:
            if not (finished and outputs.results):
                with Ledger(folder, "run").staged() as scratch:
                    launch.save_config(scratch / _CONFIG)
                place(perform, launch.job(record), record, launch.side_by_side)
    except Exception as error:
        if not (launch.sweep and record.status == "failed"):
            raise
        _show_failure(launch, record, error)  # The sweep goes on, and has a row for this job.
        return math.inf
    if launch.sweep:
        console.show_job(folder, launch.name, task.shown_in_sweep, skipped=finished)
    elif task.show and task.show(folder, finished) and launch.settings["fail_on_alarm"]:
        sys.exit(ALARM_STATUS)
    return _objective(launch, task)


def _new_record(launch: Launch, task: Task, outputs: Outputs) -> Record:
    record = Record(
        launch.overrides,
        *identities(launch.config, launch.overrides),
        task=task.name,
        has_checkpoints=task.fits,
        report=launch.config.get("report") is not False,
        results=list(outputs.results),
    )
    if outputs.results:
        with suppress(*USERS_ERRORS):  # The job will fail, and needs a record to say why.
            require_finite(settings := essential(launch.settings))
            record.provenance = provenance(settings) | {"content": table_content(settings)}
    return record


def _show_failure(launch: Launch, record: Record, error: Exception) -> None:
    if not isinstance(error, USERS_ERRORS):
        with Ledger(launch.folder, "run").staged() as scratch:
            (scratch / _TRACEBACK).write_text(traceback.format_exc(), encoding="utf-8")
    print(f"failed   {launch.name}: {record.reason}", file=sys.stderr, flush=True)


def _objective(launch: Launch, task: Task) -> float:
    run = launch.folder / "run.json"
    facts = read_json(run) if task.fits and run.is_file() else {}
    name = objective_name(launch.settings["objective"] or task.objective)
    return objective_value(name, facts)
