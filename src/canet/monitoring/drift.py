"""A test for a rise in misses that may be looked at after every update.

It bets on misses from every possible starting point, with stakes that sum to 1. While no step's
chance of a miss, given the past, exceeds the tolerated one, the wealth is a supermartingale. By
Ville's inequality it then ever reaches 1 / FALSE_ALARMS with at most that probability.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import logsumexp

from canet.saving.format import record

FALSE_ALARMS = 0.05
# A sound model misses its level a little, and a long stream would take that for drift.
_TOLERATED_ODDS = 1.6
# Each bet is the best one against these multiples of the tolerated odds of a miss.
_ALTERNATIVES = np.array([[2.0], [4.0], [30.0]])
# In time, errors come in runs, so a miss that follows a miss is weaker evidence.
_RUN_DISCOUNT = 0.8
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

    def after(
        self, misses: np.ndarray, level: float, in_time: bool, name: Callable[[int], str]
    ) -> Self:
        """``misses`` holds each step's share of misses, and ``name`` says where a step is."""
        gains = _log_gains(misses, level, self.last_miss if in_time else None)
        unstaked = 1 / np.log2(self.steps + np.arange(len(misses) + 1) + 2)
        stakes = np.log(-np.diff(unstaked) / len(_ALTERNATIVES))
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
        )


def _log_gains(misses: np.ndarray, level: float, last_miss: float | None) -> np.ndarray:
    odds = _TOLERATED_ODDS * (1 - level) / level
    tolerated, feared = odds / (1 + odds), 1 - 1 / (1 + _ALTERNATIVES * odds)
    bets = (feared - tolerated) / (tolerated * (1 - tolerated))
    if last_miss is not None:
        bets = bets * (1 - _RUN_DISCOUNT * np.append(last_miss, misses[:-1]))
    gains: np.ndarray = np.log1p(bets * (misses - tolerated))
    return gains
