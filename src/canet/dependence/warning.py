"""Warnings for a user whose rows are not independent, of a method that cannot allow for that."""

import logging
import warnings

import numpy as np
import pandas as pd

from canet.data.rows import Rows
from canet.data.tables.encoding import Encoder
from canet.dependence import blocked
from canet.dependence.blocked import Finding
from canet.dependence.candidates import candidates_of
from canet.errors import DependenceWarning, setting_in_both_forms

_WORDING = {"group": ("cluster by", "new units"), "time": ("run on in", "later rows")}


def warn_of_dependence(
    table: pd.DataFrame,
    rows: Rows,
    encoder: Encoder,
    level: float,
    also: str = "",
) -> bool:
    """``rows`` are those of ``table``, with y standardised.

    Returns whether it warned. ``also`` is then said in the same warning.
    """
    try:
        with np.errstate(all="ignore"):
            findings = find_dependence(table, rows, encoder, level)
    except Exception:  # Advice is never worth a finished fit.
        logging.getLogger(__name__).debug("the check for dependent rows failed", exc_info=True)
        return False
    if findings:
        message = _message(findings, level) + (f". Also, {also}" if also else "")
        warnings.warn(message, DependenceWarning, stacklevel=4)
    return bool(findings)


def find_dependence(
    table: pd.DataFrame, rows: Rows, encoder: Encoder, level: float
) -> dict[str, Finding]:
    """What was found for the keys ``group`` and ``time``."""
    if not (some := candidates_of(table, rows, encoder)):
        return {}
    found = {
        "group": blocked.check_units(some.features, some.y, some.units, level),
        "time": blocked.check_time(some.features, some.y, some.moments, level),
    }
    return {key: finding for key, finding in found.items() if finding}


def _message(findings: dict[str, Finding], level: float) -> str:
    parts = []
    for key, (column, covered) in findings.items():
        verb, new_rows = _WORDING[key]
        advice = setting_in_both_forms(f"data.{key}", column)
        parts.append(
            f"{verb} {column!r}, where a trial on {new_rows} covers {covered:.0%} at a level of "
            f"{100 * level:g}%; to predict {new_rows}, set {advice}"
        )
    return "the rows are not independent: errors " + ". They also ".join(parts)
