"""How rows fared at a tolerance, and how the accepted ones did, for the terminal and the page."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from canet.metrics.clusters import Clusters
from canet.metrics.intervals import hits
from canet.metrics.verdict import Observed, skill_verdict
from canet.predictions.acceptance import CONFIDENCE


def tolerance_lines(rows: pd.DataFrame, facts: Mapping[str, Any], scored_on: str) -> list[str]:
    """``facts`` are those under ``tolerance`` in ``run.json``."""
    lines, clusters = [], Clusters.of(rows)
    by_weight = ", by weight" * ("weight" in rows)
    if (within := facts["within"]) is not None:
        distance = f"each row's {within!r}" if facts["by_row"] else within
        lines.append(
            f"On {scored_on}, {Observed.of(hits(rows), clusters)} of the outcomes{by_weight} are "
            f"within {distance} of the prediction."
        )
        lines.append(skill_verdict(rows).replace("estimate", "estimate at this tolerance", 1))
    if facts["accept"] is not None:
        accepted = rows["accepted"].to_numpy(bool)
        lines.append(
            f"Accepted {accepted.sum():,} of {scored_on} ({clusters.mean(accepted):.1%}"
            f"{by_weight}), and referred {(~accepted).sum():,}."
        )
        lines += right_in_words(rows, facts["accept"])
        lines += guarantee_in_words(facts["accept"]) * (
            facts["guaranteed"] and bool(accepted.any())
        )
    return lines


def right_in_words(rows: pd.DataFrame, accept: float) -> list[str]:
    """Whether enough of the accepted rows were inside their bounds. Nothing if none is accepted."""
    if not len(rows := rows[rows["accepted"].to_numpy(bool)]):
        return []
    observed, aim = Observed.of(hits(rows), Clusters.of(rows)), f"the {100 * accept:g}% asked for"
    if observed.high < accept:
        verdict = f", which falls short of {aim}"
    elif observed.clusters.too_few:
        verdict = f"; that is too few {observed.clusters.counted} to say whether {aim} holds"
    else:
        verdict = f", which {'exceeds' if observed.low > accept else 'agrees with'} {aim}"
    by_weight = ", by weight" * ("weight" in rows)
    return [f"Of the accepted rows{by_weight}, {observed} are right{verdict}."]


def guarantee_in_words(accept: float) -> list[str]:
    return [
        f"With probability {CONFIDENCE:g} over the calibration rows, at least {100 * accept:g}% of "
        "the accepted rows are right, as long as new rows are like those."
    ]
