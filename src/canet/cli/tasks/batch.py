"""Shared by the tasks that write the loaded model anew, with one more batch of rows."""

from pathlib import Path

from canet.cli import console
from canet.cli.tasks.pages import redraw_page
from canet.cli.tasks.task import Job
from canet.errors import CaNetError

FILES = ("batches.json", "report.html")
REFUSALS = {"output": "hydra.run.dir=FOLDER places the new model"}


def model_and_rows(job: Job) -> tuple[Path, Path]:
    model, source = job.required_path("load", "RUN/model"), job.required_path("input", "FILE")
    if model.resolve() in (job.folder.resolve(), job.folder.resolve() / "model"):
        raise CaNetError(f"the new model would replace {model}; choose a new folder")
    return model, source


def show_columns(columns: dict[str, dict[str, str]]) -> None:
    for column in list(columns.values())[: console.MOST_COLUMNS]:
        print(f"  {column['description']}")


def show_places(folder: Path) -> None:
    print(f"Model: {console.shown(folder / 'model')}")
    if (report := folder / "report.html").exists():
        print(f"Report: {console.shown(report)}")


def redraw(job: Job, folder: Path) -> None:
    from canet.report.batch_page import write_batch_page

    redraw_page(job, folder, write_batch_page)
