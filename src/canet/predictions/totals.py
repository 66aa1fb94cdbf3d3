"""Intervals for sums of rows: each row's own distribution, joined by a Gaussian copula."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

from canet.data.schemes import FromOrigins, Rows, sample_rows
from canet.data.tables.strings import TEXT
from canet.predictions.calibration import Pool
from canet.predictions.distribution import Distribution
from canet.predictions.intervals import Intervals
from canet.predictions.support import Support
from canet.saving.format import record

_SCORES = np.linspace(-3.9, 3.9, 53)  # the normal scores at which a row's quantiles are read
_DRAWS = 2_000, 20_000  # for many rows, and for few
_ROWS_AT_ONCE, _CELLS_AT_ONCE = 4_096, 1_000_000
_MOST_COLUMNS = 6  # whose groups may share a part of their errors
_MOST_INPUTS = 128
_MOST_MODEL_ERROR = 0.5  # as a share of a row's variance


class Ties(NamedTuple):
    """What some rows may have in common. A model has those that its scheme knows of."""

    inputs: np.ndarray
    unit: np.ndarray | None = None  # or the series
    time: np.ndarray | None = None  # or the steps from the origin, from 0
    labels: np.ndarray | None = None  # of a series, as ``label_numbers`` gives them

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

    def _draws(self, ties: Ties, count: int) -> Iterator[np.ndarray]:
        """Standard normal scores, as ``(rows, some draws)``. Each comes with its mirror image."""
        n_rows, rng = len(ties.inputs), np.random.default_rng(0)
        loadings = _with_ones(ties.inputs[:, : len(self.model_error) - 1]) @ self.model_error
        unsure = (loadings**2).sum(1).clip(1e-12)
        loadings *= np.sqrt((_MOST_MODEL_ERROR / unsure).clip(max=1))[:, None]
        unsure, shared, places = unsure.clip(max=_MOST_MODEL_ERROR), np.zeros(n_rows), []
        for part in self.parts:
            groups, steps = part.groups(ties), np.zeros(n_rows, int)
            if len(part.root) > 1 and ties.time is not None:
                steps = ties.time.clip(0, len(part.root) - 1)
            used, steps = np.unique(steps, return_inverse=True)
            root = _root(part.root[used] @ part.root[used].T)  # Fewer steps need fewer factors.
            shared += (root**2).sum(1)[steps]
            places.append((root.astype(np.float32), groups, steps))
        own = np.sqrt((1 - shared).clip(0), dtype=np.float32)[:, None]
        kept = np.sqrt((1 - unsure) / shared.clip(1), dtype=np.float32)[:, None]
        loadings, has_own = loadings.astype(np.float32), own.max() > 1e-3
        cells = max([n_rows, *((g.max() + 1) * max(root.shape) for root, g, _ in places)])
        batch = max(_CELLS_AT_ONCE // cells, 1)
        for start in range(0, count // 2, batch):
            size = min(batch, count // 2 - start)
            scores = np.zeros((n_rows, size), np.float32)
            if has_own:
                scores += own * rng.standard_normal(scores.shape, np.float32)
            for root, groups, steps in places:
                noise = rng.standard_normal((root.shape[1], groups.max() + 1, size), np.float32)
                scores += np.tensordot(root, noise, 1)[steps, groups]
            scores *= kept
            scores += loadings @ rng.standard_normal((loadings.shape[1], size), np.float32)
            yield scores
            yield -scores

    def totals(
        self,
        distribution: Callable[[np.ndarray], Distribution],
        ties: Ties,
        totals: np.ndarray,
        level: float,
    ) -> Intervals:
        """``totals`` numbers each row's total from 0, and ``distribution`` takes row numbers."""
        order, sizes = np.argsort(totals, kind="stable"), np.bincount(totals)
        starts = np.cumsum(sizes) - sizes
        blocks, result = starts // _ROWS_AT_ONCE, np.empty((len(Intervals._fields), len(sizes)))
        for block in np.unique(blocks):
            own = np.flatnonzero(blocks == block)
            rows = order[starts[own[0]] : starts[own[-1]] + sizes[own[-1]]]
            pieces = np.array_split(rows, 1 + len(rows) // (4 * _ROWS_AT_ONCE))
            found = [distribution(piece) for piece in pieces]
            marginals = _Marginals.read(found, level)
            result[:, own] = self._sums(marginals, ties.take(rows), sizes[own], level)
        return Intervals(*result)

    def _sums(self, rows: "_Marginals", ties: Ties, sizes: np.ndarray, level: float) -> Intervals:
        """Of runs of rows with these sizes."""
        starts, support = np.cumsum(sizes) - sizes, rows.support

        def summed(values: np.ndarray) -> np.ndarray:
            sums: np.ndarray = np.add.reduceat(values, starts)
            return sums

        alone = Intervals(*(each[starts] for each in rows.alone))
        if sizes.max() == 1:
            return alone
        count = int(np.clip(_DRAWS[0] * _ROWS_AT_ONCE / sizes.sum(), *_DRAWS))
        draws = np.hstack([summed(rows.offsets(scores)) for scores in self._draws(ties, count)])
        ends = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], 1, method="inverted_cdf")
        inside = (ends[0][:, None] <= draws) & (draws <= ends[1][:, None])
        middle, prediction = summed(rows.median), summed(rows.alone.prediction)

        # The quantiles' mean is a little off the prediction, and that adds up where errors cancel.
        spread = summed(rows.spread).clip(1e-30)
        cancelled = (1 - (draws.std(1, dtype=float) / spread) ** 2).clip(0)
        # A few wild draws would otherwise set the mean, and move both bounds past the prediction.
        width = ends[1] - ends[0]
        tame = draws.clip((ends[0] - width)[:, None], (ends[1] + width)[:, None])
        shift = cancelled * (prediction - middle - tame.mean(1, dtype=float))
        low, high, bounds = support.low * sizes, support.high * sizes, middle + ends
        # Outcomes pile up on a limit, so a bound that has reached one stays there.
        at_limit = np.minimum(bounds - low, high - bounds) <= 1e-5 * spread
        bounds = np.where(at_limit, np.array([low, high]), bounds + shift)
        bounds = np.where(np.isfinite(bounds), bounds, middle + ends)
        lower, upper = (bounds.round() if support.whole else bounds).clip(low, high) + 0.0

        doubt = (summed(rows.spread * rows.doubt) / spread).clip(1)
        held = inside.mean(1).clip(level, 1 - 1 / count)
        coverage = 2 * ndtr(ndtri((1 + held) / 2) / doubt) - 1
        return Intervals(*np.where(sizes == 1, alone, (lower, upper, prediction, coverage)))


