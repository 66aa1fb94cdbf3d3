"""How outcomes move an ``Adaptation``: conformal PID control, on the logarithm of the width.

The width's factor is a forecast from recent errors (the paper's scorecaster) times a term that
sums the excess of misses (its quantile tracker). After a lasting change, the forecast starts
afresh, and the misses that the change caused are made up for slowly. docs/method.md states the
guarantee.
"""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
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
FORECAST_LIMITS = 1 / 1000, 1000
# A burst of misses is owed, up to this many, and REPAID of them join the excess with each row.
MOST_OWED, REPAID = 150, 0.005
# A change is a difference of this many standard errors between earlier and later updates.
_CHANGE = 3.7
# Changes are counted with this decay. From the third in a row, they are how the errors behave.
_UNREST_DECAY, _MOST_UNREST = 0.8, 2
_FEW_ROWS = 10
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
    updates: np.ndarray  # the number of the one that brought it
    numbers: np.ndarray  # its own, among all rows of updates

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
    numbers: np.ndarray

    def take(self, rows: np.ndarray) -> "Arrivals":
        fitted, given = (Intervals(*(v[rows] for v in each)) for each in (self.fitted, self.given))
        anchors = Anchors(*(v[rows] for v in self.anchors))
        rest = (each[rows] for each in (self.weights, self.moments, self.numbers))
        return Arrivals(self.y[rows], fitted, given, anchors, *rest)


class Lesson(NamedTuple):
    tracker: "Tracker"
    adaptation: Adaptation
    wild: np.ndarray  # a mask of the outcomes
    effects: np.ndarray  # each row's excess of misses, and its step of the log odds


@record("tracker")
@dataclass(frozen=True)
class Tracker:
    excess: float = 0.0  # the sum of GAIN x rows x (share of misses - allowed share), less ``owed``
    window: np.ndarray = field(default_factory=lambda: np.empty((len(Window._fields) - 2, 0)))
    origins: np.ndarray | None = None  # the window's last two fields, where they are known
    owed: float = 0.0
    unrest: float = 0.0

    @property
    def _rows(self) -> Window:
        unknown = np.full((2, self.window.shape[1]), -1.0)
        return Window(*self.window, *(unknown if self.origins is None else self.origins))

    def _with_rows(self, rows: Window) -> Self:
        return replace(self, window=np.array(rows[:-2]), origins=np.array(rows[-2:]))

    def after(self, adaptation: Adaptation, new: Arrivals) -> Lesson:
        old, level = self._rows, adaptation.level
        # How many rows of earlier updates are later than each of these.
        overtaken = np.append(old.ages + 1, 0)[np.searchsorted(old.moments, new.moments, "right")]
        rows = _as_window(new, adaptation, overtaken, old.updates.max(initial=0) + 1)
        wild = _wild(rows, old, adaptation)

        effective = _effective_rows(new.weights)
        counted = new.weights * np.exp(-overtaken / _SHIFT_MEMORY) * ~(wild | new.anchors.collapsed)
        counted *= min(effective, FULL_BATCH) / new.weights.sum()
        hit = (new.given.lower <= new.y) & (new.y <= new.given.upper)
        misses = counted * (level - hit)
        steps = _ODDS_GAIN * counted * np.nan_to_num(hit - new.given.coverage)
        steps /= max(abs(steps.sum()) / _MOST_ODDS_STEP, 1)
        noise = 2 * counted.sum() * math.sqrt(level * (1 - level) / effective)
        tracker = self._charged(float(misses.sum()), max(noise, 1), REPAID * counted.sum())

        # A wild outcome stays among the others, whose median must see a true jump.
        kept = np.flatnonzero(~(wild & new.anchors.collapsed))
        rows = rows.take(kept[:: math.ceil(2 * len(new.y) / WINDOW)])
        old = old._replace(ages=old.ages + _later(new.moments, old.moments))
        window = Window(*np.hstack([old, rows]))
        window = window.take(np.argsort(window.moments, kind="stable")[-WINDOW:])

        start, afresh = _latest_change(window), len(old.errors) < 2 * _FEW_ROWS
        unrest = _UNREST_DECAY * self.unrest + bool(start)
        if start and unrest < _MOST_UNREST:
            later = np.arange(len(window.errors)) >= start
            window, afresh = window.take(later | (window.collapsed == 1)), True
        batch = int((overtaken == 0).sum())
        if afresh:  # How far the earlier shifts were off says nothing of the next one.
            window.shifts[:] = _forecast_shift(window.take(window.collapsed == 0), batch)
        tracker = replace(tracker, unrest=unrest)._with_rows(window)
        moved = tracker._forecast(adaptation, batch, float(steps.sum()))
        return Lesson(tracker, moved, wild, np.column_stack([misses, steps]))

    def without(
        self, adaptation: Adaptation, numbers: np.ndarray, effects: np.ndarray
    ) -> tuple[Self, Adaptation]:
        """Takes back the rows of these numbers, which had these effects."""
        (misses, step), rows = effects.sum(axis=0, dtype=float), self._rows
        forgiven = float(np.clip(misses, 0, self.owed))
        excess = float(np.clip(self.excess - GAIN * (misses - forgiven), *TRACKER_LIMITS))
        rows = rows.take(~np.isin(rows.numbers, numbers))
        tracker = replace(self, excess=excess, owed=self.owed - forgiven)._with_rows(rows)
        batch = int((rows.updates == rows.updates.max(initial=-1)).sum())
        return tracker, tracker._forecast(adaptation, batch, -step)

    def _charged(self, misses: float, noise: float, repaid: float) -> Self:
        """The forecast answers a burst of misses, and widening for it too would overshoot."""
        owed = min(max(self.owed - repaid, 0) + max(misses - noise, 0), MOST_OWED)
        excess = self.excess + GAIN * (max(misses, -noise) - (owed - self.owed))
        return replace(self, excess=float(np.clip(excess, *TRACKER_LIMITS)), owed=float(owed))

    def _forecast(self, before: Adaptation, batch: int, odds_step: float) -> Adaptation:
        rows, level = self._rows, before.level
        sound = rows.take(rows.collapsed == 0)
        shift = _forecast_shift(sound, batch)
        factor = _forecast_factor(sound, batch, shift, level) * math.exp(self.excess)
        opened = _opened(rows.take(rows.collapsed == 1), batch, before)
        odds = float(np.clip(before.log_odds + odds_step, -_MOST_LOG_ODDS, _MOST_LOG_ODDS))
        own = level, before.support, before.least_spread
        return Adaptation(*own, shift, factor, odds, opened, before.rate)


