"""The part of a run's page that ``within`` and ``accept`` add."""

from pathlib import Path

import pandas as pd

from canet.metrics.clusters import Clusters
from canet.report import run_figures, tolerance_figures
from canet.report.page import Bar, Section
from canet.report.saved import SavedRun, read_examples, read_table

_MOST_BARS, _BARS_A_COLUMN = 8, 2


def tolerance_sections(saved: SavedRun) -> list[Section]:
    folder, facts = saved.folder, saved.facts["tolerance"]
    rows, within, accept = pd.read_csv(folder / "tolerance.csv"), facts["within"], facts["accept"]
    figures = {"share accepted against share right": tolerance_figures.acceptance(rows, accept)}
    text = "A row is right if its outcome is inside its bounds. The curve accepts the surest rows "
    text += "first, and shows how many of the accepted are right."
    if within is not None:
        figures["reliability at the tolerance"] = run_figures.reliability(rows)
        text += " The second figure groups rows by their estimated chance of being right; sound "
        text += "estimates lie on its diagonal."
    if accept is None:
        text += " Add accept=0.9 to choose a point on the curve and see which rows are referred."
    title = "Accept or refer" if within is None else f"Within {within} of the prediction"
    if facts["by_row"]:
        title = f"Within each row's {within} of the prediction"
    sections = [Section(title, text, figures=figures)]
    if accept is not None and not rows["accepted"].all():
        sections.append(_referred(folder, Clusters.of(rows).mean(~rows["accepted"].to_numpy())))
    return sections


def _referred(folder: Path, overall: float) -> Section:
    groups = read_table(folder / "referrals.csv", ["column", "group"])
    found = groups.get("searched", pd.Series(False, groups.index)).astype(bool)
    # A further group of the same column would mostly be the same rows.
    others = groups[~groups["column"].isin(groups["column"][found])]
    # Beside the causes, one that is referred only a little more is likely to be their echo.
    least = (1 + 2 * overall) / 3 if found.any() else overall
    others = others[others["referred_low"] > least].groupby("column").head(_BARS_A_COLUMN)
    groups = pd.concat([groups[found & (groups["referred"] > overall)], others])
    bars = []
    for g in groups[:_MOST_BARS].itertuples():
        note = f"{g.referred:.0%} of {g.rows:,} rows are referred"
        bars.append(Bar(g.group, note, g.referred_low, g.referred, g.referred_high, overall))
    if bars:
        text = (
            f"These groups are referred more often than the {overall:.0%} of all rows. A line runs "
            "from 0 to 100%, and shows the share referred, its 95% limits, and that of all rows."
        )
    elif overall == 1:
        text = "Every row is referred."
    else:
        text = (
            f"No value of one column is clearly referred more than the {overall:.0%} of all rows."
        )
    text += " The table has the least sure rows; rows are counted from 0."
    examples = read_examples(folder / "referred_rows.csv")
    return Section("Which rows are referred", text, examples, bars=bars)
