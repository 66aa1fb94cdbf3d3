"""What a run's figures mean, in plain words."""

from typing import Any

import numpy as np
import pandas as pd

from canet.metrics.clusters import Clusters
from canet.metrics.intervals import hits
from canet.metrics.verdict import Observed, coverage_verdict, skill_verdict
from canet.report.names import format_cell

NO_TEST = (
    "There was no test (data.test_share=0), so nothing here shows whether the level holds on new "
    "rows."
)
# A saved run keeps only its warnings' words, and these mark the one about dependent rows.
_DEPENDENCE = "the rows are not independent"
_MOST_NAMED = 4


def leading_warnings(run: dict[str, Any]) -> list[str]:
    """Those that put the verdict itself in doubt."""
    return [message for message in run["warnings"] if _DEPENDENCE in message]


def _level_in_words(rows: pd.DataFrame, run: dict[str, Any]) -> list[str]:
    doubts = [f"Warning: {message.rstrip('.')}." for message in leading_warnings(run)]
    if not run["test_rows"]:
        return [
            *doubts,
            f"{NO_TEST} On the {len(rows):,} training rows that calibrated or validated the model, "
            f"the intervals held {hits(rows).mean():.1%} of the outcomes.",
        ]
    verdict = coverage_verdict(rows, run["level"], run["scored_on"])
    if doubts:
        verdict = f"A random split says nothing of new units or later times. {verdict}"
    return [*doubts, verdict]


def headline(rows: pd.DataFrame, run: dict[str, Any], findings: pd.DataFrame) -> list[str]:
    """What the page and the terminal both say first."""
    return [
        *_level_in_words(rows, run),
        *naive_in_words(run),
        *failures_in_words(rows, findings, run["level"]),
        _width_in_words(rows, run),
        *[" ".join(_estimate_in_words(rows))] * bool(run["test_rows"]),
    ]


def naive_in_words(run: dict[str, Any]) -> list[str]:
    """Whether a forecaster earns its keep."""
    if "forecast" not in run:
        return []
    if not (found := run["forecast"].get("comparison")):
        why = "The series are too short" if run["test_rows"] else "There are no test rows"
        return [f"{why} to compare this model with seasonal naive, which repeats the last season."]
    names = {"interval_score": "interval score", "mae": "mean absolute error"}
    ours, naive = found["model"], found["naive"]
    lost = [name for key, name in names.items() if ours[key] > naive[key]]
    if lost:
        verdict = "loses to"
    else:
        verdict = "beats" if any(ours[key] < naive[key] for key in names) else "ties with"
    figures = ", and ".join(
        f"its {name} is {format_cell(ours[key])} against {format_cell(naive[key])}"
        for key, name in names.items()
    )
    partly = f", on the {lost[0]}" if len(lost) == 1 else ""
    line = f"This model {verdict} seasonal naive, which repeats the last season{partly}: {figures}."
    if found["series"] > 1:
        line += (
            f" Seasonal naive has the better interval score in {found['series_lost']:,} of "
            f"{found['series']:,} series."
        )
    return [line]


def _listed(groups: pd.DataFrame) -> str:
    named = [
        f"{g.group}: {g.rows:,} row{'s' * (g.rows != 1)}, with {g.cp:.0%} coverage"
        for g in groups[:_MOST_NAMED].itertuples()
    ]
    more = [f"and {len(groups) - _MOST_NAMED:,} more"] * (len(groups) > _MOST_NAMED)
    return "; ".join(named + more)


def failures_in_words(rows: pd.DataFrame, findings: pd.DataFrame, level: float) -> list[str]:
    found, audited = (findings[findings["kind"] == kind] for kind in ("found", "audited"))
    if len(found):
        lines = [f"The intervals fall clearly short in these rows: {_listed(found)}."]
    else:
        few = len(Clusters.of(rows)) * (1 - level) < 30
        lines = [
            "No group of rows was found in which the intervals fall clearly short"
            + " of what was planned" * bool((findings["kind"] == "planned").any())
            + (", but so few rows can reveal only a gross failure." if few else ".")
        ]
    if len(planned := findings[findings["kind"] == "planned"]):
        lines.append(
            "These harder rows are covered less, as model.shape=balanced plans in return for "
            f"narrower intervals; model.shape=even aims at the level in each: {_listed(planned)}."
        )
    if len(empty := audited[audited["rows"] == 0]):
        listed = "; ".join(empty["group"][:_MOST_NAMED]) + "; ..." * (len(empty) > _MOST_NAMED)
        lines.append(f"These audited groups have no scored rows: {listed}.")
    if len(audited := audited[audited["rows"] > 0].sort_values("cp", kind="stable")):
        short = audited[audited["cp_high"] < level]
        lines.append(
            f"Audited groups: {len(audited):,}, of which {len(short):,} fall short by their own "
            f"95% limits. The least covered: {_listed(short if len(short) else audited[:1])}."
        )
    return lines


def _width_in_words(rows: pd.DataFrame, run: dict[str, Any]) -> str:
    clusters, errors = Clusters.of(rows), (rows["y"] - rows["prediction"]).abs()
    width, held = clusters.mean(rows["upper"] - rows["lower"]), clusters.mean(hits(rows))
    if not np.isfinite(width):
        return "Some or all intervals are one-sided, so they have no mean width."
    constant = 2 * np.quantile(errors, min(held, 1), weights=clusters.weight, method="inverted_cdf")
    return (
        f"Over all rows, the mean width is {format_cell(width)}, in the units of {run['target']}. "
        "To hold as many outcomes around the same predictions, one width for all rows would be "
        f"{format_cell(constant)}."
    )


def _estimate_in_words(rows: pd.DataFrame) -> list[str]:
    estimate = rows["coverage"].to_numpy()
    if np.isnan(estimate).any() or np.ptp(estimate) < 1e-9:
        return [skill_verdict(rows)]
    least = np.argsort(estimate, kind="stable")[: max(len(rows) // 10, 1)]
    observed = Observed.of(hits(rows)[least], Clusters.of(rows).take(least))
    return [
        skill_verdict(rows),
        f"For the {len(least):,} rows that it trusts least it claims {estimate[least].mean():.1%} "
        f"coverage; of their outcomes, the intervals held {observed}.",
    ]
