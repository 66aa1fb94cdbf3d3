"""A sweep's dashboard, once the sweep has ended."""

import re
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.special import stdtrit

from canet.report import sweep_figures
from canet.report.canvas import Drawing
from canet.report.commands import as_typed, shell
from canet.report.contests import (
    BEST,
    MISSED,
    assesses,
    label,
    over_splits,
    overlap,
    shortened,
    split_keys,
    with_error,
)
from canet.report.live_page import EXPLORER, FILTERS, JOBS
from canet.report.page import Section, write_page
from canet.report.rankings import Ranking, critical_difference
from canet.report.recommendation import Advice, Choice, criterion, recommend
from canet.report.sweep_data import FIGURE_NAMES, job_lines, records, redraw_command

_LAMBDAS = ["model.lambda1", "model.lambda3"]
_MOST_MAPS, _MOST_ROWS = 4, 2_000
_AT_TOLERANCE = ["within_cp", "accepted_share", "accepted_cp"]
_SHOWN = ["cp", "interval_score_std", "iw_std", *_AT_TOLERANCE, "ece1", "brier_skill", "val_cp"]
_SHOWN_OF_ASSESSORS = [
    "brier_skill",
    "val_brier_skill",
    "coverage_mae",
    "ece1",
    "auroc",
    "brier_skill_exact",
]
_FILES = ["summary.csv", "ensembles.csv", "comparison.csv", "comparison.tex"]
_RANKING_FILES = ["ranks.csv", "ranks.tex", "pairwise.csv", "critical_difference.pdf"]
_NAMED = ["run.task", "run.setting"]


@dataclass(frozen=True)
class Sweep:
    folder: Path
    jobs: pd.DataFrame  # a row for each, with its keys, its figures, and facts named ``run.*``
    keys: list[str]
    origins: dict[str, dict[str, Any]]  # of the finished jobs, by folder
    choices: dict[str, Choice]  # by task
    rankings: list[Ranking]
    ensembles: pd.DataFrame
    pairs: pd.DataFrame  # the paired differences in the deciding figure
    comparison: pd.DataFrame  # the same, to be read
    sections: list[Section]  # which come first
    cautions: list[str]

    @property
    def done(self) -> pd.DataFrame:
        return self.jobs[self.jobs["folder"].isin(list(self.origins))]

    @property
    def shown(self) -> list[str]:
        """The figures of its tables, the deciding ones first."""
        names = _SHOWN_OF_ASSESSORS if assesses(self.done) else _SHOWN
        return [name for name in names if name in self.jobs and self.jobs[name].notna().any()]

    @property
    def varied(self) -> list[str]:
        return [key for key in self.keys if self.jobs[key].nunique() > 1]


def write_sweep_page(path: Path, sweep: Sweep) -> tuple[list[str], dict[str, Drawing]]:
    """Returns the advice, and the figures that can be saved as files."""
    task_keys, choices = split_keys(sweep.jobs, sweep.keys)
    sweep = replace(sweep, jobs=_marked(sweep, bool(choices)))
    jobs, done, varied = sweep.jobs, sweep.done, sweep.varied
    advice = _advice(sweep, choices) if choices else []
    sections, figures = [*sweep.sections, FILTERS], {}
    data = {
        "jobs": job_lines(sweep.folder, jobs, varied),
        "keys": varied,
        "names": FIGURE_NAMES,
        "redraw": redraw_command(sweep.folder),
    }
    if len(done):
        facts = ["run.data", "run.target", "run.level", "run.best", "run.missed"]
        means = over_splits(done, [*_NAMED, *task_keys, *choices, *facts])
        grids = _grids(means.dropna(subset="cp"), [*task_keys, *choices])
        sections += _charts(sweep, means, bool(grids))
        data |= _summary_data(sweep, means, grids)
        figures = _files_only(sweep, means.dropna(subset="cp"), grids)
    sections.append(JOBS)
    failures = jobs.loc[jobs["status"] == "failed", "reason"].value_counts()[:5]
    first = jobs.iloc[0]
    fixed = [f"{key}={first[key]}" for key in sweep.keys if key not in varied and first[key]]
    # The summary shows text without its outer quotes, which a comma or an escape needs.
    fixed = [as_typed(re.sub(r"=(?![\[{])(.*[,\\].*)", r"='\1'", word, count=1)) for word in fixed]
    rule = [criterion(done)] * bool(advice)
    write_page(
        path,
        "sweep.html",
        title=f"Sweep {sweep.folder.resolve().name}",
        about=_about(sweep),
        made_by=shell(["-m", *fixed]) + " …" * bool(varied),
        headline=[f"{(jobs['status'] == 'done').sum():,} of {len(jobs):,} jobs finished.", *rule],
        advice=advice,
        warnings=[
            *(f"{count} failed: {reason}" for reason, count in failures.items()),
            *sweep.cautions,
        ],
        sections=sections,
        files=_FILES + _RANKING_FILES * bool(sweep.rankings),
        data=data,
        plotly=files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
    )
    for section in sections:
        figures |= section.figures
    return [*rule, *(line for each in advice for line in each.lines())], figures


