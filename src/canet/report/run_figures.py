"""A run's figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from canet.metrics.calibration import bin_index
from canet.metrics.clusters import Clusters
from canet.metrics.intervals import hits
from canet.metrics.verdict import Observed
from canet.report.canvas import BLUE, GREY, ORANGE, SIZE, axis_label, drawing, panels

CURVES = {
    "Loss": {"train/loss": "training", "val/loss": "validation"},
    "Coverage, validation": {"val/cp": "observed", "val/ac": "estimated"},
    "Width, validation": {"val/iw": "mean width"},
    "Calibration error, validation": {"val/ece1": "ECE"},
}


@drawing
def training_curve(epochs: pd.DataFrame, title: str) -> Figure:
    figure, axes = panels(1, 1, (3, 2.2))
    axis, lines = axes[0, 0], CURVES[title]
    for (name, label), colour in zip(lines.items(), (BLUE, ORANGE), strict=False):
        if name in epochs:
            axis.plot(epochs["epoch"], epochs[name], color=colour, label=label)
    axis.set(title=title, xlabel="epoch")
    axis.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axis.legend()
    return figure


def draw_reliability(
    top: Axes, bottom: Axes, rows: pd.DataFrame, n_bins: int | None = None
) -> None:
    """With ``n_bins``, in that many of equal width. Otherwise the bins follow the estimates."""
    estimate, hit, clusters = rows["coverage"].to_numpy(), hits(rows), Clusters.of(rows)
    count = n_bins or int(np.clip(len(rows) // 100, 2, 12))
    index = bin_index(estimate, count, equal_mass=not n_bins)
    bins = [index == number for number in np.unique(index)]
    claimed = np.array([clusters.take(own).mean(estimate[own]) for own in bins])
    share, low, high = np.array([Observed.of(hit[own], clusters.take(own))[:3] for own in bins]).T
    ends = np.clip(np.quantile(estimate, [0.005, 0.995]) + np.array([-0.02, 0.02]), 0, 1)
    top.plot(ends, ends, "--", color=GREY, lw=1, label="exactly right")
    errors = np.abs([low - share, high - share])
    top.errorbar(claimed, share, errors, fmt="o", ms=4, color=BLUE, label="observed, 95% limits")
    top.set(ylabel="observed coverage")
    top.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    bottom.stairs(
        *np.histogram(estimate.clip(*ends), np.linspace(ends[0], ends[1], 42)),
        fill=True,
        color=BLUE,
        alpha=0.7,
    )
    bottom.set(xlabel="estimated coverage", ylabel="rows")


@drawing
def reliability(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, 1, (SIZE[0], 1.9), sharex=True, height_ratios=[2.4, 1])
    draw_reliability(axes[0, 0], axes[1, 0], rows)
    return figure


@drawing
def levels(table: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 1, SIZE)
    axis, asked, held = axes[0, 0], table["level"], table["cp"]
    ends = max(asked.min() - 0.02, 0), min(asked.max() + 0.02, 1)
    axis.plot(ends, ends, "--", color=GREY, lw=1, label="exactly as asked")
    errors = np.abs([table["cp_low"] - held, table["cp_high"] - held])
    axis.errorbar(asked, held, errors, fmt="o", ms=4, color=BLUE, label="delivered, 95% limits")
    axis.set(xlabel="level asked for", ylabel="coverage delivered")
    axis.xaxis.set_major_formatter(PercentFormatter(1))
    axis.yaxis.set_major_formatter(PercentFormatter(1))
    axis.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return figure


def draw_band(top: Axes, bottom: Axes, band: pd.DataFrame, points: pd.DataFrame) -> None:
    top.fill_between(
        band["x"], band["lower"], band["upper"], color=BLUE, alpha=0.2, lw=0, label="interval"
    )
    hit = hits(points)
    top.plot(points["x"][hit], points["y"][hit], ".", ms=2, color=GREY, label="inside")
    top.plot(points["x"][~hit], points["y"][~hit], "x", ms=3, color=ORANGE, label="outside")
    for name, label, style in (("exact_coverage", "exact", "k--"), ("coverage", "estimated", "-")):
        if name in band and band[name].notna().any():
            bottom.plot(band["x"], band[name], style, lw=1.3, label=label)
    bottom.set(ylabel="coverage")


@drawing
def band(band: pd.DataFrame, points: pd.DataFrame, feature: str, target: str) -> Figure:
    figure, axes = panels(2, 1, (SIZE[0], 2), sharex=True, height_ratios=[1.6, 1])
    top, bottom = axes[:, 0]
    draw_band(top, bottom, band, points)
    top.set(ylabel=axis_label(target))
    top.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    bottom.set(xlabel=axis_label(feature))
    if bottom.lines:
        bottom.legend(ncols=2)
    return figure
