"""A search for the rows on which intervals fail, with an error rate that allows for the search.

Every candidate is fixed without regard to the outcomes, and gets an exact binomial test. Each of
four families has a quarter of the error rate, which its candidates share as in Bonferroni's rule.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, xlogy

from canet.metrics.clusters import Clusters

FALSE_ALARMS = 0.05
_FAMILIES = 4  # categories, thresholds, ranges and pairs
MOST_FAILURES = 4
_TOO_OFTEN = 1.5  # A lesser excess of misses is not worth a finding, however certain.
_FINE = np.array([0.005, 0.01, 0.02, 0.035, *np.arange(1, 20) / 20, 0.965, 0.98, 0.99, 0.995])
_COARSE = np.array([0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9])
_PAIRED_CATEGORIES, _PAIRED_CONDITIONS, _CONFIRMED = 12, 300, 30
# Columns explain more than the model's own outputs do, so those must be clearly better.
_OUTPUT_HANDICAP = 1e3


@dataclass(frozen=True)
class Variable:
    name: str
    values: np.ndarray  # numbers, or indices into ``labels``; NaN for a blank
    labels: list[str] | None = None
    is_derived: bool = False  # no column of the table, such as the width


@dataclass(frozen=True)
class Condition:
    """``low < value <= high``; or a blank, if both are NaN."""

    variable: Variable
    low: float
    high: float

    def holds(self) -> np.ndarray:
        values = self.variable.values
        if math.isnan(self.low):
            return np.isnan(values)
        return (self.low < values) & (values <= self.high)


class Failure(NamedTuple):
    conditions: tuple[Condition, ...]
    rows: np.ndarray  # a mask
    p_value: float  # corrected for the search
    planned: bool = False  # short of the level, but not clearly of what the model planned


class _Candidate(NamedTuple):
    log_p: float  # corrected
    conditions: tuple[Condition, ...]
    correction: float
    planned: bool = False

    def rank(self) -> float:
        outputs = sum(each.variable.is_derived for each in self.conditions)
        return self.log_p + outputs * max(math.log(_OUTPUT_HANDICAP), -0.1 * self.log_p)


def log_tail(
    rows: np.ndarray, misses: np.ndarray, allowed: float, too_often: float = _TOO_OFTEN
) -> np.ndarray:
    """Of the chance of so many misses or more, or of Chernoff's bound where that underflows."""
    with np.errstate(all="ignore"):
        exact = np.log(betainc(misses, rows - misses + 1, allowed))
        logs = np.where(exact > -600, exact, np.minimum(-_surprise(rows, misses, allowed), -600))
    return np.where(misses >= np.maximum(too_often * allowed * rows, 1e-9), logs, 0.0)


def _surprise(rows: np.ndarray, misses: np.ndarray, allowed: float) -> np.ndarray:
    """The log likelihood ratio of the rows' own rate of misses, if that is higher."""
    rate = np.maximum(misses / np.maximum(rows, 1e-9), allowed)
    ratio: np.ndarray = xlogy(misses, rate / allowed) + xlogy(
        rows - misses, (1 - rate) / (1 - allowed)
    )
    return ratio