def _marked(sweep: Sweep, has_rivals: bool) -> pd.DataFrame:
    jobs = sweep.jobs
    best = {task: each.setting for task, each in sweep.choices.items() if each.is_best}
    numbers = {job: at for at, members in enumerate(sweep.ensembles["members"]) for job in members}
    return jobs.assign(
        **{
            "run.best": (jobs["run.task"].map(best) == jobs["run.setting"]) & has_rivals,
            "run.ensemble_number": jobs["folder"].map(numbers),
        }
    )


def _advice(sweep: Sweep, choices: list[str]) -> list[Advice]:
    pairs = sweep.pairs
    return [
        recommend(sweep.choices[task], own, pairs[pairs["task"] == task], choices, sweep.origins)
        for task, own in sweep.done.groupby("run.task", sort=False)
    ]


def _about(sweep: Sweep) -> str:
    versions = sorted({origin["versions"]["canet"] for origin in sweep.origins.values()})
    days = sorted({origin["date"][:10] for origin in sweep.origins.values() if "date" in origin})
    parts = [
        f"Varies {', '.join(sweep.varied) or 'nothing'}",
        f"CaNet {' and '.join(versions)}" * bool(versions),
    ]
    return "; ".join(filter(None, [*parts, " to ".join(dict.fromkeys(days[:1] + days[-1:]))])) + "."


def _summary_data(
    sweep: Sweep, means: pd.DataFrame, grids: dict[str, pd.DataFrame]
) -> dict[str, Any]:
    """What lets the page work out its tables again, for the jobs that pass its filters."""
    tasks = sweep.done.drop_duplicates("run.task")
    return {
        "rows": {
            "settings": means[_NAMED].to_numpy().tolist(),
            "paired": sweep.pairs[["task", "setting"]].to_numpy().tolist(),
            **{
                f"{kind}-{at}": table.filter(["setting", "other"]).to_numpy().tolist()
                for at, each in enumerate(sweep.rankings)
                for kind, table in (("ranks", each.deciding), ("pairwise", each.deciding_pairs))
            },
        },
        "tasks": {
            job["run.task"]: {
                "reference": sweep.choices[job["run.task"]].setting,
                "overlap": overlap(job),
            }
            for _, job in tasks.iterrows()
        },
        "student": [stdtrit(freedom, 0.975) for freedom in range(1, means["splits"].max())],
        "grids": {title: own[_NAMED].to_numpy().tolist() for title, own in grids.items()},
        "ensembles": records(_ensembles(sweep).filter(list(FIGURE_NAMES))),
    }


def _ensembles(sweep: Sweep) -> pd.DataFrame:
    table, spread = sweep.ensembles, sweep.jobs.set_index("folder")["run.target_sd"]
    in_sd = [spread[members[0]] or float("nan") for members in table["members"]]
    return table.assign(interval_score_std=table["interval_score"].astype(float) / in_sd)


def _names(table: pd.DataFrame) -> list[str]:
    return [
        f"{BEST} " * best + shortened(setting) + f" {MISSED}" * missed
        for setting, best, missed in table[["run.setting", "run.best", "run.missed"]].values
    ]


