"""The three ways to hold rows out: at random, by unit, and forwards in time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from canet.data.sampling import sample_rows
from canet.errors import CaNetError, setting

FOLDS = 5
# Held-out rows from fewer units than this say too little about the next unit.
_ENOUGH_UNITS = 300
_LEAST_KNOWN = 30
_LARGE_UNIT = 3  # times the median unit's rows


class Fold(NamedTuple):
    """Row indices, each in rising order."""

    train: np.ndarray
    held_out: np.ndarray


def fold_of(held_out: np.ndarray) -> Fold:
    """The fold that holds out this mask, and trains on the rest."""
    return Fold(np.flatnonzero(~held_out), np.flatnonzero(held_out))


@dataclass(frozen=True)
class Folds:
    """Folds, which need not cover the table. Each repeat holds out the same rows.

    A *case* is one out-of-fold prediction, averaged over the repeats. A row that two folds of one
    repeat hold out gives two cases.
    """

    pairs: list[Fold]
    serving: list[int]  # the folds whose models predict new rows
    repeats: int = 1
    warm_up: int = 0  # the leading folds, whose errors weigh the learners and teach nothing else

    def __len__(self) -> int:
        return len(self.pairs)

    def first_repeat(self) -> Self:
        size = len(self) // self.repeats
        serving = [at for at in self.serving if at < size]
        return replace(self, pairs=self.pairs[:size], serving=serving, repeats=1)

    def _by_repeat(self, items: Sequence[np.ndarray]) -> list[np.ndarray]:
        size = len(self) // self.repeats
        return [np.concatenate(items[at : at + size], -1) for at in range(0, len(self), size)]

    @cached_property
    def _orders(self) -> list[np.ndarray]:
        held_out = self._by_repeat([fold.held_out for fold in self.pairs])
        return [np.argsort(rows, kind="stable") for rows in held_out]

    @cached_property
    def cases(self) -> np.ndarray:
        """The row of each case, in rising order."""
        rows: np.ndarray = self.pool([fold.held_out for fold in self.pairs])[0]
        return rows

    @cached_property
    def numbers(self) -> np.ndarray:
        """The fold of each case, in the first repeat."""
        numbers = [np.full(len(fold.held_out), at) for at, fold in enumerate(self.pairs)]
        first: np.ndarray = self.pool(numbers)[0]
        return first

    def pool(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """Each fold's ``(..., held-out rows)`` to ``(repeats, ..., cases)``."""
        joined = zip(self._by_repeat(values), self._orders, strict=True)
        return np.stack([repeat[..., order] for repeat, order in joined])


class FoldBudget(NamedTuple):
    """How much a table's size lets its folds cost."""

    repeats: int = 1
    enough_rows: float = math.inf  # Folds are fitted until they hold out this many,
    most_rows: float = math.inf  # and none holds out more than about this many.
    all_serve: bool = True  # whether new rows get the mean of all folds' models, or the first's


