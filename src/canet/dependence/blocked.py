"""Whether rows depend on each other, as small boosters' errors show under blocked folds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from canet.data.sampling import sample_rows
from canet.data.schemes import Fold, InTime, fold_of
from canet.model.learners.ridge import telling_inputs

MIN_ROWS = 60
_MOST_ROWS = 2_500
_MOST_INPUTS = 30
_SHORTLIST = 3
_FOLDS = 3
# At this correlation within units, intervals fitted to known units hold 87% of new ones for 90%.
_CORRELATION = 0.15
# In time, evidence is weighed at one level: at 0.99 there would be too few misses to count.
_JUDGED_LEVEL = 0.9
_SHORTFALL = 0.04
_STANDARD_ERRORS = 3.5  # since several columns are tried


@dataclass(frozen=True)
class Candidate:
    """A column by which rows may hang together."""

    name: str
    values: np.ndarray  # each row's unit, counted from 0, or its moment; NaN for no moment
    inputs: Sequence[int]  # its place among the features; empty if it is left out
    labels: bool = False  # whether its inputs say nothing of a value that was not seen
    traits: tuple[str, ...] = ()  # the columns, if it takes several to tell units apart


class Finding(NamedTuple):
    column: str
    # The share of blocked errors within the level's quantile of the errors under random folds.
    covered: float


def clustering(errors: np.ndarray, units: np.ndarray) -> float:
    """The correlation of two errors of one unit, or 0 if chance explains it."""
    # Ranks, so that a few wild outcomes decide nothing.
    ranks = np.searchsorted(np.sort(errors), errors).astype(float)
    if not ranks.std():
        return 0.0
    scores = (ranks - ranks.mean()) / ranks.std()
    sizes = np.bincount(units)
    shared = sizes > 1
    products = (np.bincount(units, scores) ** 2 - np.bincount(units, scores**2))[shared]
    sizes = sizes[shared]
    if not len(sizes):
        return 0.0
    correlation = float((products / (sizes - 1)).sum() / sizes.sum())
    error = np.sqrt((2 * sizes / (sizes - 1)).sum()) / sizes.sum()
    return correlation if correlation > _STANDARD_ERRORS * error else 0.0


def is_smooth(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether neighbouring values have like outcomes, as a measurement's do and an id's do not."""
    units = np.unique(values, return_inverse=True)[1]
    means = np.bincount(units, np.searchsorted(np.sort(y), y)) / np.bincount(units)
    rising = means.std() > 0 and abs(np.corrcoef(means, np.arange(len(means)))[0, 1]) > 0.6
    return bool(rising or np.mean(np.diff(means) ** 2) < 0.5 * means.var())  # 2 for a random order


class _Trial(NamedTuple):
    """Of a small booster on whole units that it has not seen."""

    candidate: Candidate
    inputs: np.ndarray
    y: np.ndarray
    units: np.ndarray
    errors: np.ndarray
    correlation: float


def _clustered(
    features: np.ndarray, y: np.ndarray, candidates: Sequence[Candidate]
) -> Iterator[_Trial]:
    """Those of the shortlisted candidates within whose values errors cluster."""
    for candidate in _shortlist(features, y, candidates):
        rows = _whole_units(candidate.values)
        units = np.unique(candidate.values[rows], return_inverse=True)[1]
        inputs = _narrowed(features[rows], y[rows], candidate.inputs if candidate.labels else ())
        errors = _errors(inputs, y[rows], _folds(units))
        if (correlation := clustering(errors, units)) >= _CORRELATION:
            yield _Trial(candidate, inputs, y[rows], units, errors, correlation)


def find_units(
    features: np.ndarray, y: np.ndarray, candidates: Sequence[Candidate]
) -> Candidate | None:
    return next((trial.candidate for trial in _clustered(features, y, candidates)), None)


def find_time(
    features: np.ndarray, y: np.ndarray, candidates: Sequence[Candidate]
) -> Candidate | None:
    """The first in which the outcome moves. A false find costs only time, so this is generous."""
    rows, candidates = sample_rows(len(y), _MOST_ROWS), candidates[:_SHORTLIST]
    if not candidates:
        return None
    inputs = _narrowed(features[rows], y[rows], [at for each in candidates for at in each.inputs])
    errors = _errors(inputs, y[rows], _folds(np.arange(len(rows))))
    for candidate in candidates:
        dated = ~np.isnan(moments := candidate.values[rows])
        scheme, own = InTime(moments[dated]), errors[dated]
        groups = scheme.blocks, scheme.clusters
        if any(clustering(each, by) for each in (own, np.abs(own)) for by in groups):
            return candidate
    # Another column that rises with the time can hide it from random folds.
    found = check_time(features, y, candidates, _JUDGED_LEVEL)
    return next((each for each in candidates if found and each.name == found.column), None)


def check_units(
    features: np.ndarray, y: np.ndarray, candidates: Sequence[Candidate], level: float
) -> Finding | None:
    for candidate, inputs, own, units, blocked, correlation in _clustered(features, y, candidates):
        known = _errors(inputs, own, _folds(np.arange(len(own))))
        if candidate.inputs:
            # A full model that reads the column learns each unit's offset better than a small one.
            offset = _without_offsets(blocked, units, correlation)
            known = min(known, offset, key=lambda errors: np.quantile(np.abs(errors), level))
        return Finding(candidate.name, float(_hits(blocked, known, level).mean()))
    return None


