"""The sections of a finished sweep's dashboard. ``means`` has a row for each setting."""

from dataclasses import replace

import pandas as pd

from canet.report.contests import (
    BEST,
    MISSED,
    assesses,
    criterion_title,
    label,
    shown_name,
    with_error,
)
from canet.report.live_page import CALIBRATION, EXPLORER
from canet.report.page import Section
from canet.report.rankings import Ranking, critical_difference
from canet.report.sweep_data import FIGURE_NAMES
from canet.report.sweep_results import Sweep

_MOST_ROWS = 2_000


def result_sections(sweep: Sweep, means: pd.DataFrame, has_grids: bool) -> list[Section]:
    done, several_tasks = sweep.done, means["run.task"].nunique() > 1
    explorer = replace(
        EXPLORER,
        title="Skill against calibration" if assesses(done) else "Coverage against width",
        text=f"{EXPLORER.text} A star is a job of the best setting.",
    )
    sections = [CALIBRATION, explorer, _settings(sweep, means, several_tasks)]
    sections += _across_tables(sweep.rankings)
    if sweep.pairs["setting"].nunique() > 1:
        sections.append(_paired(sweep, several_tasks))
    if any((sweep.folder / job / "levels.csv").is_file() for job in done["folder"]):
        text = "A line is a setting's mean coverage on test rows. It should follow the dashes."
        sections.append(Section("Delivered against asked", text, chart="levels"))
    text = "A line is a job. Click where it crosses an axis."
    sections.append(Section("Settings and results", text, chart="parallel"))
    if has_grids:
        sections.append(Section("lambda1 × lambda3", "Means over jobs.", chart="lambdas"))
    if len(sweep.ensembles):
        sections.append(_seeds(sweep))
    if done["run.fit_cpu_seconds"].notna().any():
        sections += [
            Section("Training curves", chart="curves"),
            Section("Run times", chart="times"),
        ]
    return sections


def _settings(sweep: Sweep, means: pd.DataFrame, several_tasks: bool) -> Section:
    names = list(map(shown_name, means["run.setting"], means["run.missed"], means["run.best"]))
    figures = {FIGURE_NAMES[name]: with_error(means, name) for name in sweep.shown if name in means}
    table = pd.DataFrame({"Setting": names, **figures, "Splits": means["splits"]})
    if several_tasks:
        table["Setting"] += "\n" + means["run.task"]
    text = (
        "Means ± standard errors over the splits, on test rows unless a name says otherwise. "
        f"{BEST} is the best setting."
    )
    if not assesses(sweep.done):
        text += (
            f" {MISSED} misses the level beyond chance, on all its test rows. Widths and "
            "interval scores are in standard deviations (sd) of the target, and a lower score is "
            "better."
        )
    table = table.assign(marked=means["run.best"])
    return Section(
        "Settings", text, table, file="summary.csv", most_rows=_MOST_ROWS, chart="settings"
    )


def _seeds(sweep: Sweep) -> Section:
    ensembles = sweep.ensemble_figures
    shown = ensembles.filter([*sweep.shown, "seeds"]).dropna(axis=1, how="all")
    shown = shown.rename(columns=FIGURE_NAMES | {"seeds": "Seeds"})
    keys = [key for key in sweep.varied if key != "seed"]
    names = [label(row, keys, short=True) or "default" for _, row in ensembles.iterrows()]
    shown.insert(0, "Ensemble", [f"{number}. {name}" for number, name in enumerate(names, 1)])
    text = "Jobs that differ only in their seed, and the ensemble that averages their bounds."
    return Section("Seeds and ensembles", text, shown, file="ensembles.csv", chart="seeds")


def _across_tables(rankings: list[Ranking]) -> list[Section]:
    sections = []
    for at, each in enumerate(rankings):
        figures = {f"critical difference {each.condition}": critical_difference([each])}
        text = " ".join(each.findings())
        sections.append(
            Section(
                each.title, text, each.readable(), figures, file="ranks.csv", chart=f"ranks-{at}"
            )
        )
        if len(pairs := each.readable_pairs()):
            title, text = f"Pairwise tests {each.condition}", "By Wilcoxon's signed-rank test."
            sections.append(
                Section(title, text, pairs, file="pairwise.csv", chart=f"pairwise-{at}")
            )
    return sections


def _paired(sweep: Sweep, several_tasks: bool) -> Section:
    by_skill = assesses(sweep.done)
    figure, side = criterion_title(sweep.done, with_unit=True), "above" if by_skill else "below"
    text = (
        f"Each setting's {figure} minus that of the reference, which validation rows chose. These "
        f"are test rows, split by split, and {side} 0 is better. The 95% limits need two splits, "
        "and allow for their overlap."
    )
    table = sweep.comparison[["Setting", "Difference [95% limits]", "Splits"]]
    if several_tasks:
        table = table.assign(Setting=table["Setting"] + "\n" + sweep.comparison["Problem"])
    return Section(
        "Paired comparison",
        text,
        table,
        file="comparison.csv",
        most_rows=_MOST_ROWS,
        chart="paired",
    )
