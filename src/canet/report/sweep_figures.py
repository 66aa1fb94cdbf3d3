"""A sweep's figures. ``means`` has a row for each setting."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from canet.report.canvas import BLUE, GREY, ORANGE, Drawing, axis_label, drawing, panel_row, panels
from canet.report.names import NAMES

_MOST_MAPS = 4


def still_figures(
    means: pd.DataFrame, grids: dict[str, pd.DataFrame], of_assessors: bool
) -> dict[str, Drawing]:
    """Still versions of the page's charts, for ``figures=``."""
    figures = {
        f"{name} for {title}": lambda_map(own, name, title)
        for title, own in list(grids.items())[:_MOST_MAPS]
        for name in ("cp", "iw_std", "ece1")
        if own[name].notna().any()
    }
    if len(means) and not of_assessors:
        figures["coverage against width"] = trade_offs(means)
    return figures


@drawing
def trade_offs(means: pd.DataFrame) -> Figure:
    sets = list(means.groupby(["run.data", "run.target"], sort=False))
    figure, axes = panel_row(len(sets), 3, (7, 4.2) if len(sets) == 1 else (3.5, 3))
    for axis, ((data, target), own) in zip(axes, sets, strict=True):
        errors = own["cp_se"].fillna(0), own["iw_std_se"].fillna(0)
        axis.errorbar(own["iw_std"], own["cp"], *errors, fmt="o", ms=4, color=GREY, lw=1)
        best, missed = own[own["run.best"]], own[own["run.missed"]]
        axis.plot(
            missed["iw_std"], missed["cp"], "x", color=BLUE, zorder=3, label="below the level"
        )
        axis.plot(best["iw_std"], best["cp"], "*", ms=14, color=ORANGE, zorder=4, label="best")
        for place, level in enumerate(own["run.level"].unique()):
            axis.axhline(level, color=GREY, ls="--", lw=1, label="level" if place == 0 else None)
        axis.set(
            title=axis_label(f"{target} in {data}"), xlabel="mean width, in sd", ylabel="coverage"
        )
    axes[0].legend(loc="lower right")
    return figure


@drawing
def lambda_map(means: pd.DataFrame, name: str, title: str) -> Figure:
    lambdas = means[["model.lambda1", "model.lambda3"]].apply(pd.to_numeric, errors="coerce")
    grid = lambdas.assign(value=means[name]).groupby(list(lambdas))["value"].mean().unstack()
    figure, axes = panels(1, 1, (max(3, 1 + 0.5 * grid.shape[1]), 1.4 + 0.28 * len(grid)))
    axis = axes[0, 0]
    cells = axis.pcolormesh(grid.to_numpy(), cmap="Blues")
    for (row, column), value in np.ndenumerate(grid.to_numpy()):
        if not np.isnan(value):
            colour = "white" if cells.norm(value) > 0.6 else "black"
            axis.text(
                column + 0.5, row + 0.5, f"{value:.3f}", ha="center", va="center", color=colour
            )
    axis.set_xticks(np.arange(grid.shape[1]) + 0.5, [f"{value:g}" for value in grid.columns])
    axis.set_yticks(np.arange(len(grid)) + 0.5, [f"{value:g}" for value in grid.index])
    axis.set(title=f"{NAMES[name]}\n{axis_label(title)}", xlabel="lambda3", ylabel="lambda1")
    return figure
