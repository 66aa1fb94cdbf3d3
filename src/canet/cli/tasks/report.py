"""task=report: draw the page of a finished job or of a sweep, from the files in its folder."""

from pathlib import Path

from canet.cli import console
from canet.cli.tasks.options import figure_formats
from canet.cli.tasks.task import Job, Task
from canet.errors import CaNetError
from canet.experiments.folder.ownership import PROGRESS, RECORD, Ledger
from canet.experiments.folder.record import Record, job_records


def report(job: Job) -> None:
    formats = figure_formats(job.settings["figures"])
    folder = job.required_path("load", "RUN_OR_SWEEP")
    if task := _finished_task(job, folder):
        if task.redraw and Record.read(folder).redrawable:
            had_page = (folder / "report.html").exists()
            task.redraw(job, folder)
            if not had_page:
                _link_from_sweep(folder.resolve().parent)
        if task.show:
            task.show(folder, False)
    elif job_records(folder):
        from canet.experiments.sweeps.summary import summarise

        console.show_sweep(folder, summarise(folder, formats))
    else:
        raise CaNetError(f"{folder} is not the folder of a finished run or of a sweep")


def _link_from_sweep(sweep: Path) -> None:
    """A sweep that is still running finds the new page by itself."""
    if Ledger(sweep, "sweep").path.exists() and not (sweep / PROGRESS).exists():
        from canet.experiments.sweeps.summary import summarise

        try:
            summarise(sweep)
        except CaNetError as error:
            console.warn(f"the sweep's page does not link to the new one: {error}")


def _finished_task(job: Job, folder: Path) -> Task | None:
    """The record is read last, since a sweep's folder may hold another tool's ``job.json``."""
    with_facts = {
        name: task
        for name, task in job.tasks.items()
        if task.outputs and task.outputs.results and (folder / task.outputs.results[0]).is_file()
    }
    if with_facts and (folder / RECORD).is_file():
        return with_facts.get(Record.read(folder).task)
    return None


REPORT = Task(name="report", run=report, keys=("load",), outputs=None)
