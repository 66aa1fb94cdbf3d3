"""Shared by the tasks that score a model on test rows, and write ``run.json`` and a run's page."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from canet.cli import console
from canet.cli.building import build, target_of
from canet.cli.tasks.options import binning, figure_formats, further_levels
from canet.cli.tasks.pages import redraw_page
from canet.cli.tasks.task import Job, Outputs
from canet.experiments.folder.migration.records import read_run
from canet.experiments.folder.ownership import LISTED_ROWS
from canet.experiments.folder.record import FIGURES, Record
from canet.experiments.objective import objective_name
from canet.saving.files import read_json

if TYPE_CHECKING:
    from canet.experiments.loggers.dashboard import Dashboard
    from canet.experiments.workspace import Workspace

_FILES = (
    *("model", "report.html", "run.json", "run.log", "metrics.json", "predictions.csv"),
    *("validation.csv", "groups.csv", "history.csv", "stage_history.csv", "tuning.csv"),
    *("band.csv", "points.csv", "findings.csv", "widths.csv", "worst_rows.csv"),
    *("steps.csv", "fans.csv", "tolerance.csv", "referrals.csv", "referred_rows.csv"),
    *("row_details.csv", "shares.csv", "levels.csv", "by_series.csv", "kinds.csv"),
    *("survival.csv", "pictures.csv", LISTED_ROWS),
)
SCORED = Outputs(files=_FILES, results=(*FIGURES, "report.html"))
FITTED = Outputs(files=_FILES, results=(*FIGURES, "model", "report.html"))


def workspace(job: Job) -> "Workspace":
    from canet.experiments.scoring.tolerances import Asked
    from canet.experiments.workspace import Workspace

    settings = job.settings
    return Workspace(
        job.folder,
        _dashboard(job),
        settings["progress"],
        settings["checkpoint_seconds"],
        binning(settings),
        job.origin,
        objective_name(settings["objective"] or job.task.objective),
        figure_formats(settings["figures"]),
        job.names("audit"),
        asked=Asked(settings["within"], settings["accept"]),
        levels=further_levels(settings["levels"]),
        metrics={name: spec for name, spec in (settings["metrics"] or {}).items() if spec},
    )


def _dashboard(job: Job) -> "Dashboard":
    from canet.experiments.loggers.dashboard import Dashboard, RunLabel

    logger, group = job.settings["logger"], job.sweep.name if job.sweep else None
    label = RunLabel(job.name, group, job.sweep or job.folder, job.settings, job.folder, job.run_id)
    target = target_of("logger", logger)
    if isinstance(target, type) and issubclass(target, Dashboard):
        dashboard: Dashboard = build("logger", logger, label=label)
        return dashboard
    from canet.experiments.loggers.lightning import LightningDashboard

    return LightningDashboard(label, spec=logger)


def redraw_run(job: Job, folder: Path) -> None:
    from canet.report.run_page import write_run_page

    if not Record.read(folder).report:
        from canet.experiments.deferred import add_reasons

        add_reasons(folder, job.names("allow"))
    redraw_page(job, folder, write_run_page)


def show_run(folder: Path, skipped: bool) -> bool:
    console.require_results(folder, FIGURES)
    run, metrics = read_run(folder), read_json(folder / "metrics.json")
    if skipped:
        print("This folder holds the same run, finished. Its results:")
    for note in run["notes"]:
        print(note)
    if run["own_table"]:
        _show_columns(run["columns"])
    if not run["test_rows"]:
        metrics = run["validation"]
        print("\nThere was no test: the rows below helped to fit the model, so they flatter it.")
    print(f"\n{run['model']} on {run['data']} at level {run['level']:g}: {run['scored_on']}")
    for line in run["verdict"]:
        print(line)
    if step := run["next"]:
        print(step["advice"])
        if step["command"]:
            print(f"  {step['command']}")
    print()
    console.show_metrics(metrics, run.get("own_metrics", []))
    if "tolerance" in run:
        print("", *run["tolerance"]["lines"], sep="\n")
    for message in run["warnings"]:
        if message not in run["leading_warnings"]:
            console.warn(message)
    print(f"\nModel:  {_model_place(folder, run)}\nReport: {_report_place(folder)}")
    return False


def _show_columns(columns: dict[str, str]) -> None:
    few = len(columns) <= console.MOST_COLUMNS
    print("Columns:" if few else "Columns left out (run.log lists all):")
    for name, made in columns.items():
        if few or made.startswith("left out"):
            print(f"  {name}: {made}")


def _model_place(folder: Path, run: dict[str, Any]) -> str:
    if "tested_model" in run:
        return str(run["tested_model"])
    if (folder / "model").exists():
        return console.shown(folder / "model")
    return "none" if "unsaved" in run else "missing; repeat the run in a new folder to get one"


def _report_place(folder: Path) -> str:
    if (folder / "report.html").exists():
        return console.shown(folder / "report.html")
    command = f"canet task=report load={console.shown(folder)} draws it"
    return f"missing; {command} again" if Record.read(folder).report else command
