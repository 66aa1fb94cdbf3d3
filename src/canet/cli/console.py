"""What the terminal shows."""

import io
import sys
from pathlib import Path

from canet.errors import CaNetError
from canet.experiments.folder.record import FIGURES, MONITOR_RESULTS, UPDATE_RESULTS
from canet.saving.files import read_json

_LABELS = {
    "cp": "coverage",
    "iw": "mean width",
    "iw_std": "mean width, in sd of the target",
    "interval_score": "interval score",
    "crps": "CRPS",
    "mae": "mean absolute error",
    "ac": "mean coverage estimate",
    "ece1": "ECE1",
    "ece1_floor": "ECE1 expected from noise alone",
    "brier_skill": "Brier skill over any constant",
    "auroc": "AUROC, hits against misses",
    "coverage_mae": "error against the exact coverage",
    "coverage_mae_constant": "the same, for a constant",
    "brier_skill_exact": "Brier skill of the exact coverage",
}
_MOST_COLUMNS = 15


def escape_unprintable() -> None:
    """A name that the terminal's encoding lacks is then shown as an escape, as on stderr."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr, flush=True)


def shown(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def _require(folder: Path, names: tuple[str, ...]) -> None:
    if lost := [name for name in names if not (folder / name).exists()]:
        raise CaNetError(
            f"the finished run in {folder} has lost {lost[0]}; repeat it in a new folder"
        )


def show_run(folder: Path, skipped: bool) -> None:
    _require(folder, FIGURES)
    run, metrics = read_json(folder / "run.json"), read_json(folder / "metrics.json")
    if skipped:
        print("This folder holds the same run, finished. Its results:")
    for note in run["notes"]:
        print(note)
    if run["own_table"]:
        few = len(run["columns"]) <= _MOST_COLUMNS
        print("Columns:" if few else "Columns left out (run.log lists all):")
        for name, made in run["columns"].items():
            if few or made.startswith("left out"):
                print(f"  {name}: {made}")
    if not run["test_rows"]:
        metrics = run["validation"]
        print("\nThere was no test: the rows below helped to fit the model, so they flatter it.")
    print(f"\n{run['model']} on {run['data']} at level {run['level']:g}: {run['scored_on']}")
    for line in run.get("verdict", []):  # A folder of the first release has none.
        print(line)
    if step := run.get("next"):
        print(step["advice"], *[f"  {step['command']}"] * bool(step["command"]), sep="\n")
    print()
    show_metrics(metrics)
    if tolerance := run.get("tolerance"):
        print("", *tolerance["lines"], sep="\n")
    for message in run["warnings"]:
        if message not in run.get("leading_warnings", []):
            warn(message)
    model, report = folder / "model", folder / "report.html"
    no_model = "missing; repeat the run in a new folder to get one"
    no_model = "none" if "unsaved" in run else no_model
    no_report = f"missing; canet task=report load={shown(folder)} draws it again"
    if run.get("origin", {}).get("report") is False:
        no_report = f"canet task=report load={shown(folder)} draws it"
    tested = run.get("tested_model")
    print(f"\nModel:  {tested or (shown(model) if model.exists() else no_model)}")
    print(f"Report: {shown(report) if report.exists() else no_report}")


def show_update(folder: Path, skipped: bool) -> bool:
    """Returns whether there is an alarm."""
    _require(folder, UPDATE_RESULTS)
    update = read_json(folder / "update.json")
    if skipped:
        print("This folder holds the same update, finished. Its results:")
    print(*update["verdict"], *update["failures"], sep="\n")
    if "shift_verdict" in update:  # An earlier release's update has none.
        print(update["shift_verdict"])
        _show_columns(update["columns"])
    show_metrics(read_json(folder / "metrics.json"))
    for message in update["warnings"]:
        warn(message)
    print(
        f"\nAfter update {update['updates']:,}, intervals are {update['factor']:.2f} times as wide "
        f"as fitted, and moved by {update['shift']:+.2f} of their fitted half-width."
    )
    _show_places(folder)
    return bool(update["drift"] or update.get("shifted"))


def show_monitor(folder: Path, skipped: bool) -> bool:
    """Returns whether there is an alarm."""
    _require(folder, MONITOR_RESULTS)
    result = read_json(folder / "monitor.json")
    if skipped:
        print("This folder holds the same check, finished. Its results:")
    shift, coverage = result["verdict"]
    print(shift)
    _show_columns(result["columns"])
    print(coverage, end="\n\n")
    for message in result["warnings"]:
        warn(message)
    _show_places(folder)
    return bool(result["shifted"])


def _show_columns(columns: dict[str, dict[str, str]]) -> None:
    for column in list(columns.values())[:_MOST_COLUMNS]:
        print(f"  {column['description']}")


def _show_places(folder: Path) -> None:
    print(f"Model: {shown(folder / 'model')}")
    if (report := folder / "report.html").exists():
        print(f"Report: {shown(report)}")


def show_metrics(metrics: dict[str, float | None]) -> None:
    for key, label in _LABELS.items():
        if (value := metrics.get(key)) is not None:
            text = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
            print(f"  {label:<34}{text:>11}")


def show_job(folder: Path, name: str, task: str, skipped: bool) -> None:
    metrics = read_json(path) if (path := folder / "metrics.json").exists() else {}
    keys = ["cp", "iw_std", "accepted_share", "accepted_cp"]
    keys = ["brier_skill", "ece1", "coverage_mae"] if task == "assess" else keys
    figures = [f"{k}={metrics[k]:.3f}" for k in keys if metrics.get(k) is not None]
    print(f"{'skipped' if skipped else 'done':<8} {name}  {' '.join(figures)}", flush=True)


def show_sweep(folder: Path, lines: list[str]) -> None:
    print("", *lines, sep="\n")
    print(f"Summary: {shown(folder / 'summary.csv')}\nReport:  {shown(folder / 'report.html')}")
