"""The best setting of each task, which validation rows alone choose, and who misses the level."""

from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from canet.data.tables.strings import read_csv
from canet.metrics.censoring import judged_rows
from canet.metrics.clusters import Clusters
from canet.metrics.intervals import hits, interval_score, wilson_interval
from canet.report.contests import assesses, choice_metrics
from canet.report.recommendation import LEAST_SHARED_ROWS, BestSetting


def with_misses(folder: Path, jobs: pd.DataFrame) -> pd.DataFrame:
    """Adds ``run.missed``: whether the job's setting misses the level on its task's test rows."""
    missed = pd.Series(False, jobs.index)
    tested = jobs.dropna(subset=["run.data", "cp"])
    if not assesses(tested):  # An assessor cannot change the coverage.
        for _, own in tested.groupby(["run.task", "run.setting"]):
            missed[own.index] = _misses(own, _read(folder, own, "predictions.csv"))
    return jobs.assign(**{"run.missed": missed})


def choose(folder: Path, jobs: pd.DataFrame) -> dict[str, BestSetting]:
    """By task."""
    done = jobs.dropna(subset="run.data")
    failed = jobs[jobs["status"] == "failed"]
    return {
        task: _choice(folder, own, set(failed.loc[failed["run.task"] == task, "run.setting"]))
        for task, own in done.groupby("run.task", sort=False)
    }


def _read(folder: Path, jobs: pd.DataFrame, name: str) -> dict[int, pd.DataFrame]:
    paths = {at: folder / job / name for at, job in jobs["folder"].items()}
    tables = {at: read_csv(path, index_col="row") for at, path in paths.items() if path.is_file()}
    return {at: rows for at, rows in tables.items() if len(rows)}


def _misses(jobs: pd.DataFrame, tables: dict[int, pd.DataFrame]) -> bool:
    """Whether the upper 95% limit of the mean coverage is below the level.

    A row that several jobs scored is evidence only once.
    """
    shares, worth = [], []
    samples: dict[float, pd.Index] = {}
    for at, given in tables.items():
        rows = judged_rows(given)
        hit, clusters = hits(rows).astype(float), Clusters.of(rows)
        shares.append(clusters.mean(hit))
        worth.append(clusters.effective_rows(hit) / rows.index.nunique())
        sample = jobs.at[at, "run.split"] if pd.notna(jobs.at[at, "run.generator"]) else 0
        samples[sample] = rows.index.unique().union(samples.get(sample, rows.index[:0]))
    if not shares:
        return False
    count = np.mean(worth) * sum(map(len, samples.values()))
    return bool(wilson_interval(np.array(np.mean(shares)), count)[1] < jobs["run.level"].iloc[0])


def _choice(folder: Path, jobs: pd.DataFrame, failed: set[str]) -> BestSetting:
    first, of_assessors = jobs.iloc[0], assesses(jobs)
    metric, unit = choice_metrics(jobs)[0], first["run.target_sd"] or 1
    losses = -jobs[f"val_{metric}"] if of_assessors else jobs[f"val_{metric}"]
    jobs = jobs.assign(loss=losses.astype(float)).dropna(subset="loss")
    if not len(jobs):
        return BestSetting(first["run.setting"])
    settings = jobs.groupby("run.setting", sort=False)
    tables = {} if of_assessors else _read(folder, jobs, "validation.csv")
    short = {
        setting
        for setting, own in settings
        if _misses(own, {at: tables[at] for at in own.index if at in tables})
    }
    everyone = set(jobs["run.setting"])
    holding = everyone - short or everyone
    rivals = holding - failed or holding
    jobs = jobs[jobs["run.setting"].isin(rivals)]

    # Which rows are held out depends on the split, and may depend on the seed.
    repeats = [own for _, own in jobs.groupby(list(jobs.filter(["run.split", "seed"])))]
    whole = [own for own in repeats if own["run.setting"].nunique() == len(rivals)]
    shared = [_shared_rows([tables.get(at) for at in own.index]) for own in whole]
    rows = round(np.mean([len(each) for each in shared])) if shared else 0
    jobs = pd.concat(whole or repeats)
    same = bool(tables) and all(
        at in tables and tables[at].index.nunique() == len(common)
        for own, common in zip(whole, shared, strict=True)
        for at in own.index
    )
    on_shared = bool(shared) and (same or min(map(len, shared)) >= LEAST_SHARED_ROWS)
    if metric != "interval_score":  # A folder holds too little to score another on fewer rows.
        on_shared, unit = False, 1
    for own, common in zip(whole, shared, strict=True) if on_shared else ():
        for at in own.index:
            jobs.at[at, "loss"] = interval_score(tables[at].loc[common], first["run.level"])
    splits = jobs.groupby(["run.setting", "run.split"], sort=False)["loss"].mean()
    means = splits.groupby("run.setting", sort=False).mean().sort_values(kind="stable")
    return BestSetting(
        means.index[0],
        -means.iloc[0] if of_assessors else means.iloc[0] / unit,
        means.index[1] if len(means) > 1 else None,
        rows,
        on_shared,
        short=sorted(short),
        failed=sorted(holding - rivals),
    )


def _shared_rows(tables: list[pd.DataFrame | None]) -> pd.Index:
    each = [pd.Index([]) if rows is None else rows.index.unique() for rows in tables]
    return reduce(pd.Index.intersection, each)
