"""Pictures of a model's batches, in the order in which they came."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from canet.report.batch_advice import Batches, drift_began
from canet.report.canvas import BLUE, GREY, ORANGE, axis_label, drawing
from canet.report.interval_figures import legend_above, panel_along


def _panel(batches: Batches) -> tuple[Figure, Axes]:
    numbers = pd.Series([batch["number"] for batch in batches], name="batch")
    figure, axis = panel_along(numbers)
    axis.set(xlim=(numbers.min() - 0.6, numbers.max() + 0.6))
    axis.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    for count, number in enumerate(batch["number"] for batch in batches if batch["shifted"]):
        label = "_shifted" if count else "shifted"
        axis.axvspan(number - 0.5, number + 0.5, color=ORANGE, alpha=0.13, lw=0, label=label)
    if began := drift_began(batches):
        axis.axvline(began["number"] - 0.5, color=ORANGE, lw=1.4, label="drift began")
    return figure, axis


def _bars(axis: Axes, batches: Batches, key: str, beside: float = 0, **style: Any) -> None:
    if known := [batch for batch in batches if batch[key]]:
        value, low, high = np.array([batch[key] for batch in known]).T
        across = np.array([batch["number"] for batch in known]) + beside
        size, errors = 4 if len(batches) <= 40 else 2, np.abs([value - low, high - value])
        axis.errorbar(across, value, errors, ls="", ms=size, elinewidth=size / 4, **style)


@drawing
def coverage(batches: Batches) -> Figure:
    figure, axis = _panel(batches)
    ends = np.arange(len(batches) + 1) + batches[0]["number"] - 0.5
    levels = [batch["level"] for batch in batches]
    axis.stairs(levels, ends, baseline=None, color="#39424e", ls="--", lw=1, label="level")
    safe, unsafe = ([each for each in batches if each["safe"] == kind] for kind in (True, False))
    _bars(axis, safe, "expected", -0.15, color=GREY, marker="s", label="expected")
    _bars(axis, unsafe, "expected", -0.15, color=ORANGE, marker="x", label="expected, unsafe")
    _bars(axis, batches, "coverage", 0.15, color=BLUE, marker="o", label="delivered")
    bottom = max(min(axis.get_ylim()[0], min(levels) - 0.1), 0)
    axis.set(ylim=(bottom, 1), ylabel="outcomes inside")
    axis.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend_above(axis)
    return figure


@drawing
def width(batches: Batches, target: str) -> Figure:
    figure, axis = _panel(batches)
    _bars(axis, batches, "width", color=BLUE, marker="o", label="mean width")
    axis.set(ylim=(0, 1.08 * axis.get_ylim()[1]), ylabel=axis_label(f"width for {target}"))
    legend_above(axis)
    return figure
