"""The sections that any run's page may have."""

import numpy as np
import pandas as pd

from canet.report import interval_figures, run_figures
from canet.report.names import MEANINGS, NAMES, format_cell
from canet.report.page import Bar, Section
from canet.report.saved import SavedRun, read_examples, read_table

_MOST_BARS, _WIDTH_COLUMNS = 40, 6


def kinds(saved: SavedRun) -> list[Section]:
    own = read_table(saved.folder / "kinds.csv", ["kind"])
    table = pd.DataFrame(
        {
            "A row of": own["kind"],
            "Coverage": own["cp"].map("{:.1%}".format),
            "Mean width": own["iw"],
            "Held-out rows": own["rows"],
        }
    )
    text = (
        "Each new row gets the interval of its own kind. These figures are of training rows that "
        "were held out as that kind would be: at random, with their whole unit, or with all later "
        "rows. The same rows set the intervals' sizes, so they are near the level by design."
    )
    return [Section("Each kind of row", text, table.dropna(axis=1, how="all"), file="kinds.csv")]


def failures(saved: SavedRun) -> list[Section]:
    findings, level = saved.findings, saved.facts["level"]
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
        if bars:
            sections.append(Section(title, text, bars=bars))
    return sections


def _axes(saved: SavedRun, rows: pd.DataFrame) -> dict[str, pd.Series]:
    """What the rows are drawn against."""
    axes = {"prediction": rows["prediction"]}
    if "moment" in rows and (time := saved.facts["time"]):
        dates = time["kind"] == "date"
        moments = pd.to_datetime(rows["moment"] * 86_400, unit="s") if dates else rows["moment"]
        axes = {"time": moments.rename(time["name"])} | axes
    return axes


def intervals(saved: SavedRun) -> list[Section]:
    rows, run = saved.evaluation.given, saved.facts
    # A one-sided interval is drawn as far as the outcomes and the other bounds go.
    values = rows[["y", "lower", "upper"]].to_numpy(float)
    ends = values[np.isfinite(values)].min(), values[np.isfinite(values)].max()
    closed = rows.assign(lower=rows["lower"].clip(*ends), upper=rows["upper"].clip(*ends))
    drawn = {
        f"intervals by {k}": interval_figures.intervals(closed, v, run["target"])
        for k, v in _axes(saved, rows).items()
    }
    if saved.has("band.csv"):
        band, points = (pd.read_csv(saved.folder / name) for name in ("band.csv", "points.csv"))
        drawn["band"] = run_figures.band(band, points, next(iter(run["columns"])), run["target"])
    most = interval_figures.DRAWN_ROWS
    some = f"A random {most} of the {len(rows):,} rows are drawn." if len(rows) > most else ""
    if "censored" in rows:
        some += (
            " An interval that reaches the top may have no upper bound. The prediction is the "
            "mean of the outcome as far as it was followed."
        )
    return [Section("Outcomes and intervals", some.strip(), figures=drawn)]


def reliability(saved: SavedRun) -> list[Section]:
    if saved.evaluation.rows["coverage"].isna().any():
        return []
    text = "Rows are put into equal groups by their estimate. Sound estimates lie on the diagonal."
    figures = {"reliability": run_figures.reliability(saved.evaluation.rows)}
    return [Section("Is the coverage estimate right?", text, figures=figures)]


def levels(saved: SavedRun) -> list[Section]:
    if len(table := pd.read_csv(saved.folder / "levels.csv")) < 2:
        return []
    text = (
        "The one fit is scored on the test rows at each level. Sound intervals lie on the diagonal."
    )
    shown = table.dropna(axis=1, how="all").rename(columns=NAMES | {"level": "Level"})
    figures = {"levels": run_figures.levels(table)}
    return [Section("Does each level hold?", text, shown, figures, file="levels.csv")]


