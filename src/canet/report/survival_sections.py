"""A run's page on censored outcomes: predicted survival against Kaplan-Meier."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from canet.report.canvas import BLUE, GREY, ORANGE, drawing
from canet.report.interval_figures import legend_above, panel_along
from canet.report.page import Section
from canet.report.saved import SavedRun

_COLOURS = {"all": BLUE, "high risk": ORANGE, "middle risk": GREY, "low risk": BLUE}


def survival_sections(saved: SavedRun) -> list[Section]:
    curves, target = pd.read_csv(saved.folder / "survival.csv"), saved.facts["target"]
    overall = curves["group"] == "all"
    text = (
        f"The share of rows whose {target} is above each value, for all rows and for thirds of "
        "them by predicted risk. A solid line is the mean prediction. A dashed one is the "
        "Kaplan-Meier curve of the outcomes, shaded to its 95% limits for independent rows."
    )
    figures = {
        "survival": _curves(curves[overall], target),
        "survival by risk": _curves(curves[~overall], target),
    }
    return [Section("Predicted and observed survival", text, figures=figures, file="survival.csv")]


@drawing
def _curves(curves: pd.DataFrame, target: str) -> Figure:
    figure, axis = panel_along(curves["time"].rename(target))
    for name, own in curves.groupby("group", sort=False):
        colour, time = _COLOURS[str(name)], own["time"]
        axis.fill_between(time, own["low"], own["high"], color=colour, alpha=0.15, lw=0)
        predicted, observed = ("predicted", "Kaplan-Meier") if name == "all" else (name, None)
        axis.plot(time, own["predicted"], color=colour, label=predicted)
        axis.plot(time, own["kaplan_meier"], "--", color=colour, lw=1, label=observed)
    axis.yaxis.set_major_formatter(PercentFormatter(1))
    axis.set(ylabel="share above", ylim=(0, 1.02))
    legend_above(axis)
    return figure