def _as_window(
    new: Arrivals, adaptation: Adaptation, overtaken: np.ndarray, update: float
) -> Window:
    (centre, spread, collapsed), ones = new.anchors, np.ones(len(new.y))
    lower, upper = adaptation.support.cells(new.fitted.lower, new.fitted.upper)
    distances = np.stack([new.y - centre, centre - lower, upper - centre])
    # From a centre of zero, an error would be the outcome itself.
    distances[:, collapsed] = np.vectorize("{:.3g}".format, [object])(distances[:, collapsed])
    scaled = np.where(collapsed, distances, np.clip(distances / spread, -_FAR, _FAR))
    ages = overtaken + _later(new.moments, new.moments)
    rest = new.weights, new.moments, collapsed, update * ones, new.numbers
    return Window(*np.vstack([scaled, adaptation.shift * ones, ages, *rest]))


def _latest_change(window: Window) -> int:
    """The first row after a change in the errors' centre or spread, or else 0.

    It lies between two updates, since the rows of one may be sorted by anything.
    """
    places = np.flatnonzero(window.collapsed == 0)
    errors, count = window.errors[places], len(places)
    cuts = np.flatnonzero(np.diff(window.updates[places])) + 1
    if not len(cuts := cuts[cuts <= count - _FEW_ROWS // 2]):
        return 0
    sizes = np.abs(errors - np.median(errors))
    ranks = pd.DataFrame({"centre": errors, "spread": sizes}).rank().to_numpy()
    sums = np.abs((ranks - ranks.mean(axis=0)).cumsum(axis=0)[cuts - 1]).max(axis=1)
    z = sums / np.sqrt(cuts * (count - cuts) * (count + 1) / 12)  # Wilcoxon's
    return int(places[cuts[z.argmax()]]) if z.max() > _CHANGE else 0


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
    if not len(window.errors):
        return 0.0
    weights = window.recency(max(_SHIFT_MEMORY, _SHIFT_BATCHES * batch))
    median = _quantile(window.errors, weights, 0.5)
    # A sign test asks whether more errors lie on one side than chance explains, but not how far.
    by_signs = float(weights @ np.sign(window.errors)) ** 2 / (weights @ weights)
    scatter = _quantile(np.abs(window.errors - median), weights, 0.75)
    by_size = _effective_rows(weights) * (median / max(2 * scatter, 1 / _FAR)) ** 2
    return median * _trust(max(by_signs, by_size), weights)


def _forecast_factor(window: Window, batch: int, shift: float, level: float) -> float:
    """The factor that would have held ``level`` of the recent outcomes, on the same terms."""
    if not len(window.errors):
        return 1.0
    weights = window.recency(max(_WIDTH_MEMORY, _WIDTH_BATCHES * batch))
    # The new shift was fitted to these errors and the old ones lagged; the next lies between.
    errors = window.errors - (shift + window.shifts) / 2
    scores = np.abs(errors) / np.maximum(np.where(errors < 0, window.below, window.above), 1 / _FAR)
    rows, bulk = _effective_rows(weights), 0.75 * level
    by_bulk = _quantile(scores, weights, bulk) * ndtri((1 + level) / 2) / ndtri((1 + bulk) / 2)
    needed = _quantile(scores, weights, min(level * (1 + 1 / rows), 1))
    needed = min(needed, _BEYOND_BULK * max(by_bulk, 1))
    held = float(np.average(scores <= 1, weights=weights))
    needed = float(np.clip(needed, *FORECAST_LIMITS))
    by_hits = (held - level) ** 2 / (level * (1 - level))
    # Where most errors are nothing, as for rare counts, their size is no evidence.
    by_size = math.log(needed) ** 2 / 2 if needed > FORECAST_LIMITS[0] else 0
    return float(needed ** _trust(rows * max(by_hits, by_size), weights))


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
    return beyond_noise * min(len(weights) / _FEW_ROWS, 1)


def _quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))
