"""Where a run's intervals fail, and what makes them wide, as tables for its folder."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from canet.data.sampling import sample_rows
from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Date
from canet.data.tables.rules import ColumnRules
from canet.evaluation.failures import Condition, find_failures, rows_of
from canet.evaluation.variables import (
    TableVariable,
    in_words,
    named_groups,
    output_variables,
    partition,
    series_variable,
    table_variables,
)
from canet.metrics.clusters import Clusters
from canet.metrics.intervals import hits
from canet.metrics.verdict import Observed

_MOST_ROWS = 100_000
_WORST_ROWS, _WORST_COLUMNS = 10, 12
_COLUMNS = ["kind", "group", "rows", "cp", "cp_low", "cp_high", "p_value", "by", "time"]
_MOST_CATEGORIES = 200  # With more, model.by would have too few rows in each.


def diagnose(
    encoder: Encoder,
    features: pd.DataFrame,
    rows: pd.DataFrame,
    level: float,
    audit: Sequence[str],
    most_miss: float = 1.0,
) -> dict[str, pd.DataFrame]:
    """The model may plan some rows to miss ``most_miss`` times as often as the level allows."""
    some = sample_rows(len(rows), _MOST_ROWS)
    variables, rows = table_variables(features.iloc[some], encoder), rows.iloc[some]
    plan, time = _plan(rows, level, most_miss), encoder.rules.roles(encoder.names).get("time")
    derived = output_variables(rows)
    if len(encoder.rules.series) > 1:
        derived.append(series_variable(features.iloc[some], encoder))
    return {
        "findings": _findings(variables, derived, rows, level, audit, plan, time),
        "widths": _widths(variables, rows),
    }


def check_audit(
    features: pd.DataFrame, columns: dict[str, Any] | None, audit: Sequence[str]
) -> None:
    """Refuse a group that cannot be audited, before a fit is spent."""
    if audit:
        with warnings.catch_warnings(action="ignore"):
            variables = table_variables(features, Encoder.fit(features, ColumnRules.parse(columns)))
        for text in audit:
            named_groups(text, variables)


def _plan(rows: pd.DataFrame, level: float, most_miss: float) -> np.ndarray | None:
    """Each row's planned chance of a miss: what its coverage says, up to the most that is meant."""
    if most_miss <= 1:
        return None
    claimed, most = 1 - rows["coverage"].to_numpy(float), min(most_miss * (1 - level), 0.99)
    # One coverage for all rows does not say which of them are the hard ones.
    return np.minimum(claimed, most) if np.ptp(claimed) > 1e-9 else np.full(len(rows), most)


def _findings(
    variables: list[TableVariable],
    derived: list[TableVariable],
    rows: pd.DataFrame,
    level: float,
    audit: Sequence[str],
    plan: np.ndarray | None,
    time: str | None,
) -> pd.DataFrame:
    hit, clusters = hits(rows), Clusters.of(rows)
    lines: list[tuple[Any, ...]] = []

    def line(kind: str, words: str, own: np.ndarray, p_value: float, *keys: str) -> None:
        lines.append(
            (
                kind,
                words,
                int(own.sum()),
                *Observed.of(hit[own], clusters.take(own))[:3],
                p_value,
                *keys,
            )
        )

    for conditions, own, p_value, planned in find_failures(
        [*variables, *derived], hit, level, clusters, plan
    ):
        words = " and ".join(map(in_words, conditions))
        by, late = _category(conditions), _latest(conditions, time)
        if not by and (mostly := _mostly(own, variables)):
            by, words = mostly[0], f"{words} (mostly where {mostly[0]} is {mostly[1]})"
        line("planned" if planned else "found", words, own, p_value, by, late)
    for conditions in (group for text in audit for group in named_groups(text, variables)):
        words = " and ".join(map(in_words, conditions))
        if (own := rows_of(conditions)).any():
            line("audited", words, own, np.nan, _category(conditions), _latest(conditions, time))
        else:
            lines.append(("audited", words, 0, *[np.nan] * 4, "", ""))
    return pd.DataFrame(lines, columns=_COLUMNS)


def _category(conditions: Sequence[Condition]) -> str:
    """The column by which calibrating would reach these rows."""
    columns = (each.variable for each in conditions if not each.variable.is_derived)
    return next((v.name for v in columns if v.labels and len(v.labels) <= _MOST_CATEGORIES), "")


def _latest(conditions: Sequence[Condition], time: str | None) -> str:
    """The column by which these are the latest rows, which is how drift shows."""
    for condition in conditions:
        variable = condition.variable
        is_time = variable.name == time or getattr(variable, "kind", None) is Date
        if is_time and condition.high == np.inf:
            return variable.name
    return ""


def _mostly(rows: np.ndarray, variables: list[TableVariable]) -> tuple[str, str] | None:
    """A column, and up to four of its categories that are nearly the same rows as these."""
    for variable in variables:
        if variable.labels is not None:
            codes = np.nan_to_num(variable.values, nan=len(variable.labels)).astype(int)
            inside, overall = (
                np.bincount(own, minlength=len(variable.labels) + 1)[:-1]
                for own in (codes[rows], codes)
            )
            top = [
                code
                for code in np.argsort(-inside, kind="stable")[:4]
                if inside[code] >= 0.1 * rows.sum()
            ]
            own, theirs = inside[top].sum(), overall[top].sum()
            # Categories that are as common among all rows say nothing of these.
            telling = own * len(rows) >= 1.25 * theirs * rows.sum()
            if telling and own >= max(0.7 * rows.sum(), 0.4 * theirs):
                return variable.name, " or ".join(variable.labels[code] for code in top)
    return None


def _widths(variables: list[TableVariable], rows: pd.DataFrame) -> pd.DataFrame:
    """For each column alone, the share of the variance in the widths that it explains."""
    width, lines = (rows["upper"] - rows["lower"]).to_numpy(float), []
    varies = np.isfinite(width).all() and width.std() > 1e-6 * abs(width.mean())
    for variable in variables if varies else ():
        if variable.labels is not None and len(variable.labels) > min(len(rows) / 4, 200):
            continue
        groups = [(each, each.holds()) for each in partition(variable, 5)]
        named = [(width[own].mean(), in_words(each)) for each, own in groups if own.sum() >= 5]
        if len(named) > 1:
            within = sum(width[own].var() * own.sum() for _, own in groups) / (
                len(rows) - len(groups)
            )
            ends = *max(named)[::-1], *min(named)[::-1]
            lines.append((variable.name, max(1 - within / width.var(ddof=1), 0), *ends))
    columns = ["column", "explained", "widest", "widest_iw", "narrowest", "narrowest_iw"]
    return pd.DataFrame(lines, columns=columns).sort_values(
        "explained", ascending=False, kind="stable"
    )


def worst_rows(features: pd.DataFrame, rows: pd.DataFrame, numbers: pd.Index) -> pd.DataFrame:
    """The furthest misses, with their first columns. ``numbers`` are their places in the table."""
    outside = np.maximum(rows["lower"] - rows["y"], rows["y"] - rows["upper"]).to_numpy(float)
    worst = np.argsort(-outside, kind="stable")[: min(_WORST_ROWS, int((outside > 0).sum()))]
    figures = rows.iloc[worst][["y", "lower", "upper"]].set_axis(
        ["(outcome)", "(lower)", "(upper)"], axis=1
    )
    shown = features.iloc[worst].dropna(axis=1, how="all").iloc[:, :_WORST_COLUMNS]
    parts = [pd.DataFrame({"(row)": numbers[worst]}), figures, shown]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
