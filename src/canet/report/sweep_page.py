"""A sweep's dashboard, once the sweep has ended."""

import re
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.special import stdtrit

from canet.report.canvas import Drawing
from canet.report.commands import as_typed, key_of, shell
from canet.report.contests import assesses, label, over_splits, overlap, split_keys
from canet.report.live_page import FILTERS, JOBS
from canet.report.page import write_page
from canet.report.recommendation import Advice, criterion, recommend
from canet.report.sweep_data import FIGURE_NAMES, job_lines, records, redraw_command
from canet.report.sweep_figures import still_figures
from canet.report.sweep_results import Sweep
from canet.report.sweep_sections import result_sections

_LAMBDAS = ["model.lambda1", "model.lambda3"]
_FILES = ["summary.csv", "ensembles.csv", "comparison.csv", "comparison.tex"]
_RANKING_FILES = ["ranks.csv", "ranks.tex", "pairwise.csv", "critical_difference.pdf"]
_NAMED = ["run.task", "run.setting"]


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
        sections += result_sections(sweep, means, bool(grids))
        data |= _summary_data(sweep, means, grids)
        figures = still_figures(means.dropna(subset="cp"), grids, assesses(done))
    sections.append(JOBS)
    failures = jobs.loc[jobs["status"] == "failed", "reason"].value_counts()[:5]
    rule = [criterion(done)] if advice else []
    write_page(
        path,
        "sweep.html",
        title=f"Sweep {sweep.folder.resolve().name}",
        about=_about(sweep),
        made_by=_made_by(sweep),
        headline=[sweep.extent, *rule],
        advice=advice,
        warnings=[
            *(f"{count} failed: {reason}" for reason, count in failures.items()),
            *sweep.cautions,
        ],
        sections=sections,
        files=_FILES + _RANKING_FILES if sweep.rankings else _FILES,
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
    advice = [
        recommend(sweep.choices[task], own, pairs[pairs["task"] == task], choices, sweep.origins)
        for task, own in sweep.done.groupby("run.task", sort=False)
    ]
    if sweep.is_provisional:
        return [each._replace(verdict=f"Provisional: {each.verdict}") for each in advice]
    return advice


def _about(sweep: Sweep) -> str:
    versions = sorted({origin["versions"]["canet"] for origin in sweep.origins.values()})
    days = sorted({origin["date"][:10] for origin in sweep.origins.values() if "date" in origin})
    parts = [f"Varies {', '.join(sweep.varied) or 'nothing'}"]
    if versions:
        parts.append(f"CaNet {' and '.join(versions)}")
    if days:
        parts.append(f"{days[0]} to {days[-1]}" if len(days) > 1 else days[0])
    return "; ".join(parts) + "."


def _made_by(sweep: Sweep) -> str:
    """The part of the command that all jobs share."""
    first, varied = sweep.jobs.iloc[0], sweep.varied
    # The summary's keys lack the + with which one was added.
    typed = (word for origin in sweep.origins.values() for word in origin["overrides"])
    spelt = {key_of(word): word.partition("=")[0] for word in typed}
    keys = (key for key in sweep.keys if key not in varied and first[key])
    fixed = [f"{spelt.get(key, key)}={first[key]}" for key in keys]
    # The summary shows text without its outer quotes, which a comma or an escape needs.
    fixed = [as_typed(re.sub(r"=(?![\[{])(.*[,\\].*)", r"='\1'", word, count=1)) for word in fixed]
    command = shell(["-m", *fixed])
    return f"{command} …" if varied else command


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
        "ensembles": records(sweep.ensemble_figures.filter(list(FIGURE_NAMES))),
    }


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
