"""Which of a sweep's jobs compete with each other, and their means over the splits."""

import re

import pandas as pd

REPEATS = ("seed", "data.split")
# These change what a model sees, but not the rows on which it is judged.
_FEATURE_KEYS = (
    "data.drop",
    "data.numbers",
    "data.categories",
    "data.dates",
    "data.texts",
    "data.forecast",
    "data.coverage",
)
TASK = ["run.data", "run.target", "run.level"]


def split_keys(jobs: pd.DataFrame, keys: list[str]) -> tuple[list[str], list[str]]:
    """Of the keys that vary: those that set the task, and those that are choices within it."""
    varied = [key for key in keys if key not in REPEATS and jobs[key].nunique() > 1]
    task = [
        key
        for key in varied
        if key.partition(".")[0] in ("data", "data_digest", "level", "input")
        and key not in _FEATURE_KEYS
    ]
    return task, [key for key in varied if key not in task]


def assesses(jobs: pd.DataFrame) -> bool:
    """Whether the jobs estimate the coverage of given intervals, and so differ in nothing else."""
    return bool(len(jobs)) and bool((jobs["run.model"] == "assessor").all())


def label(row: pd.Series, keys: list[str], short: bool = False) -> str:
    """As overrides."""
    text = " ".join(f"{key}={row[key]}" for key in keys if row[key] != "")
    return shortened(text) if short else text


def shortened(overrides: str) -> str:
    """With the long numbers that a search draws rounded."""
    return re.sub(r"(?<==)\d+\.\d{7,}\b", lambda found: f"{float(found[0]):.4g}", overrides)


def task_name(row: pd.Series, task_keys: list[str]) -> str:
    named = ("data", "data.path", "data.target", "level", "data.name")
    more = label(row, [key for key in task_keys if key not in named])
    return (
        f"{row['run.target']} in {row['run.data']} at level {row['run.level']:g}"
        + f" ({more})" * bool(more)
    )


def over_splits(jobs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A row per setting, with each figure's mean and its ``_se``.

    Seeds are averaged within a split first, because they share its test rows.
    """
    figures = [name for name in jobs.select_dtypes("float") if not name.startswith("run.")]
    jobs = jobs.assign(everything=0, split=jobs["run.split"].fillna(0))
    keys = keys or ["everything"]
    settings = jobs.groupby([*keys, "split"], sort=False)[figures].mean().groupby(keys, sort=False)
    parts = [settings.size().rename("splits"), settings.mean(), settings.sem().add_suffix("_se")]
    return pd.concat(parts, axis=1).reset_index()


def with_error(means: pd.DataFrame, name: str, digits: int = 3, factor: float = 1) -> list[str]:
    return [
        " ± ".join(f"{factor * value:.{digits}f}" for value in pair if pd.notna(value))
        for pair in zip(means[name], means[f"{name}_se"], strict=True)
    ]
