"""Which of a sweep's jobs compete with each other, and their means over the splits."""

import re
from typing import NamedTuple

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
    "data.prediction",
    "data.exposure",
    "data.coverage",
    "data.past",
    "data.ahead",
    "data.season",
    "data.holidays",
)
# These change what is asked of a model, so no value of theirs is better than another.
_TASK_KEYS = ("data", "data_digest", "level", "levels", "input", "within", "accept")
_TABLE_KEYS = ("data", "data.name", "data.path", "data.target", "input")
_METHOD_KEYS = ("model", "model._target_", "assessor", "assessor._target_")
MISSED, BEST = "†", "★"


class Criterion(NamedTuple):
    """A figure that chooses among settings."""

    title: str
    compared: str  # the column by which test rows compare them
    unit: str = ""


CRITERIA = {
    "interval_score": Criterion("interval score", "interval_score_std", "sd"),
    "integrated_brier": Criterion("integrated Brier score", "integrated_brier"),
    "brier_skill": Criterion("Brier skill", "brier_skill"),
}


def choice_metrics(jobs: pd.DataFrame) -> list[str]:
    """As the runs recorded them. One task has one."""
    if assesses(jobs):
        return ["brier_skill"]
    return list(jobs["run.choice_metric"].dropna().unique()) or ["interval_score"]


def criterion_title(jobs: pd.DataFrame, with_unit: bool = False) -> str:
    criteria = (CRITERIA[name] for name in choice_metrics(jobs))
    return " or ".join(
        f"{each.title}, in {each.unit}," if with_unit and each.unit else each.title
        for each in criteria
    )


def split_keys(jobs: pd.DataFrame, keys: list[str]) -> tuple[list[str], list[str]]:
    """Of the keys that vary: those that set the task, and those that are choices within it.

    A key that only follows the table or the method is in neither.
    """
    varied = [key for key in keys if key not in REPEATS and jobs[key].nunique() > 1]
    for leaders in (_TABLE_KEYS, _METHOD_KEYS):
        leading = [key for key in varied if key in leaders]
        if leading:
            follows = jobs.groupby(leading)[varied].nunique().max() == 1
            own = ("data.",) if leaders is _TABLE_KEYS else ("model.", "assessor.", "trainer.")
            varied = [k for k in varied if k in leading or not (k.startswith(own) and follows[k])]
    task = [k for k in varied if k.partition(".")[0] in _TASK_KEYS and k not in _FEATURE_KEYS]
    return task, [key for key in varied if key not in task]


def entered(jobs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Names each job's task and setting. A task is a table under a condition, such as a level."""
    task_keys, choices = split_keys(jobs, keys)
    rows = jobs.to_dict("records")
    typed = pd.Series([label(row, task_keys) for row in rows], jobs.index)
    # A job that failed has no results to name its task, and takes the name from one that has.
    facts = jobs[["run.data", "run.target", "run.level", "run.generator"]]
    facts = facts.where(facts.notna(), facts.groupby(typed).transform("first"))
    sources = [key for key in task_keys if key in _TABLE_KEYS]
    alike = jobs.groupby([facts["run.data"], facts["run.target"]])
    namesakes = [key for key in sources if alike[key].nunique().max() > 1]
    further = [key for key in task_keys if key not in (*sources, "level")]
    names = []
    for row, text, (data, target, level, generator) in zip(rows, typed, facts.values, strict=True):
        if pd.isna(data):
            names.append((text or "the problem", ""))
            continue
        # Other settings of a generator give other rows, but those of a file give the same.
        own = [key for key in further if key.startswith("data.") and pd.notna(generator)]
        table, asked = label(row, namesakes + own), label(row, [k for k in further if k not in own])
        names.append(
            (_qualified(f"{target} in {data}", table), _qualified(f"at level {level:g}", asked))
        )
    return jobs.assign(
        **{
            "run.task": [" ".join(filter(None, name)) for name in names],
            "run.condition": [condition for _, condition in names],
            "run.setting": [label(row, choices) or "default" for row in rows],
            "run.split": jobs["run.split"].astype(float).fillna(0),
            "interval_score_std": jobs["interval_score"] / _positive(jobs["run.target_sd"]),
        }
    )


def _qualified(name: str, overrides: str) -> str:
    return f"{name} ({overrides})" if overrides else name


def _positive(values: pd.Series) -> pd.Series:
    return values.astype(float).replace(0, float("nan"))


def overlap(job: pd.Series) -> float:
    """Test rows over training rows, or 0 if each split is a fresh sample."""
    fresh = pd.notna(job["run.generator"])
    return 0 if fresh else float(job["run.test_rows"] / max(job["run.train_rows"], 1))


def assesses(jobs: pd.DataFrame) -> bool:
    """Whether the jobs estimate the coverage of given intervals, and so differ in nothing else."""
    return bool(len(jobs)) and bool((jobs["run.model"] == "assessor").all())


def label(row: pd.Series | dict[str, str], keys: list[str], short: bool = False) -> str:
    """As overrides."""
    text = " ".join(f"{key}={row[key]}" for key in keys if row[key] != "")
    return shortened(text) if short else text


def shortened(overrides: str) -> str:
    """With the long numbers that a search draws rounded."""
    return re.sub(r"(?<==)\d+\.\d{7,}\b", lambda found: f"{float(found[0]):.4g}", overrides)


def shown_name(setting: str, missed: bool, best: bool = False) -> str:
    name = f"{BEST} {shortened(setting)}" if best else shortened(setting)
    return f"{name} {MISSED}" if missed else name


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