@dataclass(frozen=True)
class Scheme:
    """New rows are drawn like the training rows, so rows are held out at random.

    Rows with the same ``key`` stay together: here they are copies of one row. A subclass changes
    what the key means, and overrides what follows from that.
    """

    key: np.ndarray

    # Whether the user has said how new rows differ from the training rows.
    declared: ClassVar[bool] = False
    # Whether a fold's errors lean one way together, which says nothing of the next rows' errors.
    errors_lean: ClassVar[bool] = False

    def __len__(self) -> int:
        return len(self.key)

    def take(self, indices: np.ndarray) -> Self:
        return type(self)(*(getattr(self, each.name)[indices] for each in fields(self)))

    @cached_property
    def clusters(self) -> np.ndarray:
        """Each row's key as a number from 0. A cluster's rows may share a part of their error."""
        return _numbered(self.key)

    @property
    def units(self) -> np.ndarray:
        """Each row's number, from 0, among the things that a conformal rank counts."""
        return self.clusters

    @property
    def n_units(self) -> int:
        return int(self.units.max(initial=-1)) + 1

    @property
    def counted(self) -> str:
        """What ``n_units`` counts, for a message."""
        return "rows" if self.n_units == len(self) else "distinct rows"

    @property
    def blocks(self) -> np.ndarray:
        """Numbers from 0, such that rows of different blocks have unrelated errors."""
        return self.clusters

    @property
    def evidence(self) -> float:
        """What a row counts for, where an independent one counts 1."""
        return float((self.n_units / len(self)) ** 0.7)

    @property
    def separate(self) -> float:
        """How many separate trials of a learner these rows amount to."""
        return self.n_units

    @property
    def caution(self) -> float:
        """By how much to widen new rows, where a conformal rank cannot allow for few trials."""
        return 1.0

    def learning_weights(self, weight: np.ndarray | None) -> np.ndarray | None:
        """The user's weights, as the learners and the density should take them."""
        return weight

    def calibration_weights(self, weight: np.ndarray | None) -> np.ndarray | None:
        """Those under which the rows stand for a new row."""
        return weight

    def effective_units(self, weight: np.ndarray | None) -> int:
        """Kish's count, under ``calibration_weights``: what a conformal rank may rely on."""
        if weight is None or not len(self):
            return self.n_units
        totals = np.bincount(self.units, weight / weight.max())
        return int(totals.sum() ** 2 / (totals @ totals) + 1e-6)

    def thinned(self, most: int) -> np.ndarray:
        """About ``most`` row numbers at most. Large units lose rows before any unit is lost."""
        rows = np.arange(len(self))
        if len(self) > most and self.n_units < len(self):
            shuffled = np.random.default_rng(len(self)).permutation(len(self))
            order = shuffled[np.argsort(self.units[shuffled], kind="stable")]
            places = rows - np.searchsorted(self.units[order], self.units[order])
            rows = np.sort(order[places < max(np.sort(places)[most], 1)])
        return rows[sample_rows(len(rows), most)]

    def check(self, split_calibration: bool = False) -> None:
        """Refuse rows that cannot be held out in this way."""

    def test_rows(self, split: int, share: float) -> Fold:
        rank = np.argsort(np.random.default_rng(split).permutation(self.n_units))[self.units]
        order = np.argsort(rank, kind="stable")
        n_train = int((rank < int(round(1 - share, 12) * self.n_units)).sum())
        return Fold(order[:n_train], order[n_train:])

    def validation(self, share: float = 0.1, draw: int = 0) -> np.ndarray:
        """A mask. It does not depend on a model's seed, so that seeds can join one ensemble."""
        order = np.random.default_rng([self.n_units, draw]).permutation(self.n_units)
        mask: np.ndarray = order[self.units] < int(share * self.n_units + 1e-9)
        return mask

    def parts(self, count: int, seed: int = 0, repeat: int = 0) -> np.ndarray:
        """Each row's number among ``count`` parts of whole blocks."""
        blocks = self.blocks
        order = np.random.default_rng([seed, repeat, 1]).permutation(blocks.max() + 1)
        parts: np.ndarray = (order % count)[blocks]
        return parts

    def inner_folds(self, count: int = FOLDS, seed: int = 0) -> Folds:
        """For choices that a fit makes within its own rows, such as when to stop."""
        parts = self.parts(count, seed)
        pairs = [fold_of(parts == part) for part in range(parts.max() + 1)]
        return Folds(pairs, list(range(len(pairs))))

    def stopping_fold(self, share: float, seed: int) -> Fold:
        return fold_of(self.parts(round(1 / share), seed) == 0)

    def folds(self, budget: FoldBudget, seed: int) -> Folds:
        """Those whose held-out rows are as unlike their training rows as new rows will be."""
        count = max(FOLDS, int(min(len(self) / budget.most_rows, self.n_units / _ENOUGH_UNITS)))
        share = max(budget.enough_rows / len(self), _ENOUGH_UNITS / self.n_units)
        fitted = count if share >= 1 else math.ceil(share * count)
        draws = (self.parts(count, seed, repeat) for repeat in range(budget.repeats))
        pairs = [fold_of(parts == part) for parts in draws for part in range(fitted)]
        return Folds(pairs, list(range(len(pairs) if budget.all_serve else 1)), budget.repeats)

    def mirrored(self) -> np.ndarray:
        """A mask of the errors whose sign a fit sees reversed: half, where errors lean."""
        return (np.random.default_rng(0).random(len(self)) < 0.5) & self.errors_lean

    def lean(self, ranks: np.ndarray) -> np.ndarray:
        """The part of each error's rank that may go the other way next time. Its skew stays."""
        medians: np.ndarray = pd.Series(ranks).groupby(self.blocks).transform("median").to_numpy()
        return medians

    def calibrating(self, folds: Folds) -> np.ndarray:
        """A mask of the cases whose errors are like those of new rows."""
        return folds.numbers >= folds.warm_up

    def stands_for_new(self) -> np.ndarray:
        """A mask of the rows whose inputs are like those that new rows will have."""
        return np.ones(len(self), dtype=bool)

    def known_cases(self, folds: Folds) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Masks of some cases, and of the cases whose errors may weigh the learners for them."""
        everything = np.ones(len(folds.cases), dtype=bool)
        yield everything, everything

    def relevance(self, folds: Folds) -> np.ndarray:
        """How much each case says of which learner will be best on new rows."""
        return np.ones(len(folds.cases))


@dataclass(frozen=True)
class OfKnownUnits(Scheme):
    """New rows come from the training rows' units, so rows are held out at random."""

    unit: np.ndarray

    def calibrating(self, folds: Folds) -> np.ndarray:
        """Those whose unit had a row to train on. The others were new to their fold."""
        own = [np.isin(self.unit[held_out], self.unit[train]) for train, held_out in folds.pairs]
        known = np.asarray(folds.pool(own).all(0))
        return known if known.sum() >= _LEAST_KNOWN else super().calibrating(folds)

    def relevance(self, folds: Folds) -> np.ndarray:
        return self.calibrating(folds).astype(float)


