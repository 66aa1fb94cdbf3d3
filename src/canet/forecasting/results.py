"""A forecaster's test figures by step and by series, beside those of seasonal naive."""

from typing import Any

import numpy as np
import pandas as pd

from canet.errors import listed
from canet.metrics.clusters import Clusters, row_weights
from canet.metrics.intervals import hits, interval_score
from canet.metrics.verdict import Observed, format_number

NAIVE = {"naive_lower": "lower", "naive_upper": "upper", "naive_prediction": "prediction"}
_MOST_NAMED = 10


def step_results(
    test: pd.DataFrame, level: float
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """Facts for ``run.json``, and the table of each step's figures."""
    facts: dict[str, Any] = {}
    tables: dict[str, pd.DataFrame] = {}
    if not len(test):
        return facts, tables
    by_step = {step: _figures(own, level) for step, own in test.groupby("step")}
    tables["steps"] = pd.DataFrame(by_step.values(), pd.Index(by_step, name="step")).reset_index()
    tables["steps"]["rows"] = test.groupby("step").size().to_numpy()
    # A series with no earlier seasonal change has no naive interval, and counts for neither side.
    if len(both := test.dropna(subset=list(NAIVE))):
        naive = as_naive(both)
        ours, theirs = (row_scores(r, level).groupby(both["series"]).sum() for r in (both, naive))
        facts["comparison"] = {
            "rows": len(both),
            "model": _figures(both, level),
            "naive": _figures(naive, level),
            "series": len(ours),
            "series_lost": int((ours > theirs).sum()),
        }
        steps = pd.DataFrame({step: _figures(own, level) for step, own in naive.groupby("step")})
        tables["steps"] = tables["steps"].join(steps.T.add_prefix("naive_"), on="step")
    return facts, tables


def naive_in_words(found: dict[str, Any] | None, tested: bool) -> str:
    """Whether a forecaster earns its keep. ``found`` is the comparison of ``step_results``."""
    if not found:
        why = "The series are too short" if tested else "There are no test rows"
        return f"{why} to compare this model with seasonal naive, which repeats the last season."
    names = {"interval_score": "interval score", "mae": "mean absolute error"}
    ours, naive = found["model"], found["naive"]
    lost = [name for key, name in names.items() if ours[key] > naive[key]]
    if lost:
        verdict = "loses to"
    else:
        verdict = "beats" if any(ours[key] < naive[key] for key in names) else "ties with"
    figures = ", and ".join(
        f"its {name} is {format_number(ours[key])} against {format_number(naive[key])}"
        for key, name in names.items()
    )
    partly = f", on the {lost[0]}" if len(lost) == 1 else ""
    line = f"This model {verdict} seasonal naive, which repeats the last season{partly}: {figures}."
    if found["series"] > 1:
        line += (
            f" Seasonal naive has the better interval score in {found['series_lost']:,} of "
            f"{found['series']:,} series."
        )
    return line


def series_table(test: pd.DataFrame, level: float) -> pd.DataFrame:
    """A line for each value of the column ``series``, the least covered first."""
    by_series, hit, clusters = test.groupby("series"), hits(test), Clusters.of(test)
    weight = test.get("weight", pd.Series(1.0, test.index))

    def means(values: pd.Series) -> pd.Series:
        sums = pd.DataFrame({"sum": values * weight, "weight": weight.where(values.notna())})
        sums = sums.groupby(test["series"]).sum()
        return sums["sum"] / sums["weight"]

    held = {
        n: Observed.of(hit[own], clusters.take(own))[:3] for n, own in by_series.indices.items()
    }
    table = pd.DataFrame.from_dict(held, orient="index", columns=["cp", "cp_low", "cp_high"])
    table.insert(0, "rows", by_series.size())
    ours, naive = row_scores(test, level), row_scores(as_naive(test), level)
    table["iw"], table["interval_score"] = means(test["upper"] - test["lower"]), means(ours)
    table["naive_interval_score"] = means(naive)
    # On the rows that both forecast.
    table["score_ratio"] = means(ours.where(naive.notna())) / means(naive).replace(0, np.nan)
    return table.rename_axis("series").reset_index().sort_values("cp", kind="stable")


def series_in_words(table: pd.DataFrame, level: float) -> str:
    worst, short = table.iloc[0], table.loc[table["cp_high"] < level, "series"].tolist()
    line = (
        f"The least covered series is {worst['series']}, with {worst['cp']:.0%} of "
        f"{worst['rows']:,} rows (95% limits {worst['cp_low']:.0%} to {worst['cp_high']:.0%})."
    )
    if not short:
        return f"{line} None of the {len(table):,} series falls short by its own limits."
    return (
        f"{line} Of {len(table):,} series, {len(short):,} {'fall' if short[1:] else 'falls'} short "
        f"by such limits ({listed(short, _MOST_NAMED)}), which chance alone does to at most one in "
        "forty."
    )


def as_naive(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop(columns=list(NAIVE.values())).rename(columns=NAIVE)


def _figures(rows: pd.DataFrame, level: float) -> dict[str, float]:
    def mean(values: Any) -> float:
        return float(np.average(values, weights=row_weights(rows)))

    return {
        "cp": mean(hits(rows)),
        "iw": mean(rows["upper"] - rows["lower"]),
        "interval_score": interval_score(rows, level),
        "mae": mean((rows["y"] - rows["prediction"]).abs()),
    }


def row_scores(rows: pd.DataFrame, level: float) -> pd.Series:
    outside = np.maximum(rows["lower"] - rows["y"], rows["y"] - rows["upper"]).clip(0)
    return rows["upper"] - rows["lower"] + 2 / (1 - level) * outside
