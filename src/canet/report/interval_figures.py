"""Pictures of the intervals of any table."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from canet.data.sampling import sample_rows
from canet.metrics.clusters import Clusters
from canet.metrics.intervals import hits
from canet.report.canvas import BLUE, GREY, ORANGE, SIZE, axis_label, drawing, panels

DRAWN_ROWS = 400


def panel_along(across: pd.Series) -> tuple[Figure, Axes]:
    figure, axes = panels(1, 1, SIZE)
    axis = axes[0, 0]
    axis.set(xlabel=axis_label(str(across.name)))
    if pd.api.types.is_datetime64_any_dtype(across):
        axis.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        axis.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
        # Matplotlib's own caption names the last tick's month, which may hold no row.
        axis.set(xlabel=f"{axis_label(str(across.name))}, {_span(across.min(), across.max())}")
    else:
        axis.xaxis.set_major_locator(MaxNLocator(4, integer=bool((across % 1 == 0).all())))
    return figure, axis


def _span(first: pd.Timestamp, last: pd.Timestamp) -> str:
    end = f"{last.day} {last:%b %Y}"
    if first.year != last.year:
        return f"{first:%b %Y} to {last:%b %Y}"
    if first.month != last.month:
        return f"{first.day} {first:%b} to {end}"
    return end if first.day == last.day else f"{first.day} to {end}"


def legend_above(axis: Axes) -> None:
    axis.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, columnspacing=1, handlelength=1.2
    )


@drawing
def intervals(rows: pd.DataFrame, across: pd.Series, target: str) -> Figure:
    figure, axis = panel_along(across)
    some = sample_rows(len(rows), DRAWN_ROWS)
    rows, x = rows.iloc[some], across.to_numpy()[some]
    # One line with gaps is a tenth of the size of one line for each row.
    ends = np.column_stack([rows["lower"], rows["upper"], np.full(len(rows), np.nan)])
    axis.plot(x.repeat(3), ends.ravel(), color=BLUE, alpha=0.35, lw=1.2, label="interval")
    hit, y = hits(rows), rows["y"].to_numpy()
    seen = ~rows["censored"].to_numpy(bool) if "censored" in rows else np.ones(len(y), bool)
    axis.plot(x[hit & seen], y[hit & seen], ".", ms=2.5, color="#39424e", label="inside")
    axis.plot(x[~hit & seen], y[~hit & seen], "x", ms=4, color=ORANGE, label="outside")
    if not seen.all():
        axis.plot(x[~seen], y[~seen], "^", ms=3, mew=0.5, mfc="none", color=GREY, label="greater")
    axis.set(ylabel=axis_label(target))
    legend_above(axis)
    return figure


@drawing
def misses(rows: pd.DataFrame, across: pd.Series, level: float) -> Figure:
    """Above and below, in equally large groups of rows."""
    figure, axis = panel_along(across)
    count, clusters = int(np.clip(len(rows) // 50, 2, 10)), Clusters.of(rows)
    groups = np.ceil(count * across.rank(method="max").to_numpy() / len(rows))
    bins = [groups == number for number in np.unique(groups)]
    middles = [across[own].median() for own in bins]
    sides = {"above": rows["y"] > rows["upper"], "below": rows["y"] < rows["lower"]}
    for (side, missed), style, colour in zip(sides.items(), "^v", (ORANGE, BLUE), strict=True):
        shares = [clusters.take(own).mean(missed.to_numpy()[own]) for own in bins]
        axis.plot(middles, shares, f"{style}-", color=colour, ms=4, label=side, clip_on=False)
    axis.axhline(1 - level, color=GREY, ls="--", lw=1, label="allowed in all")
    axis.yaxis.set_major_formatter(PercentFormatter(1))
    axis.set(ylabel="outcomes outside", ylim=(0, None))
    legend_above(axis)
    return figure


@drawing
def widths(rows: pd.DataFrame) -> Figure:
    width = (rows["upper"] - rows["lower"]).rename("width")
    figure, axis = panel_along(width)
    axis.stairs(
        *np.histogram(width, 40, (min(width.min(), 0), max(width.max(), 1e-12) * 1.02)),
        fill=True,
        color=BLUE,
        alpha=0.7,
    )
    axis.axvline(Clusters.of(rows).mean(width), color=ORANGE, ls="--", lw=1, label="mean")
    axis.set(ylabel="rows")
    legend_above(axis)
    return figure
