"""A test for a rise in misses that may be looked at after every update.

It bets on misses from every possible starting point, with the same stake on each, so that a sound
past buys no credit (Shiryaev and Roberts). While no row's chance of a miss, given the past, exceeds
the tolerated one, the wealth less the stakes is a supermartingale. It then reaches 1 / FALSE_ALARMS
within STAKED_ROWS rows with at most that probability.

Rows of one unit or moment count for as many independent rows as the misses so far suggest. That
is an estimate, so for them the bound is approximate.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import logsumexp

from canet.saving.format import record

FALSE_ALARMS, STAKED_ROWS = 0.05, 5_000
# A sound model misses its level a little, and a long stream would take that for drift.
_TOLERATED_ODDS = 1.6
# Each bet is the best one against these multiples of the tolerated odds of a miss.
_ALTERNATIVES = np.array([[2.0], [4.0], [30.0]])
# In time, errors come in runs, so a miss that follows a miss is weaker evidence.
_RUN_DISCOUNT = 0.8
# The likeness of a step's rows, until the misses show it, and the weight of that guess. A unit's
# rows may be copies. A moment's are taken for nearly unrelated, or one bad day could never count.
_UNIT_GUESS, _MOMENT_GUESS = (1.0, 0.02), (0.008, 0.2)
# Misses that come together have heavier tails than their variance says.
_CAUTION = 4.0
_ALARM = -math.log(FALSE_ALARMS)
# Wealth above this is given up, so that the alarm ends soon after the drift does.
_MOST = _ALARM + 10
_NOTHING = -1e3  # the logarithm of no wealth, which JSON can hold


@record("drift test")
@dataclass(frozen=True)
class DriftTest:
    """A step is a row, a unit or a moment. Wealth is kept as its logarithm, for each bet."""

    steps: int = 0
    wealth: np.ndarray = field(default_factory=lambda: np.full(len(_ALTERNATIVES), _NOTHING))
    last_miss: float = 0.0
    # Page's cumulative sum, and where it last left zero: the likeliest start of the drift.
    excess: float = 0.0
    onset: str = ""
    alarm: bool = False
    ever_alarmed: bool = False
    last_rows: int = 0
    # Sums over neighbouring steps: how far they differ beyond chance, how far they could, and the
    # variance of the first sum by chance.
    differences: np.ndarray = field(default_factory=lambda: np.zeros(3))

    def after(
        self,
        misses: np.ndarray,
        rows: np.ndarray,
        level: float,
        in_time: bool,
        name: Callable[[int], str],
    ) -> Self:
        """Each step has a share of ``misses`` among its ``rows``. ``name`` says where a step is."""
        pairs = self._pairs(misses, rows)
        sums = self.differences + pairs.sum(axis=1)
        # The largest difference among these steps may be the start of the very drift.
        likeness = _likeness(sums - pairs[:, pairs[0].argmax()], in_time)
        worth = rows / (1 + (rows - 1) * likeness)
        gains = worth * _log_gains(misses, level, self.last_miss if in_time else None)
        stakes = np.log(worth / STAKED_ROWS / len(_ALTERNATIVES))
        growth = gains.cumsum(axis=1)
        entries = np.column_stack([self.wealth, stakes - (growth - gains)])
        wealth = np.logaddexp.accumulate(entries, axis=1)[:, 1:] + growth
        total = logsumexp(wealth, axis=0)
        above = total >= _ALARM
        # A drift that came and went within these steps is reported too, but only once.
        alarm = bool(above[-1] or (above.any() and not self.alarm))

        path = np.append(0, self.excess + growth[1])
        rise = path - np.minimum.accumulate(path)
        end = int(total.argmax()) + 1 if alarm else len(misses)
        start = int(np.flatnonzero(rise[:end] == 0)[-1])
        continues = (start == 0 and self.excess > 0) or (alarm and self.alarm)
        return type(self)(
            self.steps + len(misses),
            wealth[:, -1] - max(total[-1] - _MOST, 0),
            float(misses[-1]),
            min(float(rise[-1]), 2 * _MOST),
            self.onset if continues else name(start),
            alarm,
            alarm or self.alarm or self.ever_alarmed,
            int(rows[-1]),
            sums,
        )

    def _pairs(self, misses: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """What each step, with the one before it, adds to ``differences``."""
        earlier = np.append(self.last_miss, misses[:-1])
        earlier_rows = np.append(self.last_rows, rows[:-1])
        variance = (misses * (1 - earlier) + earlier * (1 - misses)) / 2
        chance = variance * (1 / rows + 1 / earlier_rows.clip(1)) / 2
        pairs = np.stack([(misses - earlier) ** 2 / 2 - chance, variance - chance, 3 * chance**2])
        return np.where(earlier_rows > 0, pairs, 0)


def _likeness(differences: np.ndarray, in_time: bool) -> float:
    """The correlation of the misses within a step, on the safe side."""
    beyond_chance, possible, noise = differences.clip(0)
    guess, weight = _MOMENT_GUESS if in_time else _UNIT_GUESS
    shown = _CAUTION * max(beyond_chance - 2 * math.sqrt(noise), 0)
    return float(min((shown + guess * weight) / (possible + weight), 1))


def _log_gains(misses: np.ndarray, level: float, last_miss: float | None) -> np.ndarray:
    """The mean over a step's rows."""
    odds = _TOLERATED_ODDS * (1 - level) / level
    tolerated, feared = odds / (1 + odds), 1 - 1 / (1 + _ALTERNATIVES * odds)
    bets = (feared - tolerated) / (tolerated * (1 - tolerated))
    if last_miss is not None:
        bets = bets * (1 - _RUN_DISCOUNT * np.append(last_miss, misses[:-1]))
    won, lost = np.log1p(bets * (1 - tolerated)), np.log1p(-bets * tolerated)
    gains: np.ndarray = misses * won + (1 - misses) * lost
    return gains
