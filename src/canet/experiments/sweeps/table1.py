"""The paper's Table 1: the lambdas that the jobs used, and the table's own layout in LaTeX."""

from pathlib import Path

import pandas as pd

from canet.experiments.sweeps import latex, published
from canet.saving.files import read_json

LAMBDAS = ["lambda1", "lambda2", "lambda3"]
PAPER_MODEL = "canet_paper"
_HEADS = ["CP", "IW"]
_PAPER_HEADS = [*_HEADS, r"ECE$_1$ (\%)", r"$\lambda_1$", r"$\lambda_2$", r"$\lambda_3$"]
_NOTES = [
    "Measured rows are means over splits, on test rows; table1.csv has their standard errors.",
    "A measured lambda is the median over the jobs, each of which is tuned by itself.",
    "Published rows are the paper's own figures, at level 0.95 and on its own splits.",
    "IW is in standard deviations of the target, but in its units on the synthetic sets.",
]


def with_lambdas(
    means: pd.DataFrame, folder: Path, jobs: pd.DataFrame, keys: list[str]
) -> pd.DataFrame:
    """Adds each lambda's median over a setting's jobs, and its ``_least`` and ``_most``."""
    own = jobs[jobs["model"] == PAPER_MODEL]
    used = [_lambdas_of(folder / job) for job in own["folder"]]
    settings = own[keys].join(pd.DataFrame(used, own.index, LAMBDAS, float)).groupby(keys)
    ends = settings.min().add_suffix("_least"), settings.max().add_suffix("_most")
    # The lower of two middle values, since no job used their mean.
    median = settings.quantile(0.5, interpolation="lower")
    return means.join(pd.concat([median, *ends], axis=1), on=keys)


def _lambdas_of(job: Path) -> list[float]:
    run = read_json(job / "run.json")
    tuned = dict(word.split("=") for word in run.get("tuned_overrides", []))
    settings = run.get("settings", {}) | tuned
    return [float(settings.get(f"model.{name}", "nan")) for name in LAMBDAS]


def lambda_columns(means: pd.DataFrame) -> dict[str, list[str]]:
    """Such as ``6 (4 to 9)``: the median, and the range if there is one."""

    def cell(median: float, least: float, most: float) -> str:
        spread = f" ({_lambda(least)} to {_lambda(most)})" if least < most else ""
        return _lambda(median) + spread

    return {
        name: list(map(cell, means[name], means[f"{name}_least"], means[f"{name}_most"]))
        for name in LAMBDAS
    }


def published_columns(means: pd.DataFrame) -> pd.DataFrame:
    """What the paper gives for its own model, beyond CP and IW."""
    names = [f"published {name}" for name in ("ECE1 %", *LAMBDAS)]
    cells = [
        _published(data, model)[len(_HEADS) :] or [""] * len(names)
        for data, model in zip(means["data"], means["model"], strict=True)
    ]
    return pd.DataFrame(cells, means.index, names)


def as_latex(means: pd.DataFrame, others: list[str]) -> str:
    """Methods side by side, with a measured and a published row for each set.

    A set has a measured row for each value of the ``others``, which are the further swept keys.
    """
    heads = {
        model: _PAPER_HEADS if model == PAPER_MODEL else _HEADS
        for model in means.sort_values("place")["model"].unique()
    }
    labels = ["Set", "Figures", *others]
    spans = [rf"\multicolumn{{{len(own)}}}{{c}}{{{latex.escaped(m)}}}" for m, own in heads.items()]
    names = [name for own in heads.values() for name in own]
    lines = [
        " & ".join([*[""] * len(labels), *spans]) + r" \\",
        " & ".join([*map(latex.escaped, labels), *names]) + r" \\",
    ]

    def line(start: list[str], cells: dict[str, list[str]]) -> str:
        parts = (cells.get(model) or [""] * len(own) for model, own in heads.items())
        return latex.row([*start, *(cell for part in parts for cell in part)])

    for data, on_set in means.groupby("data", sort=False):
        lines.append(r"\midrule")
        for (_, *values), own in on_set.groupby(["data", *others], sort=False):
            measured = {row["model"]: _measured(row) for _, row in own.iterrows()}
            lines.append(line([data, "measured", *values], measured))
        if data in published.TABLE1:
            cited = {model: _published(data, model) for model in heads}
            lines.append(line([data, "published", *[""] * len(others)], cited))
    return latex.comments(_NOTES) + latex.ruled("l" * len(labels) + "r" * len(names), lines)


def _measured(row: pd.Series) -> list[str]:
    cells = [_number(row["cp"], ".3f"), _number(row["width"], ".2f")]
    if row["model"] == PAPER_MODEL:
        cells += [_number(100 * row["ece1"], ".2f"), *map(_lambda, row[LAMBDAS])]
    return cells


def _published(data: str, model: str) -> list[str]:
    cells = [f"{value:.2f}" for value in published.TABLE1.get(data, {}).get(model, ())]
    if cells and model == PAPER_MODEL:
        ece1, *lambdas = published.TABLE1_CANET[data]
        cells += [f"{ece1:.2f}", *map(_lambda, lambdas)]
    return cells


def _number(value: float, style: str) -> str:
    return "" if pd.isna(value) else format(value, style)


def _lambda(value: float) -> str:
    return _number(value, ".4g")
