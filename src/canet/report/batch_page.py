"""The page of an update or a monitor run, drawn from the files in its folder."""

from pathlib import Path
from typing import Any

import pandas as pd

from canet.report import batch_figures
from canet.report.batch_advice import Batches, batch_lines, batch_steps, drift_began, fell_short
from canet.report.canvas import Drawing
from canet.report.commands import run_command
from canet.report.names import format_cell
from canet.report.page import Section, write_page
from canet.saving.files import read_json

BATCHES = "batches.json"
_FILES = (
    "monitor.json update.json batches.json metrics.json predictions.csv findings.csv "
    "model/model.json"
)


def write_batch_page(folder: Path, into: Path | None = None) -> dict[str, Drawing]:
    """Write ``report.html``, by default into ``folder``, and return its figures by name."""
    saved = read_json(folder / BATCHES)
    batches, origin = saved["batches"], saved["origin"]
    if batches[-1]["coverage"]:
        task, result = "Update", read_json(folder / "update.json")
        headline = [*result["verdict"][:2], result["shift_verdict"], *result["failures"]]
    else:
        task, result = "Monitoring", read_json(folder / "monitor.json")
        headline = result["verdict"]
    sections = [*_columns(result["columns"]), _pictures(batches, saved["target"]), _table(batches)]
    about = [f"Batch {batches[-1]['number']:,}", f"level {result['level']:g}"]
    about += [f"CaNet {origin['versions']['canet']}", origin["date"].replace("T", " ")]
    write_page(
        (into or folder) / "report.html",
        "page.html",
        title=f"{task} of {saved['target']} in {batches[-1]['source']}, by {saved['model']}",
        about=", ".join(about) + ".",
        made_by=run_command(origin),
        in_sweep=origin["in_sweep"],
        headline=headline + batch_lines(batches),
        steps=batch_steps(batches, result["columns"], origin["folder"], saved.get("fit", [])),
        warnings=result["warnings"],
        sections=sections,
        files=[name for name in _FILES.split() if (folder / name).exists()],
    )
    return {name: figure for section in sections for name, figure in section.figures.items()}


def _columns(columns: dict[str, Any]) -> list[Section]:
    text = (
        "The model relies most on the first. Reliance is how far the bounds move, as a share of "
        "the mean width, when a column takes another row's value."
    )
    items = [f"{own['description']} Reliance: {own['reliance']:.0%}." for own in columns.values()]
    return [Section("Shifted columns", text, items=items)] if items else []


def _pictures(batches: Batches, target: str) -> Section:
    text = (
        "Each batch is shown as it was predicted, with 95% limits. Only a batch with outcomes has "
        "a delivered coverage. If that falls below the expected limits, the outcomes have "
        "probably changed in a way that the model could not see."
    )
    if (first := batches[0]["number"]) > 1:
        text += f" The model no longer keeps the batches before batch {first:,}."
    figures = {"coverage by batch": batch_figures.coverage(batches)}
    if any(batch["width"] for batch in batches):
        figures["width by batch"] = batch_figures.width(batches, target)
    return Section("Coverage and width over all batches", text, figures=figures)


def _table(batches: Batches) -> Section:
    def share(figure: list[float]) -> str:
        return "{:.1%} ({:.1%} to {:.1%})".format(*figure) if figure else ""

    began = drift_began(batches)

    def alarms(batch: dict[str, Any]) -> list[str]:
        found = ["fell short"] if fell_short(batch) else []
        if batch is began:
            found = ["drift began"]
        return found + [f"{name}: {how}" for name, how in batch["shifted"]]

    table = pd.DataFrame(
        {
            "Batch": batch["number"],
            "Delivered coverage": share(batch["coverage"]),
            "Expected coverage": share(batch["expected"]) + ("" if batch["safe"] else ", unsafe"),
            "Mean width": format_cell(batch["width"][0]) if batch["width"] else "",
            "Alarm": "; ".join(alarms(batch)),
            "Rows": f"{batch['rows']:,}",
            "Until": batch["until"],
            "File": batch["source"],
            "marked": bool(alarms(batch)),
        }
        for batch in reversed(batches)
    )
    text = "The latest comes first. Those with an alarm are highlighted."
    return Section("Batches", text, table.loc[:, table.ne("").any()], file=BATCHES)
