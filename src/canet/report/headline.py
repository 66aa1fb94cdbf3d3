"""What a run's figures mean, in plain words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from canet.evaluation.evaluation import Evaluation
from canet.evaluation.words import by_weight, censoring_in_words, coverage_in_words, skill_in_words
from canet.metrics.verdict import Observed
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


def doubts_in_words(run: dict[str, Any]) -> list[str]:
    """The verdict begins with these."""
    doubts = [f"Warning: {message.rstrip('.')}." for message in leading_warnings(run)]
    return [*doubts, run["too_good"]["words"]] if "too_good" in run else doubts


def _level_in_words(evaluation: Evaluation, run: dict[str, Any]) -> list[str]:
    doubts = doubts_in_words(run)
    if not run["test_rows"]:
        return [
            *doubts,
            f"{NO_TEST} On the {len(evaluation):,} training rows that calibrated or validated the "
            f"model, the intervals held {evaluation.coverage.share:.1%} of the "
            f"outcomes{by_weight(evaluation)}.",
        ]
    verdict = coverage_in_words(evaluation, run["scored_on"])
    if "too_good" in run:
        verdict = f"What follows holds only if the forecast is as good on new rows. {verdict}"
    if leading_warnings(run):
        verdict = f"A random split says nothing of new units or later times. {verdict}"
    return [*doubts, verdict]


def headline(
    evaluation: Evaluation,
    run: dict[str, Any],
    findings: pd.DataFrame,
    of_source: Sequence[str] = (),
) -> list[str]:
    """What the page and the terminal both say first."""
    lines = [
        *_level_in_words(evaluation, run),
        *censoring_in_words(evaluation),
        *of_source,
        *failures_in_words(evaluation, findings, others=bool(run.get("short_series"))),
        _width_in_words(evaluation, run["target"]),
    ]
    return [*lines, _estimate_in_words(evaluation)] if run["test_rows"] else lines


def _listed(groups: pd.DataFrame) -> str:
    named = [
        f"{g.group}: {g.rows:,} {'row' if g.rows == 1 else 'rows'}, with {g.cp:.0%} coverage"
        for g in groups[:_MOST_NAMED].itertuples()
    ]
    if len(groups) > _MOST_NAMED:
        named.append(f"and {len(groups) - _MOST_NAMED:,} more")
    return "; ".join(named)


def failures_in_words(
    evaluation: Evaluation, findings: pd.DataFrame, others: bool = False
) -> list[str]:
    """With ``others``, a group that falls short has been named already."""
    level, planned = evaluation.level, findings[findings["kind"] == "planned"]
    found, audited = (findings[findings["kind"] == kind] for kind in ("found", "audited"))
    if len(found):
        lines = [f"The intervals fall clearly short in these rows: {_listed(found)}."]
    else:
        group = "other group" if others else "group"
        line = f"No {group} of rows was found in which the intervals fall clearly short"
        if len(planned):
            line += " of what was planned"
        if len(evaluation.clusters) * (1 - level) < 30:
            line += ", but so few rows can reveal only a gross failure"
        lines = [f"{line}."]
    if len(planned):
        lines.append(
            "These harder rows are covered less, as model.shape=balanced plans in return for "
            f"narrower intervals; model.shape=even aims at the level in each: {_listed(planned)}."
        )
    if len(empty := audited[audited["rows"] == 0]):
        listed = "; ".join(empty["group"][:_MOST_NAMED])
        if len(empty) > _MOST_NAMED:
            listed += "; ..."
        lines.append(f"These audited groups have no scored rows: {listed}.")
    if len(audited := audited[audited["rows"] > 0].sort_values("cp", kind="stable")):
        short = audited[audited["cp_high"] < level]
        lines.append(
            f"Audited groups: {len(audited):,}, of which {len(short):,} fall short by their own "
            f"95% limits. The least covered: {_listed(short if len(short) else audited[:1])}."
        )
    return lines


def _width_in_words(evaluation: Evaluation, target: str) -> str:
    if (unbounded := evaluation.metrics.get("unbounded")) is not None:
        return _open_width_in_words(unbounded, evaluation.metrics["iw"], target)
    rows, clusters, held = evaluation.rows, evaluation.clusters, evaluation.coverage.share
    width = clusters.mean(rows["upper"] - rows["lower"])
    errors = (rows["y"] - rows["prediction"]).abs()
    if not np.isfinite(width):
        return "Some or all intervals are one-sided, so they have no mean width."
    constant = 2 * np.quantile(errors, min(held, 1), weights=clusters.weight, method="inverted_cdf")
    return (
        f"Over all rows, the mean width is {format_cell(width)}, in the units of {target}. "
        "To hold as many outcomes around the same predictions, one width for all rows would be "
        f"{format_cell(constant)}."
    )


def _open_width_in_words(unbounded: float, width: float | None, target: str) -> str:
    mean = f"mean width is {format_cell(width)}, in the units of {target}."
    if not unbounded:
        return f"Over all rows, the {mean}"
    said = (
        f"{unbounded:.1%} of the intervals have no upper bound, as the outcome may well lie past "
        "all that was followed."
    )
    return said if width is None else f"{said} For the others, the {mean}"


def _estimate_in_words(evaluation: Evaluation) -> str:
    skill, estimate = skill_in_words(evaluation), evaluation.rows["coverage"].to_numpy()
    if evaluation.skill.verdict in ("absent", "constant") or len(evaluation) == 1:
        return skill
    least = np.argsort(estimate, kind="stable")[: max(len(estimate) // 10, 1)]
    clusters = evaluation.clusters.take(least)
    claimed, observed = clusters.mean(estimate[least]), Observed.of(evaluation.hit[least], clusters)
    return (
        f"{skill} For the {len(least):,} rows that it trusts least it claims {claimed:.1%} "
        f"coverage; of their outcomes, the intervals held {observed}."
    )
