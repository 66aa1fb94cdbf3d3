"""The error that a row adds by lying outside the training range, or in a new category."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from canet.data.rows import Rows
from canet.data.sampling import sample_rows
from canet.data.schemes import Folds
from canet.data.tables.scaling import Scale
from canet.saving.format import record


@record("unfamiliarity")
@dataclass(frozen=True)
class Unfamiliarity:
    # For each input: the familiar range, the error for each unit past it, and where far begins.
    low: np.ndarray
    high: np.ndarray
    slope: np.ndarray
    far: np.ndarray
    # The first and the end input of a column's indicators, and the error if none of them is set.
    indicators: list[list[int]]
    effects: list[float]
    most: float
    # A far value was pulled in, so its distance is unknown. Coverage assumes this much more error.
    doubt: float = 2.0

    def of(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's added standard deviation, and whether it is far."""
        features = features[:, : len(self.low)]  # Those of feature steps come last.
        excess = np.maximum(features - self.high, self.low - features).clip(0)
        variance = np.square((excess * self.slope).max(1), dtype=float)
        for (start, end), effect in zip(self.indicators, self.effects, strict=True):
            variance += effect**2 * ~features[:, start:end].any(1)
        return np.minimum(np.sqrt(variance), self.most), (excess >= self.far).any(1)


def fit_unfamiliarity(
    rows: Rows,
    folds: Folds,
    centre: np.ndarray,
    indicators: Sequence[range],
    time_input: int | None,
    scale: Scale,
    cycles: Sequence[int] = (),
) -> Unfamiliarity:
    """What held-out rows already showed, such as the drift of a backtest, counts as familiar."""
    features = rows.features
    low, high, tested = features.min(0), features.max(0), np.zeros(features.shape[1], np.float32)
    unseen = np.zeros(len(indicators))
    for train, held_out in (fold for fold in folds.pairs[:5] if len(fold.held_out)):
        seen, new = (features[own[sample_rows(len(own), 50_000)]] for own in (train, held_out))
        beyond = np.maximum(new.max(0) - seen.max(0), seen.min(0) - new.min(0))
        tested = np.maximum(tested, beyond)
        never = ~seen.any(0)
        shares = [1 - new[:, own][:, ~never[own]].any(1).mean() for own in indicators]
        unseen = np.maximum(unseen, shares)
    some = sample_rows(len(centre), 20_000)
    inputs, effect = features[folds.cases[some]], centre[some] - centre[some].mean()
    spread = inputs.std(0) + 1e-9
    along = np.abs(effect @ (inputs - inputs.mean(0))) / len(effect) / spread
    # Past its range, an input's effect is as uncertain as it is large.
    slope = np.hypot(along, 0.15 * scale.sd) / spread
    far = 0.499 * (high - low) - tested
    # Flags, indicators, time and the calendar cannot leave a range by surprise.
    exempt = ((features == low) | (features == high)).all(0) & (low >= 0) & (high <= 1)
    exempt[[] if time_input is None else time_input] = True
    exempt[list(cycles)] = True
    slope[exempt], far[exempt | (far <= 0)] = 0, np.finfo(np.float32).max
    # Where many held-out rows had no indicator, the model has learnt what that means.
    blocks = [own for own, share in zip(indicators, unseen, strict=True) if share < 0.1]
    effects = [
        math.hypot(_between_categories(inputs[:, own], effect), 0.15 * scale.sd) for own in blocks
    ]
    ends = [[own.start, own.stop] for own in blocks]
    most = 0.4 * (scale.high - scale.low)
    return Unfamiliarity(low - tested, high + tested, slope, far, ends, effects, most)


def _between_categories(indicators: np.ndarray, effect: np.ndarray) -> float:
    counts = indicators.sum(0)
    # Shrunk, since a rare category's mean is mostly its few rows' other features.
    means = (effect @ indicators)[counts > 0] / (counts[counts > 0] + 10)
    return float(np.sqrt(np.sum(means**2) / max(len(means) - 1, 1)))
