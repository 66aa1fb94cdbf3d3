"""How outcomes move an ``Adaptation``: conformal PID control, on the logarithm of the width.

The width's factor is a forecast from recent errors (the paper's scorecaster) times a term that
sums the excess of misses (its quantile tracker). docs/method.md states the guarantee.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from canet.predictions.adaptation import Adaptation, Anchors, RecentErrors
from canet.predictions.intervals import Intervals
from canet.saving.format import record

WINDOW = 1000  # rows
# A spread is at least this share of the target's, and an interval within it has collapsed.
LEAST_SPREAD = 1e-3
# The tracker moves by GAIN for each miss too many, and a batch counts as at most FULL_BATCH rows.
GAIN, FULL_BATCH = 0.02, 50
TRACKER_LIMITS = -math.log(2), math.log(1000)
FORECAST_LIMITS = 1 / 20, 1000
# Rows over which an error's weight falls to 1 / e; a large batch stretches them to its own scale.
_SHIFT_MEMORY, _WIDTH_MEMORY = 40, 150
_SHIFT_BATCHES, _WIDTH_BATCHES = 0.7, 1.5
# A change of fewer standard errors than this is taken for noise.
_NOISE = 1.5
_ODDS_GAIN, _MOST_ODDS_STEP, _MOST_LOG_ODDS = 0.03, 0.2, 5.0
_FAR = 1e6  # in spreads
# An outcome is wild if it is this many times further out than the latest rows typically are.
_WILD, _WILD_ROWS = 25, 9
# The forecast passes what the bulk of the errors suggests by at most this factor.
_BEYOND_BULK = 2.0


class Window(NamedTuple):
    """Recent rows. Distances are in spreads, but a collapsed row's are in the target's units."""

    errors: np.ndarray
    below: np.ndarray  # the reach of the fitted interval from the centre
    above: np.ndarray
    shifts: np.ndarray  # with which each was predicted
    ages: np.ndarray  # how many rows are later
    weights: np.ndarray
    moments: np.ndarray  # its time, or else its place in the order of arrival
    collapsed: np.ndarray

    def take(self, rows: np.ndarray) -> "Window":
        return Window(*np.array(self)[:, rows])

    def recency(self, memory: float) -> np.ndarray:
        weights: np.ndarray = self.weights * np.exp((self.ages.min() - self.ages) / memory)
        return weights


class Arrivals(NamedTuple):
    """New rows, as they were predicted at the tracked level."""

    y: np.ndarray
    fitted: Intervals
    given: Intervals  # with the updates so far
    anchors: Anchors
    weights: np.ndarray
    moments: np.ndarray

    def take(self, rows: np.ndarray) -> "Arrivals":
        y, weights, moments = (each[rows] for each in (self.y, self.weights, self.moments))
        fitted, given = (Intervals(*(v[rows] for v in each)) for each in (self.fitted, self.given))
        return Arrivals(
            y, fitted, given, Anchors(*(v[rows] for v in self.anchors)), weights, moments
        )


@record("tracker")
@dataclass(frozen=True)
class Tracker:
    excess: float = 0.0  # the sum of GAIN x rows x (share of misses - allowed share)
    window: np.ndarray = field(default_factory=lambda: np.empty((len(Window._fields), 0)))

    def after(self, adaptation: Adaptation, new: Arrivals) -> tuple[Self, Adaptation, np.ndarray]:
        """Also a mask of the wild outcomes."""
        (centre, spread, collapsed), old = new.anchors, Window(*self.window)
        lower, upper = adaptation.support.cells(new.fitted.lower, new.fitted.upper)
        distances = np.stack([new.y - centre, centre - lower, upper - centre])
        scaled = np.where(collapsed, distances, np.clip(distances / spread, -_FAR, _FAR))
        # How many rows of earlier updates are later than each of these.
        overtaken = np.append(old.ages + 1, 0)[np.searchsorted(old.moments, new.moments, "right")]
        ages, shifts = (
            overtaken + _later(new.moments, new.moments),
            np.full(len(new.y), adaptation.shift),
        )
        rows = Window(*np.vstack([scaled, shifts, ages, new.weights, new.moments, collapsed]))
        wild = _wild(rows, old, adaptation)

        counted = new.weights * np.exp(-overtaken / _SHIFT_MEMORY) * ~(wild | collapsed)
        size = min(_effective_rows(new.weights), FULL_BATCH)
        counted, hit = (
            size * counted / new.weights.sum(),
            (new.given.lower <= new.y) & (new.y <= new.given.upper),
        )
        excess = float(
            np.clip(self.excess + GAIN * counted @ (adaptation.level - hit), *TRACKER_LIMITS)
        )
        step = _ODDS_GAIN * counted @ np.nan_to_num(hit - new.given.coverage)
        log_odds = adaptation.log_odds + np.clip(step, -_MOST_ODDS_STEP, _MOST_ODDS_STEP)

        # A wild outcome stays among the others, whose median must see a true jump.
        rows = rows.take(np.flatnonzero(~(wild & collapsed))[:: math.ceil(2 * len(new.y) / WINDOW)])
        old = old._replace(ages=old.ages + _later(new.moments, old.moments))
        window = Window(*np.hstack([old, rows]))
        window = window.take(np.argsort(window.moments, kind="stable")[-WINDOW:])

        batch, level = int((overtaken == 0).sum()), adaptation.level
        shift, factor, sound = (
            adaptation.shift,
            adaptation.factor,
            window.take(window.collapsed == 0),
        )
        if len(sound.errors):
            shift = _forecast_shift(sound, batch)
            factor = _forecast_factor(sound, batch, shift, level) * math.exp(excess)
        opened = _opened(window.take(window.collapsed == 1), batch, adaptation)
        log_odds = float(np.clip(log_odds, -_MOST_LOG_ODDS, _MOST_LOG_ODDS))
        moved = Adaptation(
            level, adaptation.support, adaptation.least_spread, shift, factor, log_odds, opened
        )
        return type(self)(excess, np.array(window)), moved, wild


def _later(moments: np.ndarray, than: np.ndarray) -> np.ndarray:
    counts: np.ndarray = len(moments) - np.searchsorted(np.sort(moments), than, "right")
    return counts


def _effective_rows(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def _wild(rows: Window, old: Window, adaptation: Adaptation) -> np.ndarray:
    def distances(own: Window) -> np.ndarray:
        moved = np.abs(own.errors - adaptation.shift) / max(adaptation.factor, 1)
        in_sds = np.abs(own.errors) * LEAST_SPREAD / adaptation.least_spread
        return np.where(own.collapsed, in_sds, moved)

    new = distances(rows)
    typical = np.median(np.append(distances(old), new)[-max(len(new), _WILD_ROWS) :])
    wild: np.ndarray = new > _WILD * max(float(typical), 1)
    return wild


def _forecast_shift(window: Window, batch: int) -> float:
    """The median of recent errors, as far as it stands out from noise."""
    weights = window.recency(max(_SHIFT_MEMORY, _SHIFT_BATCHES * batch))
    median = _quantile(window.errors, weights, 0.5)
    # A sign test: do more errors lie on one side than chance explains?
    return median * _trust(
        float(weights @ np.sign(window.errors)) ** 2 / (weights @ weights), weights
    )


def _forecast_factor(window: Window, batch: int, shift: float, level: float) -> float:
    """The factor that would have held ``level`` of the recent outcomes, on the same terms."""
    weights = window.recency(max(_WIDTH_MEMORY, _WIDTH_BATCHES * batch))
    # The new shift was fitted to these errors and the old ones lagged; the next lies between.
    errors = window.errors - (shift + window.shifts) / 2
    scores = np.abs(errors) / np.maximum(np.where(errors < 0, window.below, window.above), 1 / _FAR)
    rows, bulk = _effective_rows(weights), 0.75 * level
    by_bulk = _quantile(scores, weights, bulk) * ndtri((1 + level) / 2) / ndtri((1 + bulk) / 2)
    needed = _quantile(scores, weights, min(level * (1 + 1 / rows), 1))
    needed = min(needed, _BEYOND_BULK * max(by_bulk, 1))
    held = float(np.average(scores <= 1, weights=weights))
    surprise = rows * (held - level) ** 2 / (level * (1 - level))
    return float(np.clip(needed, *FORECAST_LIMITS) ** _trust(surprise, weights))


def _opened(window: Window, batch: int, adaptation: Adaptation) -> RecentErrors | None:
    """The errors of collapsed rows, if their single points miss more often than noise explains."""
    if not len(window.errors):
        return None
    window, level = window.take(np.argsort(window.errors)), adaptation.level
    weights = window.recency(max(_WIDTH_MEMORY, _WIDTH_BATCHES * batch))
    missed = (window.errors < -window.below) | (window.errors > window.above)
    noise = math.sqrt(level * (1 - level) / _effective_rows(weights))
    if np.average(missed, weights=weights) <= 1 - level + _NOISE * noise:
        return None
    return RecentErrors(window.errors, weights / weights.sum())


def _trust(squared_z: float, weights: np.ndarray) -> float:
    """The share of an estimate to act on: none within the noise, and little on a few rows."""
    beyond_noise = 1 - _NOISE**2 / max(squared_z, _NOISE**2)
    return beyond_noise * min(len(weights) / 20, 1)


def _quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))
