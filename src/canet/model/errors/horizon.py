"""How errors grow with the time since the last training row."""

import itertools
from dataclasses import dataclass

import numpy as np

from canet.data.rows import Rows
from canet.data.schemes import Folds
from canet.model.errors.density import Context, misfit, residual_units
from canet.saving.format import record

_GROWTHS = (0, 0.1, 0.25, 0.5, 1, 2, 4, 8)  # of the variance, over the mean horizon


@record("horizon")
@dataclass(frozen=True)
class Horizon:
    """The variance grows in step with the time since the last training row."""

    input: int  # the index of the time among the features
    last: float
    growth: float  # for each unit of that input
    longest: float  # that a backtest reached; past it, variance is in proportion to time
    nearest: float = 0.0  # that a backtest judged; no row is taken for easier than that

    def factor(self, distance: np.ndarray) -> np.ndarray:
        tested = 1 + self.growth * distance.clip(self.nearest, self.longest)
        factor: np.ndarray = np.sqrt(tested * np.maximum(distance / self.longest, 1))
        return factor

    def of(self, features: np.ndarray) -> np.ndarray:
        return self.factor(features[:, self.input].astype(float) - self.last)


def distances_in_time(rows: Rows, folds: Folds, time_input: int) -> tuple[np.ndarray, float]:
    """How far each case lies past its fold's training rows; and the last time of all."""
    time = rows.features[:, time_input].astype(float)
    ahead = folds.pool([time[held_out] - time[train].max() for train, held_out in folds.pairs])[0]
    return ahead.clip(1e-9), float(time.max())


def fit_horizon(
    cases: Rows, centre: np.ndarray, place: int, ahead: np.ndarray, last: float
) -> tuple[Horizon, np.ndarray]:
    """New rows are ahead by their input at ``place``, less ``last``. Also each case's widening."""
    errors = np.abs(cases.y - centre)
    context = Context(cases.features, cases.features, centre, np.ones(len(centre)))
    reach = float(ahead.max()), float(ahead.min())
    horizons = [Horizon(place, last, each / ahead.mean(), *reach) for each in _GROWTHS]
    horizon, _ = min(
        itertools.product(horizons, residual_units(centre)),
        key=lambda pair: misfit(errors, pair[0].factor(ahead) * pair[1].of(context), cases.weight),
    )
    return horizon, horizon.factor(ahead)
