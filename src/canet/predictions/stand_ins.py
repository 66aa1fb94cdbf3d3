"""Stand-ins for the outcomes of held-out rows, which a model must not hold."""

from dataclasses import replace

import numpy as np

from canet.predictions.acceptance import TrialRows
from canet.predictions.calibration import outcome_ranks
from canet.predictions.coverage import CoverageEstimate
from canet.predictions.distribution import Distribution

_BLOCK = 20  # rows that exchange their ranks
_BLOCKS_OF_LIKE_SPREAD = 3
_RANK_STEP, _FURTHEST_RANK = 1 / 64, 20  # in log odds
_LEAST_STRATUM = 10  # rows; the pool of a smaller one would show whose ranks it holds
_REACH_STEPS, _ERROR_STEPS = 32, 16  # in each doubling
_KEPT_STEPS = 32  # in each spread


def with_stand_ins(estimate: CoverageEstimate) -> CoverageEstimate:
    """Each outcome becomes its row's quantile at a rank from among rows of like spread and chance.

    So such rows miss as often as they did. The fitted level's recalibration stays as it is.
    """
    order = _like_rows_together(estimate)
    rows, places = estimate.held_out.take(order), np.arange(len(order))
    ranks = outcome_ranks(rows.mixture, estimate.y[order], rows.support)
    # Sorted before they are dealt, so that knowing the seed does not undo the exchange.
    blocks = places // _BLOCK
    dealt = np.lexsort((np.random.default_rng(0).random(len(order)), blocks))
    donors = np.lexsort((ranks, blocks))[dealt]
    coarse = (ranks[donors].clip(-_FURTHEST_RANK, _FURTHEST_RANK) // _RANK_STEP + 0.5) * _RANK_STEP
    y = rows.support.nearest(rows.mixture.quantile(coarse))
    weight = None if estimate.weight is None else estimate.weight[order][donors]
    return replace(estimate, held_out=_with_coarse_kept(_unmatchable(rows)), y=y, weight=weight)


def _like_rows_together(estimate: CoverageEstimate) -> np.ndarray:
    rows = estimate.held_out
    chance = estimate.intervals(rows, rows.calibration.level).coverage.round(9)
    by_spread = np.lexsort((rows.mixture.spread, rows.strata))
    bands = np.argsort(by_spread) // (_BLOCK * _BLOCKS_OF_LIKE_SPREAD)
    return np.lexsort((rows.mean, rows.mixture.spread, chance, bands))


def _unmatchable(rows: Distribution) -> Distribution:
    """Only the true outcome would give a row both a score and a rank that the pools hold."""
    assert rows.intervals
    spread = rows.mixture.spread
    below, above = (
        spread * _rounded_up(reach / spread, _REACH_STEPS) * 2 ** (-0.5 / _REACH_STEPS)
        for reach in (rows.intervals.below, rows.intervals.above)
    )
    strata = np.where(np.bincount(rows.strata)[rows.strata] < _LEAST_STRATUM, 0, rows.strata)
    return replace(rows, strata=strata, intervals=replace(rows.intervals, below=below, above=above))


def _with_coarse_kept(rows: Distribution) -> Distribution:
    """Another model's prediction would name its row. It becomes a rounded offset from the mean."""
    if rows.kept is None:
        return rows
    # Towards zero, so that a tolerance in percent does not grow.
    step, sign = rows.mixture.spread / _KEPT_STEPS, np.sign(rows.kept)
    size = sign * rows.mean + step * np.floor(sign * (rows.kept - rows.mean) / step)
    kept = sign * size.clip(0)
    # Whole outcomes lie on the very edge of a whole tolerance around a whole prediction.
    whole = rows.support.whole & (rows.kept % 1 == 0)
    return replace(rows, kept=np.where(whole, kept.round(), kept))


def with_rounded_errors(trial: TrialRows) -> TrialRows:
    """Each error loses its sign and is rounded up, so that a test of a tolerance stays valid."""
    order = np.lexsort((trial.distribution.mixture.spread, trial.distribution.mean))
    rows = trial.distribution.take(order)
    errors = np.abs(trial.y[order] - rows.prediction()) / rows.mixture.spread
    rounded = rows.mixture.spread * _rounded_up(errors, _ERROR_STEPS)
    rows = _with_coarse_kept(rows)
    return TrialRows(rows, rows.prediction() + rounded)


def _rounded_up(sizes: np.ndarray, steps: int) -> np.ndarray:
    with np.errstate(divide="ignore"):  # Zero stays zero.
        rounded: np.ndarray = 2 ** (np.ceil(np.log2(sizes) * steps) / steps)
    return rounded
