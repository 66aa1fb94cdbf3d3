"""The conformal quantile."""

import math
from fractions import Fraction

import numpy as np

from canet.data.rows import Rows
from canet.errors import CaNetError


def _as_typed(level: float) -> Fraction:
    # In binary floating point 0.55 * 100 is 55.00000000000001, which would round up a rank.
    return Fraction(float(level)).limit_denominator(10**12)


def rows_needed(level: float) -> int:
    """The fewest calibration rows that support ``level``: 19 for 0.95."""
    return math.ceil(_as_typed(level) / (1 - _as_typed(level)))


def require_calibration_rows(n_rows: int, level: float, counted: str = "rows") -> None:
    if n_rows < rows_needed(level):
        raise CaNetError(
            f"level {level:g} needs at least {rows_needed(level)} calibration {counted} but there "
            f"are {n_rows}; add {counted} or lower the level"
        )


def calibration_split(
    rows: Rows, share: float, level: float, both_tails: bool = False
) -> np.ndarray:
    """A mask of the ``share`` of the rows that is set aside to calibrate, if they are enough."""
    held_out = rows.scheme.validation(share)
    aside, counted = rows.take(np.flatnonzero(held_out)).calibration_count()
    if aside < (needed := rows_needed((1 + level) / 2 if both_tails else level)):
        raise CaNetError(
            f"level {level:g} needs at least {needed} calibration {counted} but there are {aside};"
            f" train on {math.ceil(needed / share - 1e-9):,} {counted} or more, or lower the level"
        )
    return held_out


def conformal_quantile(
    scores: np.ndarray, level: float, units: int | None = None, weight: np.ndarray | None = None
) -> float:
    """The score of rank ``ceil(level * (n + 1))``.

    A new score exchangeable with ``scores`` is at most this with probability at least ``level``.
    If the scores come from fewer ``units``, it is the least score that has a share
    ``level * (units + 1) / units`` of the ``weight`` at or below it.
    """
    units = len(scores) if units is None else units
    require_calibration_rows(units, level)
    if weight is None:
        rank = math.ceil(_as_typed(level) * (units + 1) / units * len(scores))
        return float(np.partition(scores, rank - 1)[rank - 1])
    return float(conformal_quantiles(scores, np.asarray(level), units, weight))


def conformal_quantiles(
    scores: np.ndarray, levels: np.ndarray, units: int, weight: np.ndarray | None
) -> np.ndarray:
    """At many levels at once. One that the units are too few for gets the largest score."""
    order = np.argsort(scores)
    below = np.cumsum(np.ones(len(scores)) if weight is None else weight[order])
    shares = np.minimum(levels * (units + 1) / units, 1)
    found: np.ndarray = scores[order[np.searchsorted(below, shares * below[-1] * (1 - 1e-12))]]
    return found
