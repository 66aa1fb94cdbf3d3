"""Ranks across tables, in words and as a critical-difference diagram."""

import math
import textwrap
from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from canet.report.canvas import BLUE, GREY, drawing
from canet.report.contests import MISSED, shortened, shown_name

ALPHA = 0.05
MOST_SETTINGS = 30  # for pairwise tests and the diagram
_FIGURES = {"interval_score_std": "interval score", "iw_std": "width", "brier_skill": "Brier skill"}


def tables_needed(settings: int) -> int:
    """For any pair to differ: winning all of n tables has p = 2 / 2^n, which Holm multiplies."""
    return math.ceil(math.log2(2 * math.comb(settings, 2) / ALPHA))


@dataclass(frozen=True)
class Ranking:
    condition: str  # such as "at level 0.9"
    ranks: pd.DataFrame  # as ranks.csv; the deciding figure comes first, in the order of its ranks
    pairs: pd.DataFrame  # as pairwise.csv
    settings_left_out: list[str]
    tables_left_out: list[str]

    @property
    def deciding(self) -> pd.DataFrame:
        return self.ranks[self.ranks["metric"] == self.ranks["metric"].iloc[0]]

    @property
    def deciding_pairs(self) -> pd.DataFrame:
        return self.pairs[self.pairs["metric"] == self.ranks["metric"].iloc[0]]

    @property
    def title(self) -> str:
        return f"Across {self.ranks['tables'].iloc[0]} tables {self.condition}"

    def names(self) -> list[str]:
        rows = self.deciding.itertuples()
        return [shown_name(row.setting, bool(row.missed)) for row in rows]

    def findings(self) -> list[str]:
        first, count = self.ranks.iloc[0], len(self.deciding)
        lines = [f"Ranks are by the {_FIGURES[first['metric']]} on test rows, and 1 is first."]
        if count > 2:
            p_value, statistic = first["friedman_p"], first["friedman_statistic"]
            rough = ", which is rough for so few tables" if first["tables"] < 10 else ""
            lines.append(
                f"Friedman's test finds {'a' if p_value <= ALPHA else 'no'} difference among the "
                f"{count} settings (chi-square {statistic:.2f}, p = {p_value:.2g}{rough})."
            )
        if count > MOST_SETTINGS:
            lines.append(f"Pairs are not tested among more than {MOST_SETTINGS} settings.")
        elif first["tables"] < (needed := tables_needed(count)):
            lines.append(
                f"{first['tables']} tables are too few for any pairwise test to reject, whatever "
                f"the results: {count} settings need at least {needed}."
            )
        else:
            differ = self.deciding_pairs["p_holm"] <= ALPHA
            lines.append(
                f"{differ.sum()} of {len(differ)} pairs differ at {ALPHA:.0%}, by Wilcoxon's "
                "signed-rank test with Holm's correction."
            )
        if self.ranks["missed"].any():
            lines.append(
                f"{MISSED} missed the level beyond chance on a table, where its width ranks after "
                "all that held it."
            )
        if self.ranks["failed"].any():
            lines.append("A setting ranks last on a table where a job of it failed.")
        if names := self.settings_left_out:
            lines.append(f"Left out, as they did not run on every table: {'; '.join(names)}.")
        if names := self.tables_left_out:
            lines.append(f"Left out, as they have no results to compare: {'; '.join(names)}.")
        return lines

    def readable(self) -> pd.DataFrame:
        own = self.deciding.set_index("setting")
        table = pd.DataFrame({"Setting": self.names()}, own.index)
        for metric, ranks in self.ranks.set_index("setting").groupby("metric", sort=False):
            table[f"Mean rank, {_FIGURES[metric]}"] = ranks["mean_rank"].map("{:.2f}".format)
        if "iw_std" in self.ranks["metric"].to_numpy():
            table["Tables below the level"] = own["missed"].astype(str)
        if own["failed"].any():
            table["Tables failed"] = own["failed"].astype(str)
        if len(pairs := self.deciding_pairs):
            against = pairs[pairs["setting"] == own.index[0]].set_index("other")["p_holm"]
            table["Holm's p, against the first"] = against.map("{:.3g}".format)
        return table.fillna("").reset_index(drop=True)

    def readable_pairs(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "Pair": f"{shortened(pair.setting)} against {shortened(pair.other)}",
                "Holm's p": pair.p_holm,
                "p": pair.p_value,
                "Tables won": pair.wins,
                "Tables lost": pair.losses,
            }
            for pair in self.deciding_pairs.itertuples()
        )

    def as_text(self) -> str:
        table = self.readable()[:MOST_SETTINGS].to_string(index=False)
        files = "See ranks.csv, ranks.tex, pairwise.csv and critical_difference.pdf."
        return "\n".join([f"{self.title}:", table, *self.findings(), files])

    def ties(self) -> list[tuple[int, int]]:
        """The first and last place of each longest run of settings of which no two differ."""
        place = {setting: at for at, setting in enumerate(self.deciding["setting"])}
        pairs = self.deciding_pairs
        differ = [
            (place[p.setting], place[p.other]) for p in pairs.itertuples() if p.p_holm <= ALPHA
        ]
        runs: list[tuple[int, int]] = []
        for first in range(len(place)) if len(pairs) else ():
            last = min([b for a, b in differ if a >= first], default=len(place)) - 1
            if last > first and (not runs or last > runs[-1][1]):
                runs.append((first, last))
        return runs


