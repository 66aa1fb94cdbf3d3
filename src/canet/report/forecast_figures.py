"""Pictures of a forecaster's intervals."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from canet.report.canvas import BLUE, GREY, ORANGE, axis_label, drawing
from canet.report.interval_figures import legend_above, panel_along

_INK = "#39424e"


def _wrapped(title: str) -> str:
    """In lines that fit even in wide letters. Names often differ at the end, so that is kept."""
    width = 30 if title.isascii() else 24
    lines = textwrap.wrap(title, width)
    return "\n".join(lines if len(lines) <= 4 else [*lines[:3], f"…{title[1 - width :]}"])


@drawing
def fan(rows: pd.DataFrame, times: pd.Series, title: str, target: str) -> Figure:
    """One series: its outcomes, and a band for the forecast from each origin."""
    figure, axis = panel_along(times)
    x, forecast = times.to_numpy(), rows["step"].notna().to_numpy()
    origins = (np.arange(len(rows)) - rows["step"]).to_numpy()
    for number, origin in enumerate(np.unique(origins[forecast])):
        at, hidden = origins == origin, "_" if number else ""
        own, label = rows[at], f"{hidden}forecast"
        if at.sum() > 1:
            axis.fill_between(x[at], own["lower"], own["upper"], color=BLUE, alpha=0.22, lw=0)
            axis.plot(x[at], own["prediction"], color=BLUE, lw=1.2, label=label)
        else:
            axis.vlines(x[at], own["lower"], own["upper"], color=BLUE, alpha=0.3, lw=3)
            axis.plot(x[at], own["prediction"], ".", color=BLUE, ms=3, label=label)
    axis.plot(x, rows["y"], ".-", color=_INK, lw=0.8, ms=1.5, label="outcome")
    missed = ((rows["y"] < rows["lower"]) | (rows["y"] > rows["upper"])).to_numpy()
    if missed.any():
        axis.plot(x[missed], rows["y"][missed], "x", ms=4, color=ORANGE, label="outside")
    axis.set(ylabel=axis_label(target))
    figure.suptitle(_wrapped(title), fontsize=10.5)
    legend_above(axis)
    return figure


@drawing
def by_step(steps: pd.DataFrame, figure_name: str, label: str, level: float) -> Figure:
    figure, axis = panel_along(steps["step"].rename("periods ahead"))
    style = "o-" if len(steps) <= 30 else "-"
    for prefix, name, colour in (("", "this model", BLUE), ("naive_", "seasonal naive", GREY)):
        if (column := prefix + figure_name) in steps:
            values = steps[column]
            axis.plot(steps["step"], values, style, color=colour, ms=3, label=name, clip_on=False)
    if figure_name == "cp":
        axis.axhline(level, color=ORANGE, ls="--", lw=1, label="level")
        axis.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axis.set(ylim=(max(min(axis.get_ylim()[0], level - 0.2), 0), 1))
    else:
        axis.set(ylim=(0, 1.05 * axis.get_ylim()[1]))
    axis.set(ylabel=label)
    legend_above(axis)
    return figure
