"""Numbers that stand for "missing", as -200 and 9999 often do: piles far from all other values."""

import re

import numpy as np

from canet.data.tables.rules import ColumnRules
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError, setting

_PILE = 3  # rows
_OUTERMOST = 3  # values at each end, since a wild value or another marker may lie beyond
_NINES = re.compile(r"99+(\.9+|[78])?|9[78]")


def find_markers(values: np.ndarray, rules: ColumnRules) -> list[float]:
    """The commonest first. Zero is never one."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    piles = (counts >= _PILE) & ~np.isin(distinct, [0, *rules.real])
    # Ratings and price lists are all piles, with gaps of any size.
    listed = len(distinct) <= 10 or (len(distinct) <= 50 and float(np.mean(counts >= _PILE)) > 0.5)
    found: set[int] = set()
    for inwards in (np.arange(len(distinct)), np.arange(len(distinct))[::-1]):
        for depth, place in enumerate(inwards[:-2][:_OUTERMOST], 1):
            if piles[place] and _stands_apart(distinct[place], distinct[inwards[depth:]], listed):
                found.update(each for each in inwards[:depth] if piles[each])
    return [float(distinct[place]) for place in sorted(found, key=lambda at: (-counts[at], at))]


def _stands_apart(value: float, others: np.ndarray, listed: bool) -> bool:
    """``others`` are the distinct values on one side of it, the nearest first."""
    gap, step = abs(value - others[0]), np.quantile(np.abs(np.diff(others)), 0.9)
    span = abs(others[0] - others[-1 if listed else -2])  # The farthest may be a wild one.
    alone_below_zero = value < 0 <= others.min() and value % 1 == 0
    nines = bool(_NINES.fullmatch(f"{abs(value):.15g}"))
    if listed:
        whole_scale = step <= 2  # such as ratings or counts
        return bool(gap > 5 * step and (value < 0 or (nines and whole_scale and gap > 2 * span)))
    if alone_below_zero:
        return bool(value <= -9 or gap > 5 * step)
    if nines or (value <= -100 and value % 100 == 0):
        return bool(gap > 5 * step and abs(value) > 2 * abs(others[0]))
    return bool(gap > 3 * span)


def refuse_markers(y: np.ndarray, rules: ColumnRules, trained: Scale | None = None) -> None:
    """In new outcomes, a pile within the ``trained`` range is as real as it was then."""
    markers = find_markers(y, rules)
    if trained:
        markers = [value for value in markers if not trained.low <= value <= trained.high]
    if markers:
        shown = [int(value) if value.is_integer() else value for value in markers]
        raise CaNetError(
            f"the target is {' or '.join(map(str, shown))} in {np.isin(y, markers).sum():,} rows, "
            "far from all its other values; if that means 'missing', remove those rows or set "
            f"{setting('data.missing', shown)}, and if it is real, set "
            f"{setting('data.real', shown)}"
        )