@drawing
def critical_difference(rankings: list[Ranking]) -> Figure:
    """A line for each setting, so that long names have room."""
    names = [[textwrap.fill(n, 34) for n in each.names()[:MOST_SETTINGS]] for each in rankings]
    heights = [
        1.25
        + 0.1 * len(each.ties())
        + len(own) * (0.11 + 0.15 * max(n.count("\n") + 1 for n in own))
        for each, own in zip(rankings, names, strict=True)
    ]
    figure = Figure((5.2, sum(heights)), layout="constrained")
    axes = figure.subplots(len(rankings), squeeze=False, height_ratios=heights)[:, 0]
    for axis, ranking, own in zip(axes, rankings, names, strict=True):
        _draw(axis, ranking, own)
    return figure


def _draw(axis: Axes, ranking: Ranking, names: list[str]) -> None:
    first, count, ties = ranking.ranks.iloc[0], len(ranking.deciding), ranking.ties()
    ranks, start, top = (
        ranking.deciding["mean_rank"].tolist(),
        1 - count / 25,
        0.4 * len(ties) + 0.8,
    )
    for line, rank in enumerate(ranks[: len(names)]):
        axis.plot([rank, rank, start], [-top, line, line], color=GREY, lw=1)
        axis.annotate(f"{rank:.2f}", (rank, line), (3, -3), textcoords="offset points", size=8.5)
    for line, (low, high) in enumerate(ties, 1):
        bar = [ranks[low], ranks[high]], [0.4 * line - top] * 2
        axis.plot(*bar, color=BLUE, lw=3.5, solid_capstyle="round", marker="o", ms=2.5)
    axis.set_yticks(range(len(names)), names)
    axis.set(xlim=(start, count + count / 9), ylim=(len(names) - 0.5, -top))
    axis.set_xticks([t for t in MaxNLocator(integer=True).tick_values(1, count) if 1 <= t <= count])
    axis.xaxis.tick_top()
    axis.tick_params(left=False)
    axis.spines[["left", "bottom"]].set_visible(False)
    axis.spines["top"].set(visible=True, bounds=(1, count))
    title = f"Mean rank by {_FIGURES[first['metric']]}\n{textwrap.fill(ranking.title, 34)}"
    axis.set_title(title, size=9.5)
    notes = [f"A bar joins settings that do not differ at {ALPHA:.0%}."]
    if count > MOST_SETTINGS:
        notes = [f"The first {MOST_SETTINGS} of {count}. Pairs are not tested."]
    elif first["tables"] < tables_needed(count):
        notes.append("The tables are too few for any to differ.")
    if ranking.ranks["missed"].any():
        notes.append(f"{MISSED} Below the level on a table.")
    axis.set_xlabel("\n".join(notes), size=8, loc="right")
