"""Means with standard errors over ``data.split``."""

import pandas as pd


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