def widths(saved: SavedRun) -> list[Section]:
    rows = saved.evaluation.given
    if not np.isfinite(rows[["y", "lower", "upper"]].to_numpy(float)).all():
        return []
    bars, measure = [], saved.facts["widths_measure"]
    if saved.has("widths.csv"):
        columns = read_table(saved.folder / "widths.csv", ["column", "widest", "narrowest"])
        for c in columns[columns["explained"] >= 0.01][:_WIDTH_COLUMNS].itertuples():
            note = f"Mean width {format_cell(c.widest_iw)} where {c.widest}; "
            note += f"{format_cell(c.narrowest_iw)} where {c.narrowest}"
            label = f"{c.column} explains {c.explained:.0%} of the variation in {measure}"
            bars.append(Bar(label, note, 0, c.explained, c.explained))
    text = (
        f"For the columns that tell most: how much of the variance in {measure} each explains "
        "alone, and the mean width in its widest and its narrowest group."
    )
    figures = {"widths": interval_figures.widths(rows)}
    return [Section("Where intervals are wide", text if bars else "", figures=figures, bars=bars)]


def misses(saved: SavedRun) -> list[Section]:
    rows, level = saved.evaluation.rows, saved.facts["level"]
    share = saved.evaluation.clusters.mean
    text = (
        f"Of the outcomes, {share(rows['y'] > rows['upper']):.1%} lie above their interval and "
        f"{share(rows['y'] < rows['lower']):.1%} below it."
    )
    worst = pd.DataFrame()
    if (path := saved.folder / "worst_rows.csv").exists() and len(worst := read_examples(path)):
        text += " The table has the furthest misses; rows are counted from 0."
        if "censored" in rows:
            text += " An outcome above its interval may be greater still."
    figures = {
        f"misses by {k}": interval_figures.misses(rows, v, level)
        for k, v in _axes(saved, rows).items()
    }
    return [Section("Misses above and below", text, worst, figures)]


def metrics(saved: SavedRun) -> list[Section]:
    known = [
        (NAMES.get(key, key), value, MEANINGS.get(key, ""), key)
        for key, value in saved.metrics.items()
        if value is not None
    ]
    table = pd.DataFrame(known, columns=["Figure", "Value", "Meaning", "In metrics.json"])
    return [Section("Figures", table=table)]


def groups(saved: SavedRun) -> list[Section]:
    own = saved.groups
    text = "Categories, and quarters of each column of numbers; the clearest shortfalls first."
    table = own.drop(columns=["column", "p_value", "finding", "ece1", "ece1_floor"])
    table = table.round(3).assign(group=own["column"] + ": " + own["group"])
    table = table.assign(iw=own["iw"].replace(np.inf, np.nan)).dropna(axis=1, how="all")
    table = table.rename(columns=lambda name: NAMES.get(name, name.replace("_", " ").capitalize()))
    return [Section("Coverage by group", text, table, file="groups.csv", most_rows=50)]


def training(saved: SavedRun) -> list[Section]:
    if not len(epochs := pd.read_csv(saved.folder / "history.csv")):
        return []
    curves = {
        f"training {title.partition(',')[0].lower()}": run_figures.training_curve(epochs, title)
        for title, lines in run_figures.CURVES.items()
        if set(lines) & set(epochs)
    }
    return [Section("Training", "The interval network, before any calibration.", figures=curves)]


def tuning(saved: SavedRun) -> list[Section]:
    names = NAMES | {"iw": "Mean width, as trained", "chosen": "marked"}
    trace = pd.read_csv(saved.folder / "tuning.csv").rename(columns=names)
    text = "Each candidate, on out-of-fold rows. The chosen one is highlighted."
    return [Section("The search for lambdas", text, trace, file="tuning.csv")]


def notes(saved: SavedRun) -> list[Section]:
    run = saved.facts
    columns = pd.DataFrame(run["columns"].items(), columns=["Column", "Read as"])
    trained = [f"Trained on {run['train_rows']:,} rows."] if run["train_rows"] else []
    return [
        Section("What the run did", table=columns, items=trained + run["notes"], file="run.log")
    ]