class ByUnit(Scheme):
    """New rows come from new units, so units are held out whole. The key is each row's unit."""

    declared = True

    @property
    def counted(self) -> str:
        return "units"

    @property
    def _sizes(self) -> np.ndarray:
        sizes: np.ndarray = np.bincount(self.units)[self.units]
        return sizes

    def learning_weights(self, weight: np.ndarray | None) -> np.ndarray | None:
        """A very large unit would otherwise teach the model that all units are like it."""
        shares = np.minimum(_LARGE_UNIT * np.median(np.bincount(self.units)) / self._sizes, 1)
        return weight if shares.min() == 1 else shares * (1 if weight is None else weight)

    def calibration_weights(self, weight: np.ndarray | None) -> np.ndarray:
        # Hierarchical conformal prediction (Lee, Barber and Willett): each unit counts once.
        shares: np.ndarray = (1 if weight is None else weight) / self._sizes
        return shares


class InTime(Scheme):
    """New rows come later, so the latest are held out. The key is each row's time."""

    declared = True
    errors_lean = True

    # A backtest trains on this share of the rows, and forecasts the next ``reach`` of them.
    origins: ClassVar[Sequence[float]] = (0.375, 0.5, 0.625, 0.75, 0.875)
    reach: ClassVar[float] = 0.25
    least_moments: ClassVar[int] = 4

    @property
    def units(self) -> np.ndarray:
        return np.arange(len(self))

    @cached_property
    def blocks(self) -> np.ndarray:
        """About ten stretches of time. With too few moments for that, each row is a block."""
        n_moments = self.clusters.max() + 1
        return _numbered(self.clusters * 10 // n_moments) if n_moments >= FOLDS else self.units

    @property
    def evidence(self) -> float:
        return 0.25

    def check(self, split_calibration: bool = False) -> None:
        if (n_moments := self.clusters.max() + 1) < self.least_moments:
            raise CaNetError(
                f"{setting('data.time')} needs at least {self.least_moments} distinct times to "
                f"train on but there are {n_moments}; add rows from other times"
            )
        if split_calibration:
            raise CaNetError(
                f"{setting('model.calibration', 'split')} has no guarantee for later rows, and "
                f"would hide the latest from the model; with {setting('data.time')}, leave it at "
                "cross"
            )

    def test_rows(self, split: int, share: float) -> Fold:
        return fold_of(self.validation(share))

    def validation(self, share: float = 0.1, draw: int = 0) -> np.ndarray:
        """The last moments, as near to ``share`` of the rows as whole moments allow."""
        if share == 0:
            return np.zeros(len(self), dtype=bool)
        moments, before = np.unique(np.sort(self.key), return_index=True)
        gaps = np.abs(before - (1 - share) * len(self))
        latest: np.ndarray = self.key >= moments[1 + gaps[1:].argmin() if len(moments) > 1 else 0]
        return latest

    def stopping_fold(self, share: float, seed: int) -> Fold:
        """Moments from all over, but not the last: a forecast can least spare those."""
        held_out = Scheme(self.key).parts(round(1 / share), seed) == 0
        kept_back = held_out & (self.key < self.key.max())
        return fold_of(kept_back if kept_back.any() else Scheme(self.units).parts(FOLDS) == 0)

    def folds(self, budget: FoldBudget, seed: int) -> Folds:
        """Backtests, and a last fold that trains on all rows and serves."""
        time, pairs, starts = self.key, [], set()
        for origin in self.origins:
            later = self.validation(1 - origin)
            if (start := time[later].min()) not in starts:
                starts.add(start)
                end = later.mean() - self.reach
                beyond = self.validation(end if end > self.reach / 4 else 0) & (time > start)
                pairs.append(Fold(np.flatnonzero(~later), np.flatnonzero(later & ~beyond)))
        whole = fold_of(np.zeros(len(self), dtype=bool))
        return Folds([*pairs, whole], [len(pairs)], warm_up=int(len(pairs) > 2))

    def known_cases(self, folds: Folds) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """A backtest is weighed only by errors that were known at its origin."""
        for number in np.unique(folds.numbers):
            yield folds.numbers == number, np.isin(folds.cases, folds.pairs[number].train)

    def relevance(self, folds: Folds) -> np.ndarray:
        """A later backtest had more history, and so is more like the model that serves."""
        return 1.5 ** folds.numbers.astype(float)


def scheme_of(
    n_rows: int, group: np.ndarray | None = None, time: np.ndarray | None = None
) -> Scheme:
    if time is not None:
        return InTime(time)
    return Scheme(np.arange(n_rows)) if group is None else ByUnit(group)


def _numbered(keys: np.ndarray) -> np.ndarray:
    return np.unique(keys, return_inverse=True)[1]
