"""A run's report. It draws what the folder holds, and decides nothing anew."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from canet.report import run_sections
from canet.report.canvas import Drawing
from canet.report.commands import run_command
from canet.report.forecast_sections import fan_sections, series_sections, step_sections
from canet.report.headline import doubts_in_words
from canet.report.page import Section, write_page
from canet.report.pictures import picture_sections
from canet.report.row_sections import row_sections, share_sections
from canet.report.saved import SavedRun
from canet.report.survival_sections import survival_sections
from canet.report.tolerance_sections import tolerance_sections

# In the page's order, each with the file that it needs. Every folder has a run.json.
_SECTIONS: list[tuple[str, Callable[[SavedRun], list[Section]]]] = [
    ("tolerance.csv", tolerance_sections),
    ("fans.csv", fan_sections),
    ("steps.csv", step_sections),
    ("by_series.csv", series_sections),
    ("survival.csv", survival_sections),
    ("pictures.csv", picture_sections),
    ("kinds.csv", run_sections.kinds),
    ("run.json", run_sections.failures),
    ("run.json", run_sections.intervals),
    ("row_details.csv", row_sections),
    ("shares.csv", share_sections),
    ("run.json", run_sections.widths),
    ("run.json", run_sections.misses),
    ("run.json", run_sections.reliability),
    ("levels.csv", run_sections.levels),
    ("run.json", run_sections.metrics),
    ("groups.csv", run_sections.groups),
    ("history.csv", run_sections.training),
    ("tuning.csv", run_sections.tuning),
    ("run.json", run_sections.notes),
]
_FILES = (
    "predictions.csv validation.csv metrics.json findings.csv groups.csv widths.csv worst_rows.csv "
    "kinds.csv shares.csv row_details.csv tolerance.csv referrals.csv referred_rows.csv "
    "levels.csv steps.csv by_series.csv fans.csv survival.csv history.csv tuning.csv run.log "
    "run.json model/model.json"
)


def write_run_page(folder: Path, into: Path | None = None) -> dict[str, Drawing]:
    """Write ``report.html``, by default into ``folder``, and return its figures by name."""
    saved = SavedRun.read(folder)
    run = saved.facts
    sections = [section for file, draw in _SECTIONS if saved.has(file) for section in draw(saved)]
    write_page(
        (into or folder) / "report.html",
        "page.html",
        title=f"{run['target']} in {run['data']}, by {run['model']}",
        about=_about(saved),
        made_by=run_command(run["origin"]),
        in_sweep=run["origin"]["in_sweep"],
        headline=_headline(run),
        steps=[run["next"]],
        warnings=[each for each in run["warnings"] if each not in run["leading_warnings"]],
        sections=sections,
        files=list(filter(saved.has, _FILES.split())),
    )
    return {name: figure for section in sections for name, figure in section.figures.items()}


def _headline(run: dict[str, Any]) -> list[str]:
    """The answer to ``within`` and ``accept`` comes first, after any doubt that it shares."""
    doubts = doubts_in_words(run)
    answer = run.get("tolerance", {}).get("lines", [])
    first = [line for line in run["verdict"] if line in doubts]
    return [*first, *answer, *(line for line in run["verdict"] if line not in doubts)]


def _about(saved: SavedRun) -> str:
    run, origin = saved.facts, saved.facts["origin"]
    parts = [f"Level {run['level']:g}"]
    if (seed := run["settings"].get("seed")) is not None:
        parts.append(f"seed {seed}")
    if "split" in run:
        parts.append(f"split {run['split']}")
    parts += [f"CaNet {origin['versions']['canet']}", origin.get("date", "").replace("T", " ")]
    return ", ".join(filter(None, parts)) + "."
