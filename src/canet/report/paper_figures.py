"""The figures of the paper's experiments."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from canet.report.canvas import BLUE, GREY, drawing, panels
from canet.report.run_figures import draw_band, draw_reliability


@drawing
def ladders(means: pd.DataFrame) -> Figure:
    sets = list(means.groupby("data", sort=False))
    per_row = min(len(sets), 5)
    figure, axes = panels(2 * -(-len(sets) // per_row), per_row, (min(10.5 / per_row, 3.5), 2))
    for place, (data, own) in enumerate(sets):
        row, column = divmod(place, per_row)
        pair = axes[2 * row : 2 * row + 2, column]
        for axis, name, label in zip(pair, ("cp", "width"), ("CP", "IW"), strict=True):
            error = own[f"{name}_se"].fillna(0)
            axis.errorbar(
                own["lambda1"], own[name], error, fmt="o-", ms=3, color=BLUE, label="here"
            )
            axis.plot(
                own["lambda1"], own[f"published_{name}"], "x--", color=GREY, label="published"
            )
            axis.set(ylabel=label if column == 0 else "")
        pair[0].set(title=data)
        pair[1].set(xlabel="lambda1")
    axes[0, 0].legend()
    for axis in axes.flat:
        axis.set_visible(axis.has_data())
    return figure


@drawing
def bands(runs: dict[tuple[str, str], Path]) -> Figure:
    """``runs`` holds a run's folder for each model and data set."""
    models, sets = (sorted({key[part] for key in runs}) for part in (0, 1))
    figure, axes = panels(2 * len(models), len(sets), (3.5, 1.9), sharex=True)
    for (model, data), folder in runs.items():
        row = 2 * models.index(model)
        top, bottom = axes[row : row + 2, sets.index(data)]
        draw_band(top, bottom, pd.read_csv(folder / "band.csv"), pd.read_csv(folder / "points.csv"))
        top.set(title=f"{model} on {data}", ylabel="y")
        bottom.set(ylim=(0.7, 1.01))
        bottom.legend(ncols=2, loc="lower center")
    for axis in axes[-1]:
        axis.set(xlabel="x")
    return figure


@drawing
def reliabilities(rows: dict[str, pd.DataFrame], n_bins: int) -> Figure:
    figure, axes = panels(
        2, len(rows), (4.8, 2.4), sharex=True, sharey="row", height_ratios=[2.2, 1]
    )
    for (top, bottom), (title, own) in zip(axes.T, rows.items(), strict=True):
        draw_reliability(top, bottom, own, n_bins)
        top.set(title=title)
    return figure
