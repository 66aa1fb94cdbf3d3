"""A sweep's dashboard."""

import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from canet.report import sweep_figures
from canet.report.canvas import Drawing
from canet.report.commands import as_typed, shell
from canet.report.contests import TASK, assesses, label, over_splits, split_keys, with_error
from canet.report.names import NAMES
from canet.report.next_step import Step
from canet.report.page import Section, write_page
from canet.report.recommendation import compared, compared_assessors, recommend, recommend_assessor
from canet.report.sweep_data import chart_data

_LAMBDAS = ["model.lambda1", "model.lambda3"]
_MOST_MAPS, _MOST_JOBS, _MOST_LOGS, _LOG_LENGTH = 4, 2_000, 100, 4_000
_SHOWN = ["cp", "iw_std", "interval_score", "ece1", "brier_skill", "val_cp", "val_iw_std"]
_SHOWN_OF_ASSESSORS = [
    "brier_skill",
    "brier_skill_exact",
    "coverage_mae",
    "ece1",
    "auroc",
    "val_brier_skill",
]
_FILES = ["summary.csv", "ensembles.csv", "comparison.csv", "comparison.tex"]


@dataclass(frozen=True)
class Sweep:
    folder: Path
    jobs: pd.DataFrame  # a row for each, with its keys, its figures, and facts named ``run.*``
    keys: list[str]
    origins: dict[str, dict[str, Any]]  # of the finished jobs, by folder
    ensembles: pd.DataFrame
    pairs: pd.DataFrame  # the paired differences in the interval score
    comparison: pd.DataFrame  # the same, to be read
    sections: list[Section]  # which come first
    cautions: list[str]

    @property
    def done(self) -> pd.DataFrame:
        return self.jobs[self.jobs["folder"].isin(list(self.origins))]

    @property
    def shown(self) -> list[str]:
        """The figures of its tables."""
        names = _SHOWN_OF_ASSESSORS if assesses(self.done) else _SHOWN
        return [name for name in names if name in self.jobs]

    @property
    def varied(self) -> list[str]:
        return [key for key in self.keys if self.jobs[key].nunique() > 1]


def write_sweep_page(path: Path, sweep: Sweep) -> tuple[list[Step], dict[str, Drawing]]:
    """Returns the recommendations, and the figures that can be saved as files."""
    jobs = sweep.jobs.assign(recommended=False, ensemble=None)
    done, varied = sweep.done, sweep.varied
    sections, steps, figures = list(sweep.sections), [], {}
    if len(done):
        task_keys, choices = split_keys(done, varied)
        setting = [*task_keys, *choices, *TASK]
        rank, advise = (
            (compared_assessors, recommend_assessor) if assesses(done) else (compared, recommend)
        )
        means = rank(over_splits(done, setting), task_keys)
        for _, best in means[means["closest"]].iterrows() if choices else ():
            own = done[(done[setting] == best[setting]).all(axis=1)]
            origin = sweep.origins[own["folder"].iloc[0]]
            steps.append(advise(best, own, task_keys, choices, origin))
            jobs.loc[own.index, "recommended"] = best["marked"]
        for number, members in enumerate(sweep.ensembles["members"]):
            jobs.loc[jobs["folder"].isin(members), "ensemble"] = number
        sections += _charts(sweep, means, [*task_keys, *choices])
        if len(tested := means.dropna(subset="cp")) and not assesses(done):
            figures["coverage against width"] = sweep_figures.trade_offs(tested)
    sections.append(_jobs(sweep))
    finished = int((jobs["status"] == "done").sum())
    failures = jobs.loc[jobs["status"] == "failed", "reason"].value_counts()[:5]
    first = jobs.iloc[0]
    fixed = [f"{key}={first[key]}" for key in sweep.keys if key not in varied and first[key]]
    # The summary shows text without its outer quotes, which a comma or an escape needs.
    fixed = [as_typed(re.sub(r"=(?![\[{])(.*[,\\].*)", r"='\1'", word, count=1)) for word in fixed]
    write_page(
        path,
        "sweep.html",
        title=f"Sweep {sweep.folder.resolve().name}",
        about=_about(sweep),
        made_by=shell(["-m", *fixed]) + " …" * bool(varied),
        headline=[f"{finished:,} of {len(jobs):,} jobs finished."],
        steps=steps,
        warnings=[
            *(f"{count} failed: {reason}" for reason, count in failures.items()),
            *sweep.cautions,
        ],
        sections=sections,
        logs=_logs(sweep),
        files=_FILES,
        data=chart_data(sweep.folder, jobs, varied, sweep.ensembles, sweep.pairs),
        plotly=files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
    )
    for section in sections:
        figures |= section.figures
    return steps, figures


def _about(sweep: Sweep) -> str:
    versions = sorted({origin["versions"]["canet"] for origin in sweep.origins.values()})
    days = sorted({origin["date"][:10] for origin in sweep.origins.values() if "date" in origin})
    parts = [
        f"Varies {', '.join(sweep.varied) or 'nothing'}",
        f"CaNet {' and '.join(versions)}" * bool(versions),
    ]
    return "; ".join(filter(None, [*parts, " to ".join(dict.fromkeys(days[:1] + days[-1:]))])) + "."


