"""A sweep's settings against each other, split by split: comparison.csv and comparison.tex."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from canet.report.contests import TASK, assesses, label, shortened, split_keys, task_name
from canet.runs.folder.results import write_summary_csv

# Scores and widths are in standard deviations of the target.
_INTERVAL_FIGURES = ("interval_score_std", "iw_std", "cp", "ece1")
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


def compare(done: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Within each task, against the setting with the best validation interval score.

    Among assessors it is the one with the best validation Brier skill.
    """
    figures = [n for n in _ESTIMATE_FIGURES if n in done] if assesses(done) else _INTERVAL_FIGURES
    task_keys, choices = split_keys(done, keys)
    tested, lines = done.dropna(subset="cp"), []
    for _, jobs in tested.groupby([*TASK, *task_keys], sort=False):
        jobs = jobs.assign(
            setting=[label(row, choices) or "default" for _, row in jobs.iterrows()],
            split=jobs["run.split"].fillna(0),
            interval_score_std=jobs["interval_score"] / jobs["run.target_sd"],
            loss=-jobs["val_brier_skill"] if assesses(done) else jobs["val_interval_score"],
        )
        first = jobs.iloc[0]
        fresh_samples = pd.notna(first["run.generator"])
        overlap = 0 if fresh_samples else first["run.test_rows"] / max(first["run.train_rows"], 1)
        # Seeds share a split's test rows, so they are averaged first.
        by_split = jobs.groupby(["split", "setting"], sort=False)
        splits = by_split[[*figures, "loss"]].mean()
        validation = splits["loss"].groupby("setting", sort=False).mean()
        reference = validation.fillna(float("inf")).idxmin()
        for metric in figures:
            wide = splits[metric].unstack().reindex(columns=validation.index)
            wide = wide.dropna(axis=1, how="all")
            badness = (wide - first["run.level"]).abs() if metric == "cp" else wide
            ranks = badness.dropna().rank(axis=1, ascending=metric not in _GREATER_IS_BETTER).mean()
            for setting, values in wide.items():
                gaps = (values - wide.get(reference, float("nan"))).dropna().to_numpy()
                named = task_name(first, task_keys), setting, metric
                found = values.count(), values.mean(), reference
                lines.append((*named, *found, *paired_difference(gaps, overlap), ranks[setting]))
    columns = ["task", "setting", "metric", "splits", "mean", "reference"]
    table = pd.DataFrame(lines, columns=[*columns, *Difference._fields, "mean_rank"])
    if table["task"].nunique() > 1:
        return pd.concat([table, _over_tasks(table)], ignore_index=True)
    return table


def _over_tasks(table: pd.DataFrame) -> pd.DataFrame:
    """Mean ranks, of the settings that were run on every task."""
    lines = []
    for metric, own in table.groupby("metric", sort=False):
        ranks = own.pivot_table("mean_rank", "task", "setting", sort=False).dropna(axis=1)
        for setting, rank in ranks.rank(axis=1).mean().items():
            lines.append((ALL_TASKS, setting, metric, rank))
    return pd.DataFrame(lines, columns=["task", "setting", "metric", "mean_rank"])


def deciding(table: pd.DataFrame) -> pd.DataFrame:
    """The lines of the figure that ranks the settings: the interval score, or the Brier skill."""
    return table[table["metric"].isin([_INTERVAL_FIGURES[0], _ESTIMATE_FIGURES[0]])]


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """A line for each setting, with the paired difference in the deciding figure."""
    shown = {"Coverage": "cp", "Width": "iw_std", "Interval score": "interval_score_std"}
    if (table["metric"] == "brier_skill").any():
        exact = (table["metric"] == "coverage_mae").any()
        shown = {"Error of the estimate": "coverage_mae"} if exact else {"AUROC": "auroc"}
        shown |= {"ECE": "ece1", "Brier skill": "brier_skill"}
    means = table.set_index(["task", "setting", "metric"])["mean"]

    def number(value: float, style: str = ".3f") -> str:
        return "" if pd.isna(value) else format(value, style)

    def difference(row: pd.Series) -> str:
        if row.setting == row.reference:
            return "reference"
        limits = f" [{row.low:+.3f}, {row.high:+.3f}]" * pd.notna(row.low)
        return number(row.difference, "+.3f") + limits

    return pd.DataFrame(
        {
            "Setting": shortened(row.setting),
            "Task": row.task,
            "Splits": number(row.splits, ".0f"),
            **{title: number(means.get((row.task, row.setting, n))) for title, n in shown.items()},
            "Difference [95% limits]": difference(row),
            "Mean rank": number(row.mean_rank, ".2f"),
        }
        for _, row in deciding(table).iterrows()
    )


def write_comparison(table: pd.DataFrame, folder: Path) -> None:
    write_summary_csv(table, folder / "comparison.csv")
    lines = ["% Needs \\usepackage{booktabs}. Widths and scores are in sd of the target."]
    if len(table):
        shown = readable(table).set_index(["Task", "Setting"])
        lines += ["\\begin{tabular}{lrrrrrr}", "\\toprule", _tex_row(["Setting", *shown])]
        for task, own in shown.groupby("Task", sort=False):
            lines += ["\\midrule", f"\\multicolumn{{7}}{{l}}{{\\emph{{{_escaped(task)}}}}} \\\\"]
            lines += [_tex_row([setting, *cells]) for (_, setting), *cells in own.itertuples()]
        lines += ["\\bottomrule", "\\end{tabular}"]
    (folder / "comparison.tex").write_text("\n".join(lines) + "\n", encoding="utf-8")


_ESCAPES = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    sign: f"\\text{name}{{}}"
    for sign, name in zip(
        "\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"), strict=True
    )
}


def _escaped(text: str) -> str:
    return text.translate(str.maketrans(_ESCAPES))


def _tex_row(cells: list[str]) -> str:
    return " & ".join(map(_escaped, cells)) + " \\\\"
