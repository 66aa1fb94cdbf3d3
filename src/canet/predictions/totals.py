"""Sums of rows, and draws of them: each row's own distribution, joined by a Gaussian copula."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, softmax

from canet.predictions.distribution import Distribution
from canet.predictions.intervals import Intervals
from canet.predictions.support import Support
from canet.saving.format import record

_SCORES = np.linspace(-3.9, 3.9, 53)  # the normal scores at which a row's quantiles are read
_WEIGHTS = softmax(-(_SCORES**2) / 2)
_DRAWS = 2_000, 20_000  # for many rows, and for few
_ROWS_AT_ONCE, _CELLS_AT_ONCE = 4_096, 1_000_000
_MOST_MODEL_ERROR = 0.5  # as a share of a row's variance

# Takes row numbers, and gives those rows in parts, each with its numbers.
Distributions = Callable[[np.ndarray], Iterable[tuple[np.ndarray, Distribution]]]


class Ties(NamedTuple):
    """What some rows may have in common. A model has those that its scheme knows of."""

    inputs: np.ndarray
    unit: np.ndarray | None = None  # or the series
    time: np.ndarray | None = None  # or the steps from the origin, from 0
    labels: np.ndarray | None = None  # of a series, with one number for equal cells
    kind: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> Self:
        return type(self)._make(None if each is None else each[rows] for each in self)


@record("shared error")
@dataclass(frozen=True)
class SharedError:
    """A part of the normal scores that is drawn once for each group of rows."""

    among: str  # "all", "unit", "moment", "stretch", "category" or "label"
    # (steps, factors): a root of the covariance between steps, of which only forecasts have several
    root: np.ndarray = field(default_factory=lambda: np.zeros((1, 1)))
    length: float = 0.0  # of a stretch of time
    columns: list[int] = field(default_factory=list)  # a category's inputs, or a label's place
    kinds: list[int] | None = None  # of the rows that share it, if not all do

    def applies(self, ties: Ties) -> np.ndarray:
        if self.kinds is None or ties.kind is None:
            return np.ones(len(ties.inputs), dtype=bool)
        return np.isin(ties.kind, self.kinds)

    def groups(self, ties: Ties) -> np.ndarray:
        """Each row's, as a number from 0."""
        alone = np.arange(len(ties.inputs))
        if self.among == "unit":
            return alone if ties.unit is None else _numbered(ties.unit)
        if self.among == "category":
            marks = ties.inputs[:, self.columns]
            return _numbered(np.where(marks.max(1) > 0, marks.argmax(1), -1 - alone))
        if self.among == "label" and ties.labels is not None:
            return _numbered(ties.labels[:, self.columns[0]])
        if self.among in ("moment", "stretch") and ties.time is not None:
            return _numbered(ties.time // self.length if self.length else ties.time)
        return 0 * alone


@record("copula")
@dataclass(frozen=True)
class Copula:
    """How rows' errors move together. What the parts leave of a row's variance is its own."""

    parts: list[SharedError]
    # (1 + leading inputs, factors): the model's own error, taken as that of a linear fit.
    model_error: np.ndarray

    @property
    def unit_share(self) -> float:
        return sum(float((p.root**2).sum(1).mean()) for p in self.parts if p.among == "unit")

    def _draws(self, ties: Ties, count: int, seed: int = 0) -> Iterator[np.ndarray]:
        """Standard normal scores, as ``(rows, some draws)``."""
        n_rows, rng = len(ties.inputs), np.random.default_rng(seed)
        loadings = with_ones(ties.inputs[:, : len(self.model_error) - 1]) @ self.model_error
        unsure = (loadings**2).sum(1).clip(1e-12)
        loadings *= np.sqrt((_MOST_MODEL_ERROR / unsure).clip(max=1))[:, None]
        unsure, shared, places = unsure.clip(max=_MOST_MODEL_ERROR), np.zeros(n_rows), []
        for part in self.parts:
            if not (applies := part.applies(ties)).any():
                continue
            groups, steps = part.groups(ties), np.zeros(n_rows, int)
            if len(part.root) > 1 and ties.time is not None:
                steps = ties.time.clip(0, len(part.root) - 1)
            used, steps = np.unique(steps, return_inverse=True)
            root = matrix_root(
                part.root[used] @ part.root[used].T
            )  # Fewer steps need fewer factors.
            if not applies.all():  # The other rows get a step of their own, with no part in it.
                root, steps = np.pad(root, ((0, 1), (0, 0))), np.where(applies, steps, len(root))
            shared += (root**2).sum(1)[steps]
            places.append((root.astype(np.float32), groups, steps))
        own = np.sqrt((1 - shared).clip(0), dtype=np.float32)[:, None]
        kept = np.sqrt((1 - unsure) / shared.clip(1), dtype=np.float32)[:, None]
        loadings, has_own = loadings.astype(np.float32), own.max() > 1e-3
        cells = max([n_rows, *((g.max() + 1) * max(root.shape) for root, g, _ in places)])
        batch = max(_CELLS_AT_ONCE // cells, 1)
        for start in range(0, count, batch):
            size = min(batch, count - start)
            scores = np.zeros((n_rows, size), np.float32)
            if has_own:
                scores += own * rng.standard_normal(scores.shape, np.float32)
            for root, groups, steps in places:
                noise = rng.standard_normal((root.shape[1], groups.max() + 1, size), np.float32)
                scores += np.tensordot(root, noise, 1)[steps, groups]
            scores *= kept
            scores += loadings @ rng.standard_normal((loadings.shape[1], size), np.float32)
            yield scores

    def totals(
        self,
        distributions: Distributions,
        ties: Ties,
        totals: np.ndarray,
        level: float,
        side: str = "both",
    ) -> Intervals:
        """``totals`` numbers each row's total from 0. That of one row is always two-sided."""
        order, sizes = np.argsort(totals, kind="stable"), np.bincount(totals)
        starts = np.cumsum(sizes) - sizes
        blocks, result = starts // _ROWS_AT_ONCE, np.empty((len(Intervals._fields), len(sizes)))
        for block in np.unique(blocks):
            own = np.flatnonzero(blocks == block)
            rows = order[starts[own[0]] : starts[own[-1]] + sizes[own[-1]]]
            marginals = _Marginals.of(distributions, rows, level)
            result[:, own] = self._sums(marginals, ties.take(rows), sizes[own], level, side)
        return Intervals(*result)

    def samples(
        self, distributions: Distributions, ties: Ties, count: int, seed: int
    ) -> np.ndarray:
        """``(rows, count)``: each column is one joint outcome of all the rows."""
        rows = _Marginals.of(distributions, np.arange(len(ties.inputs)), level=0.5)
        # A mean that counts only as far as rows were followed is no aim for whole outcomes.
        tilt = np.float32(self._tilt(rows, ties) if rows.support.followed is None else 0)
        draws = np.hstack([rows.offsets(each + tilt) for each in self._draws(ties, count, seed)])
        return rows.support.nearest(rows.median[:, None] + draws) + 0.0

    def _tilt(self, rows: "_Marginals", ties: Ties) -> float:
        """As a total is moved to its mean. Moving the scores keeps whole numbers whole."""
        sums = np.hstack([rows.offsets(each).sum(0) for each in self._draws(ties, 200)])
        cancelled = max(1 - (sums.std() / (rows.spread.sum() + 1e-30)) ** 2, 0)
        mean, slope = (rows.table.sum(0) @ (_WEIGHTS * _SCORES**power) for power in (0, 1))
        gap = (rows.mean - rows.median).sum() - mean
        return float(np.clip(cancelled * gap / (slope + 1e-30), -0.25, 0.25))

    def _sums(
        self, rows: "_Marginals", ties: Ties, sizes: np.ndarray, level: float, side: str = "both"
    ) -> Intervals:
        """Of runs of rows with these sizes."""
        starts, support = np.cumsum(sizes) - sizes, rows.support

        def summed(values: np.ndarray) -> np.ndarray:
            sums: np.ndarray = np.add.reduceat(values, starts)
            return sums

        alone = Intervals(*(each[starts] for each in rows.alone))
        if sizes.max() == 1:
            return alone
        count = int(np.clip(_DRAWS[0] * _ROWS_AT_ONCE / sizes.sum(), *_DRAWS))
        mirrored = (way * each for each in self._draws(ties, count // 2) for way in (1, -1))
        draws = np.hstack([summed(rows.offsets(scores)) for scores in mirrored])
        ends = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], 1, method="inverted_cdf")
        middle, prediction = summed(rows.median), summed(rows.alone.prediction)

        # The quantiles' mean is a little off the rows' own, and that adds up where errors cancel.
        spread = summed(rows.spread).clip(1e-30)
        cancelled = (1 - (draws.std(1, dtype=float) / spread) ** 2).clip(0)
        # A few wild draws would otherwise set the mean, and move both bounds past the prediction.
        width = ends[1] - ends[0]
        tame = draws.clip((ends[0] - width)[:, None], (ends[1] + width)[:, None])
        shift = cancelled * (summed(rows.mean) - middle - tame.mean(1, dtype=float))
        if side != "both":
            ends = np.quantile(draws, [1 - level, level], 1, method="inverted_cdf")
        inside = (side == "upper") | (ends[0][:, None] <= draws)
        inside &= (side == "lower") | (draws <= ends[1][:, None])
        low, high, bounds = support.low * sizes, support.high * sizes, middle + ends
        # Outcomes pile up on a limit, so a bound that has reached one stays there.
        at_limit = np.minimum(bounds - low, high - bounds) <= 1e-5 * spread
        bounds = np.where(at_limit, np.array([low, high]), bounds + shift)
        bounds = np.where(np.isfinite(bounds), bounds, middle + ends)
        lower, upper = (bounds.round() if support.whole else bounds).clip(low, high) + 0.0
        lower, upper = low if side == "upper" else lower, high if side == "lower" else upper

        doubt = (summed(rows.spread * rows.doubt) / spread).clip(1)
        held = inside.mean(1).clip(level, 1 - 1 / count)
        coverage = _doubted(held, doubt, side)
        return Intervals(*np.where(sizes == 1, alone, (lower, upper, prediction, coverage)))


class _Marginals(NamedTuple):
    """All that a sum needs of each row's distribution."""

    support: Support
    mean: np.ndarray
    median: np.ndarray
    table: np.ndarray  # (rows, scores): the quantiles less the median
    doubt: np.ndarray
    alone: Intervals  # the equal-tailed interval

    @classmethod
    def of(cls, distributions: Distributions, rows: np.ndarray, level: float) -> Self:
        numbers, pieces = zip(*distributions(rows), strict=True)
        quantiles = np.hstack([each.quantiles(ndtr(_SCORES)) for each in pieces])
        median = quantiles[len(_SCORES) // 2]
        table = np.ascontiguousarray((quantiles - median).T, np.float32)
        doubt = np.hstack([np.ones(len(p.mean)) if p.doubt is None else p.doubt for p in pieces])
        alone = Intervals(*np.hstack([_equal_tailed(each, level) for each in pieces]))
        places = pd.Index(np.concatenate(numbers)).get_indexer(rows)
        mean = np.hstack([each.expectation() for each in pieces])
        return cls(pieces[0].support, mean, median, table, doubt, alone).take(places)

    def take(self, rows: np.ndarray) -> Self:
        alone = Intervals(*(values[rows] for values in self.alone))
        own = self.mean[rows], self.median[rows], self.table[rows], self.doubt[rows]
        return type(self)(self.support, *own, alone)

    @property
    def spread(self) -> np.ndarray:
        centred = self.table - (self.table @ _WEIGHTS)[:, None]
        spread: np.ndarray = np.sqrt(centred**2 @ _WEIGHTS)
        return spread

    def offsets(self, scores: np.ndarray) -> np.ndarray:
        """The outcomes at these ``(rows, draws)`` normal scores, less the medians."""
        places = (scores - float(_SCORES[0])) / float(_SCORES[1] - _SCORES[0])
        places.clip(0, len(_SCORES) - 1.001, out=places)
        below = np.floor(places)
        cells = below.astype(np.intp) + len(_SCORES) * np.arange(len(scores))[:, None]
        flat = self.table.ravel()
        values: np.ndarray = flat.take(cells)
        values += (places - below) * (flat[1:].take(cells) - values)
        return values.round() if self.support.whole else values


def _equal_tailed(rows: Distribution, level: float) -> Intervals:
    lower, upper = rows.quantile((1 - level) / 2, -1), rows.quantile((1 + level) / 2, 1)
    under = lower - 1 if rows.support.whole else np.nextafter(lower, -np.inf)
    held = (rows.exceedance(under) - rows.exceedance(upper)).clip(level, 1 - 1 / _DRAWS[1])
    if rows.doubt is not None:
        held = _doubted(held, rows.doubt)
    return Intervals(lower, upper, rows.prediction(), held)


def _doubted(held: np.ndarray, doubt: np.ndarray, side: str = "both") -> np.ndarray:
    """The share that is still held if normal errors are ``doubt`` times as large."""
    tails = 2 if side == "both" else 1
    lowered: np.ndarray = np.minimum(1 - tails * ndtr(ndtri((1 - held) / tails) / doubt), held)
    return lowered


def matrix_root(covariance: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(covariance)
    kept = values >= min(1e-9, values[-1])
    root: np.ndarray = vectors[:, kept] * np.sqrt(values[kept].clip(0))
    return root


def with_ones(inputs: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(inputs)), inputs])


def _numbered(keys: np.ndarray) -> np.ndarray:
    return np.unique(keys, return_inverse=True)[1]


def crossed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return _numbered(_numbered(one) * (other.max() + 1) + other)
