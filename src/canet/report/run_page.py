"""A run's report, drawn from the files in its folder."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from canet.data.tables.strings import read_csv
from canet.metrics.clusters import Clusters
from canet.report import interval_figures, run_figures
from canet.report.canvas import Drawing
from canet.report.commands import run_command
from canet.report.forecast_sections import forecast_sections
from canet.report.headline import headline, leading_warnings
from canet.report.names import MEANINGS, NAMES, format_cell
from canet.report.next_step import next_step
from canet.report.page import Bar, Section, write_page
from canet.report.row_sections import row_sections, share_sections
from canet.report.saved import origin_of, read_examples, read_table
from canet.report.tolerance_sections import tolerance_sections
from canet.saving.files import read_json

_FILES = (
    "predictions.csv validation.csv metrics.json findings.csv groups.csv widths.csv worst_rows.csv "
    "shares.csv row_details.csv tolerance.csv referrals.csv referred_rows.csv "
    "levels.csv steps.csv fans.csv history.csv tuning.csv run.log run.json model/model.json"
)
_MOST_BARS, _WIDTH_COLUMNS = 40, 6


def write_run_page(folder: Path, into: Path | None = None) -> dict[str, Drawing]:
    """Write ``report.html``, by default into ``folder``, and return its figures by name."""
    run = read_json(folder / "run.json")
    run["origin"] = origin = origin_of(folder, run)
    metrics = read_json(folder / "metrics.json") if run["test_rows"] else run["validation"]
    rows = read_csv(folder / ("predictions.csv" if run["test_rows"] else "validation.csv"))
    groups = read_table(folder / "groups.csv", ["column", "group"])
    findings = _findings(folder, groups)
    sections = [
        *tolerance_sections(folder, run),
        *forecast_sections(folder, run),
        *_failures(findings, run["level"]),
        *_pictures(folder, rows, run),
        *_levels(folder),
        *_details(folder, run, metrics, groups),
    ]
    write_page(
        (into or folder) / "report.html",
        "page.html",
        title=f"{run['target']} in {run['data']}, by {run['model']}",
        about=_about(run),
        made_by=run_command(origin),
        in_sweep=origin["in_sweep"],
        headline=headline(rows, run, findings) + run.get("tolerance", {}).get("lines", []),
        steps=[next_step(rows, run, findings)],
        warnings=[message for message in run["warnings"] if message not in leading_warnings(run)],
        sections=sections,
        files=[name for name in _FILES.split() if (folder / name).exists()],
    )
    return {name: figure for section in sections for name, figure in section.figures.items()}


def _about(run: dict[str, Any]) -> str:
    origin, seed = run["origin"], run.get("settings", {}).get("seed")
    parts = [f"Level {run['level']:g}", f"seed {seed}" * (seed is not None)]
    parts += [f"split {run.get('split')}" * ("split" in run)]
    parts += [f"CaNet {origin['versions']['canet']}"]
    return ", ".join(filter(None, [*parts, origin.get("date", "").replace("T", " ")])) + "."


def _findings(folder: Path, groups: pd.DataFrame) -> pd.DataFrame:
    if (folder / "findings.csv").exists():
        return read_table(folder / "findings.csv", ["group", "by", "time"])
    found = groups[groups["finding"]]  # A folder of the first release has only these.
    return found.assign(kind="found", group=found["column"] + " is " + found["group"], by="")


def _failures(findings: pd.DataFrame, level: float) -> list[Section]:
    texts = {
        "found": (
            "Where the intervals fail",
            "These come from a search of categories, thresholds and pairs of conditions, which "
            "reports a false one in at most one run of twenty.",
        ),
        "planned": (
            "Planned shortfalls",
            "The balanced shape lets hard rows miss up to 1.5 times as often as the level allows, "
            "and these groups miss no more than it planned, within chance.",
        ),
        "audited": (
            "Audited groups",
            "These are the groups that audit= named, least covered first.",
        ),
    }
    sections = []
    for kind, (title, text) in texts.items():
        own = findings[findings["kind"] == kind].dropna(subset="cp")
        own = own.sort_values("cp", kind="stable") if kind == "audited" else own
        text += " A line runs from 0 to 100%, and shows the coverage, its 95% limits, "
        text += "and the level."
        if len(own) > _MOST_BARS:
            text += f" It shows {_MOST_BARS} of {len(own):,} groups; findings.csv has all."
        bars = []
        for g in own[:_MOST_BARS].itertuples():
            note, short = f"{g.cp:.0%} coverage in {g.rows:,} rows", g.cp_high < level
            bars.append(Bar(g.group, note, g.cp_low, g.cp, g.cp_high, level, short))
        sections += [Section(title, text, bars=bars)] * bool(bars)
    return sections


def _pictures(folder: Path, rows: pd.DataFrame, run: dict[str, Any]) -> list[Section]:
    axes = {"prediction": rows["prediction"]}
    if "moment" in rows and (time := run.get("time")):
        dates = time["kind"] == "date"
        moments = pd.to_datetime(rows["moment"] * 86_400, unit="s") if dates else rows["moment"]
        axes = {"time": moments.rename(time["name"])} | axes
    # A one-sided interval is drawn as far as the outcomes and the other bounds go.
    values = rows[["y", "lower", "upper"]].to_numpy(float)
    ends = values[np.isfinite(values)].min(), values[np.isfinite(values)].max()
    closed = rows.assign(lower=rows["lower"].clip(*ends), upper=rows["upper"].clip(*ends))
    drawn = {
        f"intervals by {k}": interval_figures.intervals(closed, v, run["target"])
        for k, v in axes.items()
    }
    if (folder / "band.csv").exists():
        band, points = (pd.read_csv(folder / name) for name in ("band.csv", "points.csv"))
        drawn["band"] = run_figures.band(band, points, next(iter(run["columns"])), run["target"])
    most = interval_figures.DRAWN_ROWS
    some = f"A random {most} of the {len(rows):,} rows are drawn." * (len(rows) > most)
    sections = [
        Section("Outcomes and intervals", some, figures=drawn),
        *row_sections(folder, run, len(rows)),
        *share_sections(folder, run),
        *([_widths(folder, rows)] if np.isfinite(values).all() else []),
        _misses(folder, rows, axes, run["level"]),
    ]
    if rows["coverage"].notna().all():
        text = (
            "Rows are put into equal groups by their estimate. Sound estimates lie on the diagonal."
        )
        figures = {"reliability": run_figures.reliability(rows)}
        sections.append(Section("Is the coverage estimate right?", text, figures=figures))
    return sections


def _levels(folder: Path) -> list[Section]:
    if not (path := folder / "levels.csv").exists() or len(table := pd.read_csv(path)) < 2:
        return []
    text = (
        "The one fit is scored on the test rows at each level. Sound intervals lie on the diagonal."
    )
    shown = table.dropna(axis=1, how="all").rename(columns=NAMES | {"level": "Level"})
    figures = {"levels": run_figures.levels(table)}
    return [Section("Does each level hold?", text, shown, figures, file="levels.csv")]


def _widths(folder: Path, rows: pd.DataFrame) -> Section:
    bars = []
    if (folder / "widths.csv").exists():
        columns = read_table(folder / "widths.csv", ["column", "widest", "narrowest"])
        for c in columns[columns["explained"] >= 0.01][:_WIDTH_COLUMNS].itertuples():
            note = f"Mean width {format_cell(c.widest_iw)} where {c.widest}; "
            note += f"{format_cell(c.narrowest_iw)} where {c.narrowest}"
            label = f"{c.column} explains {c.explained:.0%} of the variation in width"
            bars.append(Bar(label, note, 0, c.explained, c.explained))
    text = (
        "For the columns that tell most: how much of the variation in width each explains alone, "
        "and the mean width in its widest and its narrowest group."
    )
    figures = {"widths": interval_figures.widths(rows)}
    return Section("Where intervals are wide", text * bool(bars), figures=figures, bars=bars)


def _misses(folder: Path, rows: pd.DataFrame, axes: dict[str, pd.Series], level: float) -> Section:
    share = Clusters.of(rows).mean
    text = (
        f"Of the outcomes, {share(rows['y'] > rows['upper']):.1%} lie above their interval and "
        f"{share(rows['y'] < rows['lower']):.1%} below it."
    )
    worst = pd.DataFrame()
    if (path := folder / "worst_rows.csv").exists() and len(worst := read_examples(path)):
        text += " The table has the furthest misses; rows are counted from 0."
    figures = {f"misses by {k}": interval_figures.misses(rows, v, level) for k, v in axes.items()}
    return Section("Misses above and below", text, worst, figures)


def _details(
    folder: Path, run: dict[str, Any], metrics: dict[str, Any], groups: pd.DataFrame
) -> list[Section]:
    known = [
        (NAMES.get(k, k), v, MEANINGS.get(k, ""), k) for k, v in metrics.items() if v is not None
    ]
    figures = pd.DataFrame(known, columns=["Figure", "Value", "Meaning", "In metrics.json"])
    text = "Categories, and quarters of each column of numbers; the clearest shortfalls first."
    table = groups.drop(columns=["column", "p_value", "finding", "ece1", "ece1_floor"])
    table = table.dropna(axis=1, how="all")
    table = table.round(3).assign(iw=groups["iw"], group=groups["column"] + ": " + groups["group"])
    table = table.rename(columns=lambda name: NAMES.get(name, name.replace("_", " ").capitalize()))
    sections = [
        Section("Figures", table=figures),
        Section("Coverage by group", text, table, file="groups.csv", most_rows=50),
    ]
    if len(history := pd.read_csv(folder / "history.csv")):
        curves = {}
        for title, lines in run_figures.CURVES.items():
            if set(lines) & set(history):
                name = f"training {title.partition(',')[0].lower()}"
                curves[name] = run_figures.training_curve(history, title)
        text = "The interval network, before any calibration."
        sections.append(Section("Training", text, figures=curves))
    if (folder / "tuning.csv").exists():
        trace = pd.read_csv(folder / "tuning.csv").rename(
            columns=NAMES | {"iw": "Mean width, as trained", "chosen": "marked"}
        )
        text = "Each candidate, on out-of-fold rows. The chosen one is highlighted."
        sections.append(Section("The search for lambdas", text, trace, file="tuning.csv"))
    columns = pd.DataFrame(run["columns"].items(), columns=["Column", "Read as"])
    notes = [f"Trained on {run['train_rows']:,} rows."] * bool(run["train_rows"]) + run["notes"]
    return [*sections, Section("What the run did", table=columns, items=notes, file="run.log")]
