"""A table of series as forecasts to learn from: each is a series, an origin and a step."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from canet.data.rows import Rows
from canet.data.sampling import sample_rows
from canet.data.schemes import Fold, FoldBudget, Folds, InTime, Scheme
from canet.data.tables.encoding import Encoder
from canet.data.tables.names import fold
from canet.errors import CaNetError, setting
from canet.forecasting.history import History
from canet.forecasting.inputs import forecasts
from canet.forecasting.recipe import SeriesRecipe

_BACKTESTS = 3
_TESTED_SHARE = 0.4  # of the rows, the latest
_LEAST_ORIGINS = 24  # Errors that all series share show only from origin to origin.
_STEPS = 4  # for each origin of a training row. More would add little that is new.


@dataclass(frozen=True)
class FromOrigins(InTime):
    """Each row is a forecast of the period ``key``, from the history up to its ``origin``."""

    origin: np.ndarray
    series: np.ndarray
    backtest: np.ndarray  # the number of the fold that holds the row out, or -1 if it trains

    @property
    def evidence(self) -> float:
        return 0.15

    @property
    def separate(self) -> float:
        """Paths overlap, and series move together."""
        horizons = (np.ptp(self.key) + 1) / (self.key - self.origin).max() if len(self) else 0
        return float(horizons * math.sqrt(len(np.unique(self.series))))

    @property
    def caution(self) -> float:
        return 1 + (1.3 / self.separate) ** 2

    def effective_units(self, weight: np.ndarray | None) -> int:
        """The outcomes; ``caution`` makes up for few trials. A hundred allow a level of 0.99."""
        outcomes = (
            len(np.unique(self.series * (np.ptp(self.key) + 1) + self.key)) if len(self) else 0
        )
        return min(super().effective_units(weight), max(outcomes, 100))

    def folds(self, budget: FoldBudget, seed: int) -> Folds:
        """A fold trains on the periods up to its first origin."""
        trains, pairs = self.backtest < 0, []
        for number in np.unique(self.backtest[~trains]):
            held_out = np.flatnonzero(self.backtest == number)
            train = np.flatnonzero(trains & (self.key <= self.origin[held_out].min()))
            pairs.append(Fold(train, held_out))
        return Folds([*pairs, Fold(np.flatnonzero(trains), np.arange(0))], [len(pairs)])

    def stands_for_new(self) -> np.ndarray:
        return self.backtest >= 0

    def known_cases(self, folds: Folds) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """All: the first backtest would else be judged under weights that know nothing."""
        return Scheme.known_cases(self, folds)

    def lean(self, ranks: np.ndarray) -> np.ndarray:
        """All of it, since the spread has its own skew."""
        return ranks


def as_forecasts(
    rows: Rows, table: pd.DataFrame, history: History, encoder: Encoder, recipe: SeriesRecipe
) -> tuple[Rows, np.ndarray]:
    """With the history's inputs, and each on its own scale. Also the row that each is of."""
    series, periods, _ = history.places(table, encoder)
    # In an order, and with numbers for the series, that the table's own order does not change.
    names = [[fold(str(cell)) for cell in each[: history.n_keys]] for each in history.labels]
    numbers = np.array(sorted(range(len(names)), key=names.__getitem__))
    order = np.lexsort((periods, (ranks := np.argsort(numbers)[series])))
    target, scheme = _choose(ranks[order], periods[order], history, recipe)
    target, scheme = order[target], replace(scheme, series=numbers[scheme.series])
    found = forecasts(history, scheme.series, scheme.origin, scheme.key, scheme.backtest >= 0)
    rows = rows.take(target)
    features = found.after(rows.features, encoder.inputs_of(history.time).start)
    return replace(rows, features=features, scheme=scheme, frame=found.frame), target


def _choose(
    series: np.ndarray, periods: np.ndarray, history: History, recipe: SeriesRecipe
) -> tuple[np.ndarray, FromOrigins]:
    """The row that each forecast is of, and the scheme that holds the backtests out.

    Their number is bounded by the recipe, whatever the horizon.
    """
    horizon, first, last = history.horizon, int(periods.min()), int(periods.max())
    if last - first + 1 < (needed := horizon + max(horizon // 2, 4)):
        raise CaNetError(
            f"{setting('data.horizon', horizon)} needs at least {needed} periods to train on but "
            f"there are {last - first + 1}; add earlier rows, or shorten the horizon"
        )
    rng, places = np.random.default_rng(len(series)), pd.MultiIndex.from_arrays([series, periods])
    start = min(int(np.quantile(periods, 1 - _TESTED_SHARE)), last - horizon)
    start = max(start, last - recipe.most_tested_periods(horizon, history.season))

    def found(starts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """``(2, forecasts)``: the rows at the origins, and the rows that many steps later."""
        starts = np.broadcast_to(starts[:, None], steps.shape).ravel()
        ahead = pd.MultiIndex.from_arrays([series[starts], periods[starts] + steps.ravel()])
        pairs: np.ndarray = np.stack([starts, places.get_indexer(ahead)])
        return pairs[:, pairs[1] >= 0]

    wanted = recipe.training_forecasts(horizon)
    each = min(horizon, max(_STEPS, wanted // len(series)))
    starts = sample_rows(len(series), wanted // each)
    steps = rng.permuted(np.tile(np.arange(horizon, dtype=np.int16), (len(starts), 1)), axis=1)
    training = found(starts, 1 + steps[:, :each])

    # Backtests are whole paths from common origins, whose stride shares no factor with the season.
    paths = recipe.backtest_paths(horizon)
    if history.pretrained:
        patches = history.pretrained.patches(last - first + 1, horizon, len(history.past))
        paths = min(paths, recipe.pretrained_paths(patches))
    stride = max((last - start) // max(paths // len(history.ends), _LEAST_ORIGINS), 1)
    stride = next(s for s in itertools.count(stride) if math.gcd(s, history.season) == 1)
    starts = np.flatnonzero(
        (periods >= start) & (periods < last) & ((periods - start) % stride == 0)
    )
    starts = starts[sample_rows(len(starts), paths)]
    tested = found(starts, np.tile(np.arange(1, horizon + 1), (len(starts), 1)))
    if not tested.size or not (periods[training[1]] <= start).sum() >= 10:
        raise CaNetError("the series have too few neighbouring periods to learn from; add rows")

    origin, target = np.hstack([training, tested])
    backtest = (periods[tested[0]] - start) * _BACKTESTS // (last - start)
    backtest = np.append(np.full(training.shape[1], -1), backtest)
    return target, FromOrigins(periods[target], periods[origin], series[target], backtest)