class _Marginals(NamedTuple):
    """All that a sum needs of each row's distribution."""

    support: Support
    median: np.ndarray
    table: np.ndarray  # (rows, scores): the quantiles less the median
    doubt: np.ndarray
    alone: Intervals  # the equal-tailed interval

    @classmethod
    def read(cls, pieces: Sequence[Distribution], level: float) -> Self:
        quantiles = np.hstack([each.quantiles(ndtr(_SCORES)) for each in pieces])
        median = quantiles[len(_SCORES) // 2]
        table = np.ascontiguousarray((quantiles - median).T, np.float32)
        doubt = np.hstack([np.ones(len(p.mean)) if p.doubt is None else p.doubt for p in pieces])
        alone = Intervals(*np.hstack([_equal_tailed(each, level) for each in pieces]))
        return cls(pieces[0].support, median, table, doubt, alone)

    @property
    def spread(self) -> np.ndarray:
        weights = np.exp(-(_SCORES**2) / 2)
        weights /= weights.sum()
        spread: np.ndarray = np.sqrt((self.table - (self.table @ weights)[:, None]) ** 2 @ weights)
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
        held = 2 * ndtr(ndtri((1 + held) / 2) / rows.doubt) - 1
    return Intervals(lower, upper, rows.expectation(), held)


def label_numbers(labels: list[list[object]]) -> np.ndarray:
    """``(series, columns)``: equal cells get one number."""
    cells = pd.DataFrame(labels, dtype=object).astype(TEXT)
    return np.array([pd.factorize(cells[name])[0] for name in cells]).reshape(-1, len(labels)).T


def fit_copula(
    cases: Rows,
    pool: Pool,
    folds: np.ndarray,
    n_rows: int,
    indicators: Sequence[range],
    labels: np.ndarray | None,
) -> Copula:
    """From the held-out cases, the fold of each, and the number of training rows."""
    scheme, scores = cases.scheme, ndtri(expit(pool.true_odds(pool.ranks)).clip(1e-4, 1 - 1e-4))
    scores /= np.sqrt(np.mean(scores**2)) or 1
    if isinstance(scheme, FromOrigins) and labels is not None:
        # The model's own error is in the backtests' errors too, but may be too small to show.
        return Copula(_path_parts(scores, scheme, labels), np.full((1, 1), n_rows**-0.5))
    ties, parts, repeated = Ties(cases.features, scheme.key, scheme.key), [], 1.0
    if scheme.errors_lean:
        moments = np.unique(scheme.key)
        counts = [count for count in (4, 16, 64, 256) if 2 * count <= len(moments)]
        parts = [SharedError("all"), SharedError("moment")]
        parts += [SharedError("stretch", length=float(np.ptp(moments) / n)) for n in counts]
        parts += [SharedError("category", columns=list(i)) for i in indicators if len(i) > 1][
            :_MOST_COLUMNS
        ]
        groups = [_crossed(folds, part.groups(ties)) for part in parts]
    elif scheme.declared:
        parts, groups = [SharedError("unit")], [scheme.clusters]
    if parts:
        found = _covariances(scores[:, None], np.ones((len(scores), 1)), groups)
        shares = np.array([each.item() for each in found])
        own = max(1 - shares.sum(), 0)
        shares *= [_allowance(each.max() + 1) for each in groups]
        shares /= own + shares.sum()
        roots = np.sqrt(shares)[:, None, None]
        parts = [replace(p, root=root) for p, root in zip(parts, roots, strict=True) if root.any()]
        if not scheme.errors_lean:
            repeated += shares[0] * (np.bincount(groups[0])[groups[0]].mean() - 1)
    elif scheme.n_units < len(scheme):
        repeated = float(np.bincount(scheme.clusters)[scheme.clusters].mean())  # copies of a row
    return Copula(parts, _model_error(cases, n_rows / repeated / np.mean(cases.weights**2)))


def _model_error(cases: Rows, evidence: float) -> np.ndarray:
    """A root of the covariance of a ridge's coefficients, after that many independent rows."""
    rows = sample_rows(len(cases), 10_000)
    design, weights = _with_ones(cases.features[rows, :_MOST_INPUTS]), cases.weights[rows]
    values, vectors = np.linalg.eigh(evidence * (design.T * weights) @ design / weights.sum())
    # A direction in which the rows hardly vary is not learnt, and so has no error of estimation.
    root: np.ndarray = vectors * np.sqrt(values.clip(0)) / (values + 4)
    return root


def _path_parts(scores: np.ndarray, scheme: FromOrigins, labels: np.ndarray) -> list[SharedError]:
    """Those of all series, of the series with one label, and of each series."""
    path, step = _crossed(scheme.origin, scheme.series), scheme.key - scheme.origin - 1
    first, horizon = np.unique(path, return_index=True)[1], int(step.max()) + 1
    paths, seen = np.zeros((2, len(first), horizon))
    paths[path, step], seen[path, step] = scores, 1
    origins, series = scheme.origin[first], scheme.series[first]

    kinds = labels.max(0, initial=0) + 1
    columns = [int(at) for at in np.argsort(kinds) if 1 < kinds[at] < len(labels)][:_MOST_COLUMNS]
    parts = [SharedError("all"), *(SharedError("label", columns=[at]) for at in columns)]
    ties = Ties(paths, labels=labels[series])
    groups = [_crossed(origins, part.groups(ties)) for part in parts]
    shared = _covariances(paths, seen, groups)
    # Origins less than half a horizon apart have much the same errors.
    apart = min(len(np.unique(origins)), 1 + 2 * np.ptp(origins) / horizon)
    together = paths.T @ paths / (seen.T @ seen).clip(1)
    size = np.sqrt(together.diagonal().clip(1e-6))
    together /= np.outer(size, size)
    np.fill_diagonal(together, 1)
    own = _root(together - sum(shared))
    counts = apart * np.append(1, kinds[columns])
    found = [
        replace(part, root=_root(covariance * _allowance(count)))
        for part, covariance, count in zip(parts, shared, counts, strict=True)
        if covariance.any()
    ]
    found.append(SharedError("unit", own))
    spread = np.sqrt(sum((part.root**2).sum(1, keepdims=True) for part in found))
    return [replace(part, root=part.root / spread) for part in found]


def _covariances(paths: np.ndarray, seen: np.ndarray, groups: list[np.ndarray]) -> list[np.ndarray]:
    """For each grouping, the ``(steps, steps)`` covariance that it adds between two paths.

    It is a least-squares fit to the products of all pairs, with no negative part.
    """
    from scipy.optimize import nnls

    def pair_sums(values: np.ndarray, group: np.ndarray) -> np.ndarray:
        sums = np.zeros((group.max() + 1, values.shape[1]))
        np.add.at(sums, group, values)
        products: np.ndarray = sums.T @ sums - values.T @ values
        return products

    def pairs(group: np.ndarray) -> float:
        sizes = np.bincount(group).astype(float)
        return float(sizes @ (sizes - 1))

    shapes = _shapes(paths.shape[1])
    flat = shapes.reshape(len(shapes), -1)
    overlap = np.array([[pairs(_crossed(one, other)) for one in groups] for other in groups])
    means = [pair_sums(paths, each) / pair_sums(seen, each).clip(1) for each in groups]
    target = (overlap.diagonal()[:, None] * [flat @ mean.ravel() for mean in means]).ravel()
    gram = np.kron(overlap, flat @ flat.T)
    size = np.sqrt(gram.diagonal().clip(1))
    factor = np.linalg.cholesky(gram / np.outer(size, size) + 1e-6 * np.eye(len(gram)))
    weights = nnls(factor.T, np.linalg.solve(factor, target / size), maxiter=100 * len(gram))[0]
    return list(np.tensordot((weights / size).reshape(len(groups), -1), shapes, 1))


def _shapes(horizon: int) -> np.ndarray:
    """Covariances between steps. A few origins can weigh these, but cannot fill a whole matrix."""
    if horizon == 1:
        return np.ones((1, 1, 1))
    steps = np.arange(1, horizon + 1)
    gaps, growth = np.abs(steps[:, None] - steps), np.sqrt(np.outer(steps, steps)) / horizon
    fading = [np.exp(-gaps / length) for length in (1e-3, horizon / 8, horizon / 2, np.inf)]
    walk = np.minimum.outer(steps, steps) / horizon
    return np.array([*fading, walk, walk / growth, growth])


def _allowance(count: float) -> float:
    """For a variance from so few draws: about the square of Student's quantile over the normal."""
    return 1 + 2.5 / max(count - 1, 2)


def _root(covariance: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(covariance)
    kept = values >= min(1e-9, values[-1])
    root: np.ndarray = vectors[:, kept] * np.sqrt(values[kept].clip(0))
    return root


def _with_ones(inputs: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(inputs)), inputs])


def _numbered(keys: np.ndarray) -> np.ndarray:
    return np.unique(keys, return_inverse=True)[1]


def _crossed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return _numbered(_numbered(one) * (other.max() + 1) + other)
