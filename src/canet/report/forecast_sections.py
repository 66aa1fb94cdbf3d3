"""The sections for ``fans.csv`` and ``steps.csv``."""

from typing import Any

import pandas as pd

from canet.errors import listed
from canet.report import forecast_figures
from canet.report.page import Section
from canet.report.saved import SavedRun, read_table

_FIGURES = {"interval_score": "Interval score", "mae": "Mean absolute error", "iw": "Mean width"}
_MOST_NAMED = 30


def step_sections(saved: SavedRun) -> list[Section]:
    steps = pd.read_csv(saved.folder / "steps.csv")
    return [_steps(steps, saved.facts["level"]), *_comparison(steps, saved.facts)]


def series_sections(saved: SavedRun) -> list[Section]:
    own = read_table(saved.folder / "by_series.csv", ["series"])
    ended = saved.facts.get("forecast", {}).get("ended", [])
    short, lost = own["cp_high"] < saved.facts["level"], own["score_ratio"] > 1
    table = pd.DataFrame(
        {
            "Series": own["series"].mask(own["series"].isin(ended), own["series"] + " (ended)"),
            "Coverage": own["cp"].map("{:.0%}".format),
            "95% limits": own["cp_low"].combine(own["cp_high"], "{:.0%} to {:.0%}".format),
            "Score against seasonal naive": own["score_ratio"].round(2),
            "Interval score": own["interval_score"],
            "Seasonal naive's": own["naive_interval_score"],
            "Mean width": own["iw"],
            "Rows": own["rows"],
            "marked": short,
        }
    )
    text = (
        "The least covered come first, and those that fall short by their own limits are "
        "highlighted. The score against seasonal naive is the ratio of the two interval scores, "
        "so below 1 this model is better."
    )
    by_score = own[lost].sort_values("score_ratio", ascending=False)
    named = {
        "Short of the level": own.loc[short, "series"].tolist(),
        "Worse than seasonal naive": by_score["series"].tolist(),
        "Ended, and left out of the coming periods": ended,
    }
    items = [
        f"{why}, {len(names):,} series: {listed(names, _MOST_NAMED)}"
        for why, names in named.items()
        if names
    ]
    if not (short | lost).any():
        text += " No series falls short, or is worse than seasonal naive."
    return [Section("Each series", text, table, items=items, file="by_series.csv")]


def fan_sections(saved: SavedRun) -> list[Section]:
    folder, run = saved.folder, saved.facts
    fans, figures = read_table(folder / "fans.csv", ["series"]), {}
    for why, rows in fans.groupby("chosen_as", sort=False):
        times = pd.to_datetime(rows["time"]) if run["time"]["kind"] == "date" else rows["time"]
        name = rows["series"].iloc[0]
        title = f"{why.capitalize()}: {name}" if name else run["target"]
        figures[f"forecast {why}"] = forecast_figures.fan(
            rows, times.rename(run["time"]["name"]), title, run["target"]
        )
    text = []
    if run["test_rows"]:
        text.append("Each band is a forecast that knew only the outcomes before it begins.")
    if not run["forecast"]["known_ahead"]:
        text.append("The band after the last outcome is the forecast of the coming periods.")
    else:
        text.append("The coming periods are not drawn, since they need the columns known ahead.")
    if fans["series"].ne("").any() and "comparison" in run["forecast"]:
        text.append(
            "The series are ranked by how their interval score compares with seasonal naive's in "
            "the latest tests. The typical one is in the middle, and the worst is last."
        )
        if fans["chosen_as"].str.contains("least covered").any():
            text.append("The least covered one is drawn too, as it falls short of the level.")
    elif fans["series"].ne("").any():
        text.append("The typical series is the middle one by size.")
    return [Section("Forecasts", " ".join(text), figures=figures)]


def _steps(steps: pd.DataFrame, level: float) -> Section:
    fewest, most = steps["rows"].min(), steps["rows"].max()
    count = f"{fewest:,} to {most:,}" if most > fewest else f"{fewest:,}"
    text = (
        f"A step is the number of periods since the last known outcome. Each has {count} of the "
        "test rows. Rows of one period often miss together, so a single step can stray by chance."
    )
    figures = {
        "coverage by step": forecast_figures.by_step(steps, "cp", "outcomes inside", level),
        "width by step": forecast_figures.by_step(steps, "iw", "mean width", level),
    }
    return Section("Coverage and width by step", text, figures=figures)


def _comparison(steps: pd.DataFrame, run: dict[str, Any]) -> list[Section]:
    if not (found := run["forecast"].get("comparison")):
        return []
    season = run["forecast"]["season"]
    source = f"the value of one season ({season:,} periods) before" if season > 1 else ""
    text = (
        f"Seasonal naive repeats {source or 'the last value'}, from the same origins as this "
        "model. Its intervals come from each series' own earlier changes over a season. Lower "
        "scores and errors are better."
    )
    text += " The interval score is the width plus a penalty for each miss."
    if lacking := run["test_rows"] - found["rows"]:
        text += f" The table leaves out {lacking:,} rows whose history is too short for it."
    table = pd.DataFrame(
        [
            (name, found["model"][key], found["naive"][key])
            for key, name in (_FIGURES | {"cp": "Share of outcomes inside"}).items()
        ],
        columns=["Figure", "This model", "Seasonal naive"],
    )
    figures = {
        f"{name.lower()} by step": forecast_figures.by_step(steps, key, name.lower(), run["level"])
        for key, name in list(_FIGURES.items())[:2]
    }
    return [Section("Beside seasonal naive", text, table, figures)]
