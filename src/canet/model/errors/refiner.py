"""The default model's CaNet: its two heads correct the density's bounds and their coverage."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from canet.data.rows import Rows
from canet.data.schemes import Folds
from canet.model.calibration.ladder import Bounds
from canet.model.errors.link import MOST_CORRECTION, corrected_bounds
from canet.observer import Training
from canet.predictions.coverage import log_odds
from canet.predictions.mixture import Mixture
from canet.predictions.nested import NestedIntervals
from canet.predictions.support import Support
from canet.saving.format import record
from canet.training.network import Network


class Corrections(NamedTuple):
    down: np.ndarray  # (rows,), from -1 to 1
    up: np.ndarray
    odds: np.ndarray  # (members, rows), the coverage head's output


class Start(NamedTuple):
    """The density's own intervals, as ``(rungs, rows)`` distances from its median."""

    median: np.ndarray
    below: np.ndarray
    above: np.ndarray
    at_minimum: np.ndarray
    at_maximum: np.ndarray
    fitted: int  # the index here of the fitted level's rung
    odds: np.ndarray  # (rows,), of a hit on that rung


@record("refinement")
@dataclass(frozen=True)
class Refinement:
    """How the heads' outputs change an interval."""

    support: Support
    least_reach: float  # from the median to a bound
    # A bound on a limit stays beyond it, or slight narrowing would lose all that is piled there.
    overshoot: float = 1.25
    most_correction: float = MOST_CORRECTION
    surest: float = 1e-4
    least_growth: float = 1.005  # from one rung to the next, so that they nest
    # Whether the coverage head's output is added to the log odds of a hit, as in all fits now.
    head_adds_odds: bool = True

    def start(self, mixture: Mixture, bounds: Bounds, fitted: int) -> Start:
        median, lower, upper = bounds
        at_minimum, at_maximum = lower <= self.support.low, upper >= self.support.high
        below = (median - lower) * np.where(at_minimum, self.overshoot, 1)
        above = (upper - median) * np.where(at_maximum, self.overshoot, 1)
        odds = log_odds(mixture.mass(lower[fitted], upper[fitted], self.support), self.surest)
        return Start(median, below, above, at_minimum, at_maximum, fitted, odds)

    def intervals(self, start: Start, corrections: Corrections, first: int) -> NestedIntervals:
        lower, upper = corrected_bounds(
            -start.below, start.above, corrections.down, corrections.up, self.most_correction
        )
        below = self._nested(np.where(start.at_minimum, start.below, -lower), start.fitted)
        above = self._nested(np.where(start.at_maximum, start.above, upper), start.fitted)
        coverage = expit(start.odds + corrections.odds).mean(0)
        head = (log_odds(coverage, self.surest) - start.odds) * self.head_adds_odds
        return NestedIntervals(start.median, below, above, head, first)

    def _nested(self, reach: np.ndarray, fitted: int) -> np.ndarray:
        reach = reach.clip(self.least_reach)
        for rung in range(fitted + 1, len(reach)):
            reach[rung] = np.maximum(reach[rung], reach[rung - 1] * self.least_growth)
        for rung in reversed(range(fitted)):
            reach[rung] = np.minimum(reach[rung], reach[rung + 1] / self.least_growth)
        return reach


def predict_corrections(
    refiner: Network, inputs: np.ndarray, folds: Folds | None = None
) -> Corrections:
    """With ``folds``, for the training rows out of fold."""

    def combine(outputs: np.ndarray) -> np.ndarray:
        return np.vstack([np.tanh(outputs[:, :2]).mean(0), outputs[:, 2] - outputs[:, 3]])

    if folds:
        values = refiner.out_of_fold(inputs, folds, combine)
        return Corrections(values[:, 0].mean(0), values[:, 1].mean(0), values[:, 2])
    values = refiner.outputs(inputs, combine)
    return Corrections(values[0], values[1], values[2:])


def fit_refiner(
    rows: Rows,
    start: Start,
    mixture: Mixture,
    price: np.ndarray,
    sd: float,
    settings: dict[str, Any],
    folds: Folds,
    training: Training,
) -> Network:
    """``price`` is each row's lambda1 in the target's units. The lambdas are in those of ``sd``.

    A row whose bounds were raised to the floor has a higher price. Dividing the row by it puts the
    floor inside the loss, which would otherwise give the row up again.
    """
    from canet.model.errors.refiner_module import RefinerModule
    from canet.training.fitting import fit_network

    below, above = start.below[start.fitted], start.above[start.fitted]
    at_bounds = mixture.pdf(start.median - below) * ~start.at_minimum[start.fitted]
    at_bounds = np.maximum(at_bounds, mixture.pdf(start.median + above))
    unit = np.clip(1 / (at_bounds + 1e-300), price, 30 * price) / max(settings["lambda1"], 1e-9)
    unit = np.where(unit > 0, unit, sd)
    residual = ((rows.y - start.median) / unit).clip(-1e3, 1e3)
    typical = 1.25 * float(np.abs(residual).mean()) + 1e-9
    settings = {"lambda3": 20 / typical} | settings
    return fit_network(
        RefinerModule,
        replace(rows, y=np.where(rows.scheme.mirrored(), -residual, residual)),
        folds.pairs,
        training,
        known={"lower": -below / unit, "upper": above / unit, "odds": start.odds},
        unit=unit,
        binning=training.observer.binning,
        keep_best=True,
        lambda3_start=10 / typical,
        **settings,
    )
