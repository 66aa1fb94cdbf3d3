"""Accept or refer: the least chance of a hit at which enough of the accepted rows are right."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from canet.data.rows import Rows
from canet.predictions.distribution import Distribution
from canet.saving.format import record

CONFIDENCE = 0.9  # of the guarantee, over the draw of the calibration rows
# The estimates count for this many rows beside the hits, which are few among the surest rows.
_PRIOR_ROWS = 200
_THRESHOLDS = 50


class Acceptance(NamedTuple):
    threshold: float  # infinite if no row can be accepted
    guaranteed: bool = False


@record("trial rows")
@dataclass(frozen=True)
class TrialRows:
    """Independent rows that nothing was fitted on, with the distribution from before they came."""

    distribution: Distribution
    y: np.ndarray  # once the fit is over, stand-ins that are no nearer to the prediction


def independent_draws(rows: Rows) -> np.ndarray:
    """One row of each unit, kept with a chance in proportion to its weight: a binomial sample."""
    random = np.random.default_rng(len(rows))
    shuffled = random.permutation(len(rows))
    drawn = np.sort(shuffled[np.unique(rows.scheme.units[shuffled], return_index=True)[1]])
    kept: np.ndarray = drawn[random.random(len(drawn)) * rows.weights.max() <= rows.weights[drawn]]
    return kept


def estimated_threshold(
    chance: np.ndarray, hit: np.ndarray | None, evidence: np.ndarray, accept: float
) -> float:
    """The lowest at which the accepted held-out rows are right often enough.

    ``hit`` is None where the outcomes no longer speak for new rows, as after an update.
    """
    values, which = np.unique(-chance, return_inverse=True)
    count, expected, right = (
        np.bincount(which, evidence * each).cumsum()
        for each in (1.0, chance, chance if hit is None else hit)
    )
    share = expected / count + (right - expected) / (count + _PRIOR_ROWS)
    if len(enough := np.flatnonzero(share >= accept)):
        return float(-values[enough[-1]])
    # A new row may be surer than any of these. It then answers for itself.
    return accept if -values[0] < accept else np.inf


def tested_threshold(
    planned: np.ndarray, chance: np.ndarray, hit: np.ndarray, accept: float
) -> float:
    """Learn then Test (Angelopoulos et al.), with binomial tests in a fixed sequence.

    ``planned`` are other rows' chances. They set the sequence, which starts where a test is
    likeliest to pass, and ends at the first that fails.
    """
    planned = np.sort(planned)[::-1]
    places = np.unique(np.linspace(0, len(planned) - 1, _THRESHOLDS + 1)[1:].astype(int))
    counts = places + 1
    power = (planned.cumsum()[places] / counts - accept) * np.sqrt(counts)
    # With fewer rows than this, even no miss at all would prove nothing.
    enough = accept ** (counts * len(chance) / len(planned) / 1.5) <= 1 - CONFIDENCE
    passed = np.inf
    for threshold in planned[places[np.where(enough, power, -np.inf).argmax() :]]:
        own = hit[chance >= threshold]
        if not len(own) or bdtr((~own).sum(), len(own), 1 - accept) > 1 - CONFIDENCE:
            break
        passed = float(threshold)
    return passed
