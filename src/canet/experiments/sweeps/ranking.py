"""Settings across tables: mean ranks, Friedman's test, and Wilcoxon's tests with Holm's correction.

This follows Demšar (2006), with the pairwise tests that Benavoli et al. (2016) advise.
"""

import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd

from canet.experiments.folder.results import write_summary_csv
from canet.experiments.sweeps.comparison import badness, by_split, figures_of
from canet.experiments.sweeps.latex import tabular
from canet.report.contests import assesses
from canet.report.rankings import MOST_SETTINGS, Ranking, critical_difference

_NO_SHARED_SPLIT = " (no split has results of every setting, so run them on the same data.split)"


def holm(p_values: np.ndarray) -> np.ndarray:
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def friedman(losses: pd.DataFrame) -> tuple[float, float]:
    """The statistic and its p-value, for tables by settings. It needs three settings."""
    from scipy.stats import friedmanchisquare

    if losses.shape[1] < 3:
        return math.nan, math.nan
    if (losses.nunique(axis=1) == 1).all():
        return 0, 1
    found = friedmanchisquare(*losses.to_numpy().T)
    return float(found.statistic), float(found.pvalue)


def pairwise(losses: pd.DataFrame) -> pd.DataFrame:
    from scipy.stats import wilcoxon

    lines = []
    for one, other in itertools.combinations(losses, 2) if losses.shape[1] <= MOST_SETTINGS else ():
        gaps = (losses[one] - losses[other]).to_numpy()
        p_value = wilcoxon(gaps).pvalue if gaps.any() else 1.0
        lines.append((one, other, (gaps < 0).sum(), (gaps > 0).sum(), p_value))
    table = pd.DataFrame(lines, columns=["setting", "other", "wins", "losses", "p_value"])
    return table.assign(p_holm=holm(table["p_value"].to_numpy(float)))


def rankings(jobs: pd.DataFrame) -> list[Ranking]:
    """One for each level or tolerance, as a table at two levels is not two tables."""
    done, found = jobs.dropna(subset="run.data"), []
    metrics = ["brier_skill"] if assesses(done) else ["interval_score_std", "iw_std"]
    for condition in done["run.condition"].unique():
        own = jobs[jobs["run.condition"] == condition]
        losses = {metric: _losses(own, metric) for metric in metrics}
        if min(min(each.shape) for each in losses.values()) < 2:
            continue
        order = losses[metrics[0]].rank(axis=1).mean().sort_values(kind="stable").index
        ranks, pairs = [], []
        for each in losses.values():
            each = each[order.intersection(each.columns, sort=False)]
            statistic, p_value = friedman(each)
            counted = own[own["run.task"].isin(each.index)]
            columns = {
                "tables": len(each),
                "mean_rank": each.rank(axis=1).mean(),
                "missed": _anywhere(counted, counted["run.missed"]).sum()[each.columns],
                "failed": _anywhere(counted, counted["status"] == "failed").sum()[each.columns],
                "friedman_statistic": statistic,
                "friedman_p": p_value,
            }
            ranks.append(pd.DataFrame(columns).rename_axis("setting").reset_index())
            pairs.append(pairwise(each))
        tables = (
            pd.concat(parts, keys=metrics, names=["metric"]).reset_index(0).reset_index(drop=True)
            for parts in (ranks, pairs)
        )
        # Nothing ran on the tables that have no condition.
        unranked = set(jobs.loc[jobs["run.condition"].isin([condition, ""]), "run.task"])
        scored = set(_scored(own, metrics[0])["run.task"])
        lost = {
            name + _NO_SHARED_SPLIT if name in scored else name
            for name in unranked - set(losses[metrics[0]].index)
        }
        left_out = (set(own["run.setting"]) - set(order), lost)
        found.append(Ranking(condition, next(tables), next(tables), *map(sorted, left_out)))
    return found


def over_tasks(jobs: pd.DataFrame) -> pd.DataFrame:
    """Mean ranks in every figure, over all the tasks, if there are several."""
    lines = [
        (setting, metric, rank)
        for metric in figures_of(jobs.dropna(subset="run.data"))
        if len(losses := _losses(jobs, metric)) > 1
        for setting, rank in losses.rank(axis=1).mean().items()
    ]
    return pd.DataFrame(lines, columns=["setting", "metric", "mean_rank"])


def _anywhere(jobs: pd.DataFrame, flags: pd.Series) -> pd.DataFrame:
    """Tasks by settings."""
    return flags.groupby([jobs["run.task"], jobs["run.setting"]]).any().unstack(fill_value=False)


def _scored(jobs: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The jobs that have this figure, but for those of a setting that failed on their table."""
    failed = (jobs["status"] == "failed").groupby([jobs["run.task"], jobs["run.setting"]])
    return jobs[~failed.transform("any")].dropna(subset=["run.data", metric])


def _losses(jobs: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Tasks by the settings that ran on all of them; lower is better, and a failure is worst."""
    failed, lines = _anywhere(jobs, jobs["status"] == "failed"), {}
    scored = _scored(jobs, metric)
    ran = failed | _anywhere(jobs, pd.Series(jobs.index.isin(scored.index), jobs.index))
    everywhere = ran.loc[scored["run.task"].unique()].all()
    # A setting that is not ranked must not take splits, or a whole table, from those that are.
    ranked = scored[scored["run.setting"].isin(everywhere.index[everywhere])]
    for task, own in ranked.groupby("run.task", sort=False):
        if len(shared := by_split(own, metric).dropna()):
            lines[task] = shared.mean()
    if not lines:
        return pd.DataFrame()
    means = pd.DataFrame(lines).T.reindex(columns=jobs["run.setting"].unique())
    levels = jobs.groupby("run.task")["run.level"].first()[means.index].to_numpy(float)[:, None]
    missed = _anywhere(jobs, jobs["run.missed"]).loc[means.index, means.columns].to_numpy(bool)
    losses = badness(means, metric, levels, missed)
    # So far off that a failure also outweighs any other difference in Wilcoxon's test.
    worst = 4 * losses.abs().max(axis=None) + 1
    return losses.mask(failed.loc[means.index, means.columns].astype(bool), worst).dropna(axis=1)


def write_rankings(found: list[Ranking], folder: Path) -> None:
    if not found:
        return
    conditions = [each.condition for each in found]

    def joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(tables, keys=conditions, names=["condition"]).reset_index(0)

    write_summary_csv(joined([each.ranks for each in found]), folder / "ranks.csv")
    write_summary_csv(joined([each.pairs for each in found]), folder / "pairwise.csv")
    notes = [line for each in found for line in each.findings()]
    text = tabular(joined([each.readable() for each in found]).fillna(""), "condition", notes)
    (folder / "ranks.tex").write_text(text, encoding="utf-8")
    (folder / "critical_difference.pdf").write_bytes(critical_difference(found).render("pdf"))