def find_failures(
    variables: Sequence[Variable],
    hit: np.ndarray,
    level: float,
    clusters: Clusters,
    plan: np.ndarray | None = None,
    pairs: bool = True,
) -> list[Failure]:
    """The clearest first. Each further one must stand without the rows of those before it.

    ``plan`` is the chance of a miss that the model meant each row to have.
    """
    failures: list[Failure] = []
    left = np.ones(len(hit), dtype=bool)
    for _ in range(2 * MOST_FAILURES):
        if len(failures) == MOST_FAILURES or not left.any():
            break
        # If the level is missed everywhere, a finding must be worse than everywhere.
        allowed = max(1 - level, float(np.mean(~hit[left])))
        if allowed > 0.99:
            break
        singles = _singles(variables, left, ~hit, allowed)
        paired = _pairs(variables, left, ~hit, allowed) if pairs else ()
        ranked = sorted([*singles, *paired], key=_Candidate.rank)
        tested = (
            _confirm(each, left, hit, allowed, clusters, plan) for each in ranked[:_CONFIRMED]
        )
        if not (best := min(filter(None, tested), key=lambda each: each.planned, default=None)):
            break
        conditions = _sharpened(best.conditions, left, ~hit, allowed)
        rows = rows_of(conditions)
        earlier = [each.rows for each in failures if best.planned or not each.planned]
        overlaps = any(2 * (rows & own).sum() > min(rows.sum(), own.sum()) for own in earlier)
        if not overlaps and clusters.take(rows).mean(hit[rows]) < level:
            failures.append(Failure(conditions, rows, math.exp(best.log_p), best.planned))
        left &= ~rows
    return failures


def rows_of(conditions: Sequence[Condition]) -> np.ndarray:
    rows: np.ndarray = np.all([each.holds() for each in conditions], axis=0)
    return rows


def _edges(variable: Variable, left: np.ndarray, shares: np.ndarray) -> np.ndarray:
    values = variable.values[left & ~np.isnan(variable.values)]
    if variable.labels is not None or not len(values):
        return np.arange(-1.0, len(variable.labels or []))
    cuts = np.unique(np.quantile(values, shares, method="lower"))
    return np.concatenate([[-np.inf], cuts[cuts < values.max()], [np.inf]])


def _singles(
    variables: Sequence[Variable], left: np.ndarray, miss: np.ndarray, allowed: float
) -> Iterator[_Candidate]:
    """The best of each family in each variable. A variable has an equal share of the error rate."""
    for variable in variables:
        values, missed, edges = variable.values[left], miss[left], _edges(variable, left, _FINE)
        bins = np.searchsorted(edges, values)  # Blanks come last.
        totals = [np.bincount(bins, each, len(edges) + 1) for each in (None, missed)]
        first, last = (
            np.triu_indices(len(edges), 1)
            if variable.labels is None
            else np.arange(len(edges) - 1) + np.array([[0], [1]])
        )
        rows, misses = (np.append(np.cumsum(t)[last] - np.cumsum(t)[first], t[-1]) for t in totals)
        low, high = np.append(edges[first], np.nan), np.append(edges[last], np.nan)
        is_category = np.isnan(low) | (variable.labels is not None)
        family = np.where(is_category, 0, np.where(np.isinf(low) | np.isinf(high), 1, 2))
        logs = log_tail(rows, misses, allowed)
        for own in (np.flatnonzero((family == number) & (rows > 0)) for number in range(3)):
            if len(own):
                best, correction = (
                    own[logs[own].argmin()],
                    math.log(_FAMILIES * len(variables) * len(own)),
                )
                if logs[best] + correction < math.log(FALSE_ALARMS):
                    condition = Condition(variable, low[best], high[best])
                    yield _Candidate(logs[best] + correction, (condition,), correction)


def _coarse_conditions(variable: Variable, left: np.ndarray) -> list[Condition]:
    if variable.labels is not None:
        counts = np.bincount(variable.values[left & ~np.isnan(variable.values)].astype(int))
        common = np.argsort(-counts, kind="stable")[:_PAIRED_CATEGORIES]
        return [Condition(variable, code - 1, code) for code in common]
    cuts = _edges(variable, left, _COARSE)[1:-1]
    return [Condition(variable, *ends) for cut in cuts for ends in ((-np.inf, cut), (cut, np.inf))]


