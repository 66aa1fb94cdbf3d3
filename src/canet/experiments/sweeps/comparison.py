"""A sweep's settings against each other, split by split: comparison.csv and comparison.tex."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from canet.experiments.folder.results import write_summary_csv
from canet.experiments.sweeps.latex import tabular
from canet.report.contests import CRITERIA, assesses, overlap, shown_name
from canet.report.recommendation import BestSetting

# Scores and widths are in standard deviations of the target.
_INTERVAL_FIGURES = ("interval_score_std", "iw_std", "cp", "ece1", "integrated_brier")
_ESTIMATE_FIGURES = ("brier_skill", "coverage_mae", "ece1", "auroc")
_GREATER_IS_BETTER = ("brier_skill", "auroc")
ALL_TASKS = "all tasks"


class Difference(NamedTuple):
    difference: float
    se: float
    low: float  # 95% limits
    high: float
    p_value: float


def paired_difference(differences: np.ndarray, overlap: float) -> Difference:
    """``overlap`` is test rows over training rows, or 0 if each split is a fresh sample.

    Splits of one table share rows, so more of them do not shrink the error towards zero. The
    correction is Nadeau and Bengio's (2003), and is approximate.
    """
    count, mean = len(differences), float(np.mean(differences)) if len(differences) else math.nan
    if count < 2 or not np.ptp(differences):
        return Difference(mean, *[math.nan] * 4)
    se = math.sqrt((1 / count + overlap) * np.var(differences, ddof=1))
    reach, p_value = se * stdtrit(count - 1, 0.975), 2 * stdtr(count - 1, -abs(mean) / se)
    return Difference(mean, se, mean - reach, mean + reach, p_value)


def figures_of(done: pd.DataFrame) -> list[str]:
    """The first decides."""
    return [n for n in (_ESTIMATE_FIGURES if assesses(done) else _INTERVAL_FIGURES) if n in done]


def by_split(jobs: pd.DataFrame, metric: str) -> pd.DataFrame:
    """One task's splits by its settings. Seeds share a split's test rows, so they are averaged."""
    means = jobs.groupby(["run.split", "run.setting"])[metric].mean().unstack()
    return means.reindex(columns=jobs["run.setting"].unique()).dropna(axis=1, how="all")


def badness(
    values: pd.DataFrame, metric: str, level: float | np.ndarray, missed: np.ndarray
) -> pd.DataFrame:
    """Lower is better. On width, whatever ``missed`` the level comes after all that held it."""
    if metric == "iw_std":
        return values + missed * (2 * values.max(axis=None) + 1)
    if metric == "cp":
        return (values - level).abs()
    return -values if metric in _GREATER_IS_BETTER else values


def compare(done: pd.DataFrame, choices: dict[str, BestSetting]) -> pd.DataFrame:
    """Within each task, against the setting that its validation rows chose, on shared splits."""
    lines = []
    for task, jobs in done.dropna(subset="cp").groupby("run.task", sort=False):
        first, reference = jobs.iloc[0], choices[task].setting
        missed = jobs.groupby("run.setting")["run.missed"].any()
        for metric in figures_of(done):
            if (wide := by_split(jobs, metric)).empty:
                continue
            worse = badness(wide, metric, first["run.level"], missed[wide.columns].to_numpy())
            ranks = worse.dropna().rank(axis=1).mean()
            for setting, values in wide.items():
                gaps = (values - wide.get(reference, float("nan"))).dropna()
                shown = values[gaps.index] if len(gaps) else values
                found = task, setting, metric, shown.count(), shown.mean(), reference
                paired = paired_difference(gaps.to_numpy(), overlap(first))
                lines.append((*found, *paired, ranks[setting], missed[setting]))
    columns = ["task", "setting", "metric", "splits", "mean", "reference"]
    return pd.DataFrame(lines, columns=[*columns, *Difference._fields, "mean_rank", "missed"])


def deciding(table: pd.DataFrame) -> pd.DataFrame:
    """The lines of the figure that ranks the settings: a task has only one of these."""
    return table[table["metric"].isin([each.compared for each in CRITERIA.values()])]


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """A line for each setting, with the paired difference in the deciding figure."""
    shown = {"Coverage": "cp", "Width": "iw_std", "Interval score": "interval_score_std"}
    if (table["metric"] == "brier_skill").any():
        exact = (table["metric"] == "coverage_mae").any()
        shown = {"Error of the estimate": "coverage_mae"} if exact else {"AUROC": "auroc"}
        shown |= {"ECE": "ece1"}
    for title, compared, _ in CRITERIA.values():
        if (table["metric"] == compared).any():
            shown[title[0].upper() + title[1:]] = compared
    means = table.set_index(["task", "setting", "metric"])["mean"]

    def number(value: float, style: str = ".3f") -> str:
        return "" if pd.isna(value) else format(value, style)

    def difference(row: pd.Series) -> str:
        if row.setting == row.reference:
            return "reference"
        limits = f" [{row.low:+.3f}, {row.high:+.3f}]" if pd.notna(row.low) else ""
        return number(row.difference, "+.3f") + limits

    return pd.DataFrame(
        {
            "Setting": shown_name(row.setting, row.missed is True),
            "Problem": row.task,
            "Splits": number(row.splits, ".0f"),
            **{title: number(means.get((row.task, row.setting, n))) for title, n in shown.items()},
            "Difference [95% limits]": difference(row),
            "Mean rank": number(row.mean_rank, ".2f"),
        }
        for _, row in deciding(table).iterrows()
    )


def write_comparison(table: pd.DataFrame, over_tasks: pd.DataFrame, folder: Path) -> None:
    """``over_tasks`` has the mean rank of each setting and metric."""
    if len(over_tasks):
        table = pd.concat([table, over_tasks.assign(task=ALL_TASKS)], ignore_index=True)
    write_summary_csv(table.drop(columns="missed"), folder / "comparison.csv")
    notes = [
        "Widths and scores are in sd of the target, on test rows.",
        "A dagger marks a setting whose coverage is below the level beyond chance.",
    ]
    text = tabular(readable(table), "Problem", notes)
    (folder / "comparison.tex").write_text(text, encoding="utf-8")
