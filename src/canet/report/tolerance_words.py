"""How rows fared at a tolerance, and how the accepted ones did, for the terminal and the page."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from canet.evaluation.evaluation import Evaluation
from canet.evaluation.words import by_weight, skill_in_words, verdict_in_words
from canet.predictions.acceptance import CONFIDENCE


def tolerance_lines(evaluation: Evaluation, facts: Mapping[str, Any], scored_on: str) -> list[str]:
    """``facts`` are those under ``tolerance`` in ``run.json``."""
    lines, weighed = [], by_weight(evaluation)
    if (accept := facts["accept"]) is not None:
        accepted = evaluation.rows["accepted"].to_numpy(bool)
        lines.append(
            f"Accepted {accepted.sum():,} of {scored_on} ({evaluation.clusters.mean(accepted):.1%}"
            f"{weighed}), and referred {(~accepted).sum():,}."
        )
        lines += right_in_words(evaluation.rows, accept)
        if facts["guaranteed"] and accepted.any():
            lines.append(guarantee_in_words(accept))
    if (within := facts["within"]) is not None:
        distance = f"each row's {within!r}" if facts["by_row"] else within
        lines.append(
            f"On {scored_on}, {evaluation.coverage} of the outcomes{weighed} are within {distance} "
            "of the prediction."
        )
        lines.append(skill_in_words(evaluation, "The coverage estimate at this tolerance"))
    return lines


def right_in_words(rows: pd.DataFrame, accept: float) -> list[str]:
    """Whether enough of the accepted rows were inside their bounds. Nothing if none is accepted."""
    if not len(accepted := Evaluation(rows[rows["accepted"].to_numpy(bool)], accept)):
        return []
    verdict = verdict_in_words(accepted, f"the {100 * accept:g}% asked for")
    return [f"Of the accepted rows{by_weight(accepted)}, {accepted.coverage} are right{verdict}"]


def guarantee_in_words(accept: float) -> str:
    return (
        f"With probability {CONFIDENCE:g} over the calibration rows, at least {100 * accept:g}% of "
        "the accepted rows are right, as long as new rows are like those."
    )