def _pairs(
    variables: Sequence[Variable], left: np.ndarray, miss: np.ndarray, allowed: float
) -> Iterator[_Candidate]:
    """Only promising conditions are paired, but the correction counts every pair."""
    conditions = [each for variable in variables for each in _coarse_conditions(variable, left)]
    if len(conditions) < 2:
        return
    correction = math.log(_FAMILIES * math.comb(len(conditions), 2))
    masks = (each.holds() & left for each in conditions)
    alone = np.array([(mask.sum(), (mask & miss).sum()) for mask in masks])
    promising = np.argsort(-_surprise(alone[:, 0], alone[:, 1], allowed), kind="stable")
    conditions = [conditions[index] for index in promising[:_PAIRED_CONDITIONS]]
    inside = np.array([each.holds()[left] for each in conditions], dtype=np.float32)
    first, second = np.triu_indices(len(conditions), 1)
    rows, misses = (
        (own @ own.T)[first, second].astype(float) for own in (inside, inside[:, miss[left]])
    )
    for index in np.argsort(-_surprise(rows, misses, allowed), kind="stable")[:_CONFIRMED]:
        log_p = float(log_tail(rows[index], misses[index], allowed)) + correction
        pair = conditions[first[index]], conditions[second[index]]
        if log_p < math.log(FALSE_ALARMS) and pair[0].variable is not pair[1].variable:
            yield _Candidate(log_p, pair, correction)


def _confirm(
    candidate: _Candidate,
    left: np.ndarray,
    hit: np.ndarray,
    allowed: float,
    clusters: Clusters,
    plan: np.ndarray | None,
) -> _Candidate | None:
    """Tests again, with rows in units or moments counted as what they are worth."""
    rows = rows_of(candidate.conditions) & left
    own = clusters.take(rows)
    worth = np.array(own.effective_rows(hit[rows]))
    misses, limit = worth * own.mean(~hit[rows]), math.log(FALSE_ALARMS) - candidate.correction
    if (log_p := float(log_tail(worth, misses, allowed))) >= limit:
        return None
    meant = allowed if plan is None else max(allowed, own.mean(plan[rows]))
    planned = meant > allowed and float(log_tail(worth, misses, meant, too_often=1)) >= limit
    return candidate._replace(log_p=log_p + candidate.correction, planned=planned)


def _sharpened(
    conditions: tuple[Condition, ...], left: np.ndarray, miss: np.ndarray, allowed: float
) -> tuple[Condition, ...]:
    """Each threshold moves to where the misses begin. A condition that then adds little goes."""

    def surprise(some: Sequence[Condition]) -> float:
        rows = rows_of(some) & left
        return float(_surprise(rows.sum(), (rows & miss).sum(), allowed))

    current = list(conditions)
    for _ in range(2):
        for place, condition in enumerate(current):
            for end in ("low", "high") if condition.variable.labels is None else ():
                if math.isfinite(getattr(condition, end)):
                    opened = replace(current[place], **{end: np.inf if end == "high" else -np.inf})  # type: ignore[arg-type]
                    rows = rows_of([*current[:place], opened, *current[place + 1 :]]) & left
                    cut = _best_cut(condition.variable.values[rows], miss[rows], end, allowed)
                    current[place] = replace(opened, **{end: cut})  # type: ignore[arg-type]
    simpler = [[each] for each in current] if len(current) > 1 else _open_ended(current[0])
    best = max(simpler, key=surprise, default=current)
    return tuple(best if surprise(best) > 0.9 * surprise(current) - 2 else current)


def _open_ended(condition: Condition) -> list[list[Condition]]:
    if condition.variable.labels is not None or not math.isfinite(condition.low + condition.high):
        return []
    return [[replace(condition, low=-np.inf)], [replace(condition, high=np.inf)]]


def _best_cut(values: np.ndarray, miss: np.ndarray, end: str, allowed: float) -> float:
    distinct, which = np.unique(values, return_inverse=True)
    rows, misses = np.bincount(which).cumsum(), np.bincount(which, miss).cumsum()
    if end == "high":
        return float(distinct[_surprise(rows, misses, allowed).argmax()])
    above = _surprise(
        rows[-1] - np.append(0, rows[:-1]), misses[-1] - np.append(0, misses[:-1]), allowed
    )
    return float(np.append(np.nextafter(distinct[0], -np.inf), distinct)[above.argmax()])