def _labels(table: pd.DataFrame, keys: list[str]) -> list[str]:
    return [label(row, keys, short=True) or "default" for _, row in table.iterrows()]


def _charts(sweep: Sweep, means: pd.DataFrame, settings: list[str]) -> list[Section]:
    figures = {
        NAMES[name]: with_error(means, name)
        for name in sweep.shown
        if name in means and means[name].notna().any()
    }
    of_assessors = assesses(sweep.done)
    table = pd.DataFrame(
        {
            "Setting": _labels(means, settings),
            "Splits": means["splits"],
            **figures,
            "marked": means["marked"],
        }
    )
    sections = [
        Section(
            "Filters",
            "They apply to the charts of jobs, and to the table of jobs.",
            chart="filters",
        ),
        Section(
            "Skill against calibration" if of_assessors else "Coverage against width",
            "A point is a job: hover for its settings, and click for its report. A star marks a "
            "recommended setting. Drag to zoom, and click twice to zoom out.",
            chart="explorer",
        ),
        Section(
            "Settings and results",
            "A line is a job. Click where it crosses an axis.",
            chart="parallel",
        ),
        Section(
            "Settings",
            "Means ± standard errors over the splits, on test rows unless a name says otherwise.",
            table,
            file="summary.csv",
        ),
        *_lambda_maps(means.dropna(subset="cp"), settings),
    ]
    if sweep.pairs["setting"].nunique() > 1:
        figure, side = ("Brier skill", "above") if of_assessors else ("interval score", "below")
        text = (
            f"Each setting's {figure} minus that of the best on validation rows, split by split; "
            f"{side} 0 is better. The 95% limits need two splits, and allow for their overlap."
        )
        sections.append(
            Section(
                "Paired comparison", text, sweep.comparison, file="comparison.csv", chart="paired"
            )
        )
    if len(ensembles := sweep.ensembles):
        shown = ensembles.filter(["seeds", *sweep.shown]).dropna(axis=1, how="all")
        shown = shown.rename(columns=NAMES | {"seeds": "Seeds"})
        names = _labels(ensembles, [key for key in sweep.varied if key != "seed"])
        shown.insert(0, "Ensemble", [f"{number}. {name}" for number, name in enumerate(names, 1)])
        text = "Jobs that differ only in their seed, and the ensemble that averages their bounds."
        sections.append(
            Section("Seeds and ensembles", text, shown, file="ensembles.csv", chart="seeds")
        )
    if sweep.done["run.fit_cpu_seconds"].notna().any():
        if not sweep.done["run.model"].isin(["nnkcde", "qrf", "assessor"]).all():
            sections.append(Section("Training curves", chart="curves"))
        sections.append(Section("Run times", chart="times"))
    return sections


def _lambda_maps(means: pd.DataFrame, settings: list[str]) -> list[Section]:
    if not set(_LAMBDAS) <= set(settings):
        return []
    others = [key for key in settings if key not in _LAMBDAS]
    maps: dict[str, Drawing] = {}
    means = means[~means[_LAMBDAS].isin(["", "null"]).any(axis=1)]
    # A search's scattered points make no grid.
    grids = [
        own
        for _, own in means.groupby([*others, "run.data"], sort=False)
        if own[_LAMBDAS].nunique().prod() <= min(2 * len(own), 144)
    ]
    for own in grids[:_MOST_MAPS]:
        title = label(own.iloc[0], others) or own["run.data"].iloc[0]
        maps |= {
            f"{name} for {title}": sweep_figures.lambda_map(own, name, title)
            for name in ("cp", "iw_std", "ece1")
            if own[name].notna().any()
        }
    text = "Means over jobs, on test rows."
    if len(grids) > _MOST_MAPS:
        text += f" These are {_MOST_MAPS} of {len(grids)} grids."
    return [Section("lambda1 × lambda3", text, figures=maps)] * bool(maps)


def _jobs(sweep: Sweep) -> Section:
    jobs = sweep.jobs
    table = pd.DataFrame(
        {
            "Job": _labels(jobs, sweep.varied),
            "report": jobs["folder"].where(jobs["folder"].isin(list(sweep.origins)), ""),
            "Status": jobs["status"],
            **{NAMES[name]: jobs[name] for name in [*sweep.shown, "run.fit_cpu_seconds"]},
            "Reason": jobs["reason"].replace("", None),
            "marked": jobs["status"] != "done",
        }
    ).dropna(axis=1, how="all")
    text = "Click a heading to sort."
    return Section("Jobs", text, table, file="summary.csv", most_rows=_MOST_JOBS, chart="jobs")


def _logs(sweep: Sweep) -> dict[str, str]:
    logs = {}
    for _, job in sweep.jobs[sweep.jobs["status"] == "failed"][:_MOST_LOGS].iterrows():
        path = sweep.folder / job["folder"] / "traceback.txt"
        trace = path.read_text("utf-8")[-_LOG_LENGTH:] if path.is_file() else ""
        logs[label(job, sweep.varied) or job["folder"]] = (
            f"{job['reason']}\n{job['folder']}\n\n{trace}".strip()
        )
    return logs