def _charts(sweep: Sweep, means: pd.DataFrame, has_grids: bool) -> list[Section]:
    done, of_assessors = sweep.done, assesses(sweep.done)
    figures = {FIGURE_NAMES[name]: with_error(means, name) for name in sweep.shown if name in means}
    several = means["run.task"].nunique() > 1
    table = pd.DataFrame({"Setting": _names(means), **figures, "Splits": means["splits"]})
    if several:
        table["Setting"] += "\n" + means["run.task"]
    text = (
        "Means ± standard errors over the splits, on test rows unless a name says otherwise. "
        f"{BEST} is the best setting."
    )
    if not of_assessors:
        text += (
            f" {MISSED} misses the level beyond chance, on all its test rows. Widths and scores "
            "are in standard deviations (sd) of the target, and a lower score is better."
        )
    sections = [
        replace(
            EXPLORER,
            title="Skill against calibration" if of_assessors else "Coverage against width",
            text=f"{EXPLORER.text} A star is a job of the best setting.",
        ),
        Section(
            "Settings",
            text,
            table.assign(marked=means["run.best"]),
            file="summary.csv",
            most_rows=_MOST_ROWS,
            chart="settings",
        ),
        *_across_tables(sweep.rankings),
    ]
    if sweep.pairs["setting"].nunique() > 1:
        sections.append(_paired(sweep, several))
    if any((sweep.folder / job / "levels.csv").is_file() for job in done["folder"]):
        text = "A line is a setting's mean coverage on test rows. It should follow the dashes."
        sections.append(Section("Delivered against asked", text, chart="levels"))
    text = "A line is a job. Click where it crosses an axis."
    sections.append(Section("Settings and results", text, chart="parallel"))
    if has_grids:
        sections.append(Section("lambda1 × lambda3", "Means over jobs.", chart="lambdas"))
    if len(ensembles := _ensembles(sweep)):
        shown = ensembles.filter([*sweep.shown, "seeds"]).dropna(axis=1, how="all")
        shown = shown.rename(columns=FIGURE_NAMES | {"seeds": "Seeds"})
        keys = [key for key in sweep.varied if key != "seed"]
        names = [label(row, keys, short=True) or "default" for _, row in ensembles.iterrows()]
        shown.insert(0, "Ensemble", [f"{number}. {name}" for number, name in enumerate(names, 1)])
        text = "Jobs that differ only in their seed, and the ensemble that averages their bounds."
        sections.append(
            Section("Seeds and ensembles", text, shown, file="ensembles.csv", chart="seeds")
        )
    if done["run.fit_cpu_seconds"].notna().any():
        sections += [
            Section("Training curves", chart="curves"),
            Section("Run times", chart="times"),
        ]
    return sections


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
    figure, side = ("Brier skill", "above") if by_skill else ("interval score, in sd,", "below")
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


def _grids(means: pd.DataFrame, settings: list[str]) -> dict[str, pd.DataFrame]:
    """The settings that differ only in the two lambdas, by a title."""
    if not set(_LAMBDAS) <= set(settings):
        return {}
    others = [key for key in settings if key not in _LAMBDAS]
    means = means[~means[_LAMBDAS].isin(["", "null"]).any(axis=1)]
    return {
        label(own.iloc[0], others) or own["run.data"].iloc[0]: own
        for _, own in means.groupby([*others, "run.data"], sort=False)
        # A search's scattered points make no grid.
        if own[_LAMBDAS].nunique().prod() <= min(2 * len(own), 144)
    }


def _files_only(
    sweep: Sweep, means: pd.DataFrame, grids: dict[str, pd.DataFrame]
) -> dict[str, Drawing]:
    """Still versions of the page's charts, for ``figures=``."""
    figures = {
        f"{name} for {title}": sweep_figures.lambda_map(own, name, title)
        for title, own in list(grids.items())[:_MOST_MAPS]
        for name in ("cp", "iw_std", "ece1")
        if own[name].notna().any()
    }
    if len(means) and not assesses(sweep.done):
        figures["coverage against width"] = sweep_figures.trade_offs(means)
    return figures
