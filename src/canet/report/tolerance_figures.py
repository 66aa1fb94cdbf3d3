"""The trade between how many rows are accepted and how many of them are right."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from canet.metrics.clusters import Clusters
from canet.metrics.intervals import hits
from canet.metrics.verdict import Observed
from canet.report.canvas import BLUE, GREY, ORANGE, SIZE, drawing, panels

_POINTS, _LEAST_ROWS = 50, 10


def acceptance_curve(rows: pd.DataFrame) -> pd.DataFrame:
    """As the surest rows are accepted first. Rows with one estimate are accepted together."""
    estimate, hit, clusters = rows["coverage"].to_numpy(), hits(rows), Clusters.of(rows)
    places = np.linspace(min(_LEAST_ROWS, len(rows)), len(rows), _POINTS).astype(int) - 1
    points = []
    for threshold in np.unique(np.sort(estimate)[::-1][places])[::-1]:
        own = estimate >= threshold
        points.append((clusters.mean(own), *Observed.of(hit[own], clusters.take(own))[:3]))
    return pd.DataFrame(points, columns=["accepted", "right", "low", "high"])


@drawing
def acceptance(rows: pd.DataFrame, accept: float | None) -> Figure:
    figure, axes = panels(1, 1, (SIZE[0], 3.8))
    axis, curve = axes[0, 0], acceptance_curve(rows)
    x, right = curve["accepted"], curve["right"]
    if len(curve) > 1:
        axis.plot(x, right, color=BLUE, label="surest rows first")
        limits = curve["low"], curve["high"]
        axis.fill_between(x, *limits, color=BLUE, alpha=0.18, lw=0, label="95% limits")
    else:
        errors = np.abs([curve["low"] - right, curve["high"] - right])
        axis.errorbar(x, right, errors, fmt="o", ms=4, color=BLUE, label="all rows, 95% limits")
    if accept is not None:
        axis.axhline(accept, ls="--", color=GREY, lw=1, label=f"asked for: {100 * accept:g}%")
        if (own := rows["accepted"].to_numpy(bool)).any():
            clusters = Clusters.of(rows)
            across, up = (
                Observed.of(own, clusters),
                Observed.of(hits(rows)[own], clusters.take(own)),
            )
            bars = [np.abs([[o.low - o.share], [o.high - o.share]]) for o in (up, across)]
            label = "chosen, 95% limits"
            axis.errorbar(across.share, up.share, *bars, "o", ms=6, color=ORANGE, label=label)
    by_weight = ", by weight" if "weight" in rows else ""
    axis.set(xlabel=f"share of rows accepted{by_weight}", ylabel="share right among the accepted")
    axis.set(xlim=(0, 1.02), ylim=(max(axis.get_ylim()[0], -0.01), min(axis.get_ylim()[1], 1.01)))
    for side in (axis.xaxis, axis.yaxis):
        side.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    axis.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return figure