def check_time(
    features: np.ndarray, y: np.ndarray, candidates: Sequence[Candidate], level: float
) -> Finding | None:
    """The first candidate along which forecasts err more than random folds say."""
    if not candidates:
        return None
    rows, candidates = sample_rows(len(y), _MOST_ROWS), candidates[:_SHORTLIST]
    features, y = features[rows], y[rows]
    # A level that wanders shows in no correlation, yet random folds learn it from the time.
    clocks = np.array([index for candidate in candidates for index in candidate.inputs], dtype=int)
    inputs = np.hstack([_narrowed(features, y, clocks), features[:, clocks]])
    shuffled = _errors(inputs, y, _folds(np.arange(len(y))))
    for candidate in candidates:
        forward = _errors(inputs, y, _forward_folds(candidate.values[rows]))
        judged = ~np.isnan(forward)
        if judged.sum() < MIN_ROWS // 3:
            continue
        # Both on the same rows, so that outcomes which merely spread with time raise no alarm.
        forward, known = forward[judged], shuffled[judged]
        lost = _hits(known, known, _JUDGED_LEVEL) * 1.0 - _hits(forward, known, _JUDGED_LEVEL)
        if lost.mean() > max(_SHORTFALL, _STANDARD_ERRORS * lost.std() / np.sqrt(len(lost))):
            return Finding(candidate.name, float(_hits(forward, known, level).mean()))
    return None


def _hits(errors: np.ndarray, known: np.ndarray, level: float) -> np.ndarray:
    return np.abs(errors) <= np.quantile(np.abs(known), level)


def _shortlist(
    features: np.ndarray, y: np.ndarray, candidates: Sequence[Candidate]
) -> list[Candidate]:
    """In their order, those that most explain the errors of a model too coarse to know a unit."""
    if not candidates:
        return []
    hidden = [index for candidate in candidates for index in candidate.inputs]
    taught = sample_rows(len(y), _MOST_ROWS)
    kept = _telling_inputs(features[taught], y[taught], hidden)
    inputs = features[:, kept]
    errors = y - _predict(inputs[taught], y[taught], inputs, leaves=4, leaf_rows=len(taught) // 15)
    strengths = np.array([clustering(errors, candidate.values) for candidate in candidates])
    # A unit's own traits cluster as its id does, so those that come near the best keep their order.
    tiers = np.where(strengths >= 0.7 * strengths.max(), 1.0, strengths)
    best = np.argsort(-tiers, kind="stable")[:_SHORTLIST]
    return [candidates[index] for index in best if strengths[index] > _CORRELATION / 2]


def _whole_units(units: np.ndarray) -> np.ndarray:
    """At most ``_MOST_ROWS`` rows, of many units and with several rows of each."""
    if len(units) <= _MOST_ROWS:
        return np.arange(len(units))
    rng, sizes = np.random.default_rng(0), np.bincount(units)
    most = max(10, _MOST_ROWS // len(sizes))
    rows = np.flatnonzero(rng.random(len(units)) * sizes[units] < most)
    places = rng.permutation(len(sizes)) + len(sizes) * (sizes == 1)
    return np.sort(rows[np.argsort(places[units[rows]], kind="stable")[:_MOST_ROWS]])


def _telling_inputs(features: np.ndarray, y: np.ndarray, hidden: Iterable[int]) -> np.ndarray:
    shown = np.setdiff1d(np.arange(features.shape[1]), list(hidden))
    kept: np.ndarray = shown[telling_inputs(features[:, shown], y, _MOST_INPUTS)]
    return kept


def _narrowed(features: np.ndarray, y: np.ndarray, hidden: Iterable[int] = ()) -> np.ndarray:
    return features[:, _telling_inputs(features, y, hidden)]


def _folds(units: np.ndarray) -> list[Fold]:
    numbers = np.random.default_rng(0).permutation(units.max() + 1)[units] % _FOLDS
    return [fold_of(numbers == number) for number in range(_FOLDS)]


def _forward_folds(moments: np.ndarray) -> list[Fold]:
    """The last two fifths, each after all before it: on average as many as a random fold has."""
    dated = np.flatnonzero(~np.isnan(moments))
    if len(dated) < MIN_ROWS:
        return []
    late, last = (InTime(moments[dated]).validation(share) for share in (0.4, 0.2))
    folds = [Fold(dated[~late], dated[late & ~last]), Fold(dated[~last], dated[last])]
    return [fold for fold in folds if len(fold.held_out) and len(fold.train) > 0.4 * len(dated)]


def _errors(inputs: np.ndarray, y: np.ndarray, folds: Iterable[Fold]) -> np.ndarray:
    """NaN for a row that no fold holds out."""
    errors = np.full(len(y), np.nan)
    for train, held_out in folds:
        errors[held_out] = y[held_out] - _predict(inputs[train], y[train], inputs[held_out])
    return errors


def _without_offsets(errors: np.ndarray, units: np.ndarray, correlation: float) -> np.ndarray:
    """Each error less the shrunken mean of the others in its unit."""
    others = np.bincount(units)[units] - 1
    sums = np.bincount(units, errors)[units] - errors
    return errors - sums / (others + max(1 / correlation - 1, 1e-3))


def _predict(
    inputs: np.ndarray, y: np.ndarray, new: np.ndarray, leaves: int = 16, leaf_rows: int = 5
) -> np.ndarray:
    if not np.ptp(inputs, axis=0).any():
        return np.full(len(new), y.mean())
    import lightgbm

    settings = {
        "objective": "l2",
        "learning_rate": 0.2,
        "num_leaves": leaves,
        "min_data_in_leaf": leaf_rows,
        "max_bin": 127,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "verbose": -1,
    }
    booster = lightgbm.train(settings, lightgbm.Dataset(inputs, y, params=settings), 40)
    return np.asarray(booster.predict(new, num_threads=1))
