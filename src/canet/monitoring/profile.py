"""A bounded summary of the training rows, with which new rows are compared."""

import re
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from canet.data.rows import Rows
from canet.data.schemes import InTime, Scheme
from canet.data.tables.encoding import Encoder, Schema
from canet.data.tables.kinds import Category, Column, Date, Quantity, Text
from canet.data.tables.timelike import time_range
from canet.errors import CaNetWarning
from canet.metrics.intervals import hits
from canet.monitoring.counting import time_column
from canet.monitoring.seen import TrainingDigests, coarse
from canet.saving.format import record

VALUES, LENGTHS, WORDS = "values", "lengths", "words"
SEED = 0x5A3C91E7  # no usual one, or a simulated column could be these very draws
_MOST_ROWS = 10_000
_QUANTILES = np.linspace(0, 1, 21)
# A label has a bin of its own if it has this share of the rows, in so many unrelated blocks.
_COMMON_SHARE, _COMMON_BLOCKS = 0.02, 4
_COMMON_WORDS, _READ_CHARACTERS = 200, 300
_WORD = re.compile(r"[^\W\d_]{2,}")
_NEIGHBOURS = 4  # rows, where a moment has fewer
# In lengths of its training range: where far begins for an advancing column, and for a date.
_ADVANCING_MARGIN, _DATE_MARGIN = 10, 1_000


@record("column profile")
@dataclass(frozen=True)
class ColumnProfile:
    """Of a column's values, or of a text's lengths or its share of common words."""

    name: str
    aspect: str = VALUES
    blank: float = 0.0
    # All other shares are of the cells that are not blank.
    edges: np.ndarray = field(default_factory=lambda: np.empty(0))
    shares: np.ndarray = field(default_factory=lambda: np.ones(1))  # below, at, and between edges
    peak: float = 0.0  # the share of the commonest value that is no edge
    strange: float = 0.0  # the share to expect of new labels, or of numbers beyond the fences
    fences: list[float] = field(default_factory=list)
    size: float = 0.0
    spread: float = 0.0
    # The correlation of rows that belong together, in their values and in being blank.
    likeness: float = 0.0
    blank_likeness: float = 0.0
    longest_run: float = 0.0  # of rows with one value, in the order of time
    advances: bool = False  # with time, so that later values are meant to differ
    words: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))

    def bin_shares(self, numbers: np.ndarray) -> np.ndarray:
        """An odd bin holds one edge. Labels that are no edge share the first bin."""
        return np.bincount(self.bins(numbers), minlength=2 * len(self.edges) + 1) / len(numbers)

    def bins(self, numbers: np.ndarray) -> np.ndarray:
        bins = np.searchsorted(self.edges, numbers) + np.searchsorted(self.edges, numbers, "right")
        return bins if self.fences else bins * (bins % 2)

    def is_strange(self, numbers: np.ndarray) -> np.ndarray:
        if not self.fences:
            return numbers < 0
        return (numbers < self.fences[0]) | (numbers > self.fences[1])


@record("profile")
@dataclass(frozen=True)
class Profile:
    """Empty in a model that holds no summary."""

    columns: list[ColumnProfile] = field(default_factory=list)
    rows: int = 0  # that were summarised
    # How many of those share a typical row's unit or moment, and its block.
    cluster_rows: float = 1.0
    block_rows: float = 1.0
    unit_rows: float = 1.0  # the first among all training rows, for new rows that name no unit
    # The coverage of held-out rows, and how many independent rows they are worth.
    coverage: float = 0.0
    evidence: float = 0.0
    digests: TrainingDigests | None = None  # by which an update knows the training rows

    @classmethod
    def fit(cls, schema: Schema, table: pd.DataFrame, position: np.ndarray, rows: Rows) -> Self:
        """``position`` holds the place in ``table`` of each of the rows."""
        scheme = rows.scheme
        near = _neighbourhoods(scheme)
        some = _sample(near)
        own, near, time = scheme.take(some), near[some], time_column(schema.encoder)
        parsed = list(parsed_columns(schema.encoder, table.iloc[position[some]]))
        clock = own.key if time else _first_dates(parsed) if scheme.declared else None
        columns = []
        for column, values in parsed:
            if column is time:
                continue
            for start, numbers in _aspects(column, values, own):
                advances = scheme.declared and bool(time_range(column))
                if clock is not None and not advances:
                    advances = _follows(start, numbers, clock, column, calendar=not time)
                run = _longest_run(numbers, own) * len(scheme) / len(own)
                begun = replace(start, advances=advances, longest_run=run)
                columns.append(_filled(begun, column, numbers, own, near))
        cluster, block, unit = map(typical_size, (own.clusters, own.blocks, scheme.clusters))
        # A forecaster's history tells which periods it has seen.
        bands = coarse(rows.y, schema.scale)
        digests = None if schema.encoder.rules.horizon else TrainingDigests.of(rows.features, bands)
        return cls(columns, len(own), cluster, block, unit, digests=digests)

    def with_held_out(self, rows: pd.DataFrame, evidence: float) -> Self:
        return (
            replace(self, coverage=float(hits(rows).mean()), evidence=evidence)
            if len(rows)
            else self
        )


def parsed_columns(encoder: Encoder, table: pd.DataFrame) -> Iterator[tuple[Column, pd.Series]]:
    with warnings.catch_warnings(action="ignore", category=CaNetWarning):  # given already
        return zip(encoder.columns, encoder.parse(table), strict=True)


def as_numbers(profile: ColumnProfile, column: Column, values: pd.Series) -> np.ndarray:
    """NaN for a blank. A label is its place among the known ones, and a new one is negative."""
    if isinstance(column, Quantity):
        return column.numbers(values)[0]
    assert isinstance(column, Category)
    codes = values.cat.codes.to_numpy(int)
    if profile.aspect == WORDS:
        common = set(profile.words.tolist())
        shares = [len(own & common) / max(len(own), 1) for own in _words(values)]
        numbers = np.array([*shares, 0])[codes]
    elif profile.aspect == LENGTHS:
        numbers = Text.lengths(values).to_numpy()
    else:
        known = column.indices(values)
        numbers = np.where(known < 0, -1 - codes, known)
    return np.where(codes < 0, np.nan, numbers)


def size_and_spread(numbers: np.ndarray) -> tuple[float, float]:
    """Both grow with the unit of measure, and neither follows a few wild values or the zeros."""
    if not len(numbers := numbers[numbers != 0]):
        return 0.0, 0.0
    size, bulk = (
        float(np.median(np.abs(numbers))),
        numbers.clip(*np.quantile(numbers, [0.05, 0.95])),
    )
    return size, float(np.abs(bulk - np.median(bulk)).mean()) or size


def typical_size(groups: np.ndarray) -> float:
    """The mean, over rows, of the size of a row's group."""
    sizes = np.bincount(groups).astype(float)
    return float(sizes @ sizes / len(groups))


def _words(values: pd.Series) -> list[set[int]]:
    """The hashes of each distinct text's first words."""
    found = (_WORD.findall(text[:_READ_CHARACTERS].casefold()) for text in values.cat.categories)
    return [{zlib.crc32(word.encode()) for word in own} for own in found]


def _aspects(
    column: Column, values: pd.Series, scheme: Scheme
) -> Iterator[tuple[ColumnProfile, np.ndarray]]:
    plain = ColumnProfile(column.name)
    yield plain, as_numbers(plain, column, values)
    if isinstance(column, Text) and column.read:
        # The words come from half of the rows, since those would have more of them than new rows.
        choosing = scheme.parts(2) == 0
        texts = _words(values[choosing].cat.remove_unused_categories())
        counts = Counter(word for own in texts for word in sorted(own))
        common = [word for word, count in counts.most_common(_COMMON_WORDS) if count > 2]
        words = replace(plain, aspect=WORDS, words=np.array(sorted(common), np.uint32))
        yield words, np.where(choosing, np.nan, as_numbers(words, column, values))
    if isinstance(column, Text) and (column.read or column.length):
        lengths = replace(plain, aspect=LENGTHS)
        yield lengths, as_numbers(lengths, column, values)


def _filled(
    profile: ColumnProfile, column: Column, numbers: np.ndarray, scheme: Scheme, near: np.ndarray
) -> ColumnProfile:
    blank = np.isnan(numbers)
    profile = replace(
        profile, blank=float(blank.mean()), blank_likeness=_likeness(blank[:, None], near)
    )
    if not len(numbers := numbers[~blank]):
        return profile
    distinct, codes, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    if isinstance(column, Category) and profile.aspect == VALUES:
        pairs = np.unique(scheme.blocks[~blank] * len(distinct) + codes)
        blocks = np.bincount(pairs % len(distinct))
        common = (counts >= _COMMON_SHARE * len(numbers)) & (blocks >= _COMMON_BLOCKS)
        # A label that one block alone has would have been new to the others (Good and Turing).
        strange = (blocks == 1) | (distinct < 0)
        profile = replace(profile, edges=distinct[common & ~strange])
        # The label's own number counts too, as most labels may share one bin.
        marks = np.column_stack([numbers[:, None] == profile.edges, codes % 2])
    else:
        edges = np.unique(np.quantile(numbers, _QUANTILES, method="inverted_cdf"))
        scale = column.scales[0] if isinstance(column, Quantity) else None
        low, high, margin = (scale.low, scale.high, scale.margin) if scale else (*edges[[0, -1]], 1)
        if profile.advances:
            margin = max(margin, _DATE_MARGIN if isinstance(column, Date) else _ADVANCING_MARGIN)
        reach = margin * (high - low)
        size, spread = size_and_spread(numbers)
        fences = [float(low - reach), float(high + reach)]
        profile = replace(profile, edges=edges, fences=fences, size=size, spread=spread)
        strange, marks = profile.is_strange(distinct), numbers[:, None] > edges[::2]
    likeness = _likeness(marks, near[~blank])
    if scheme.errors_lean and scheme.blocks.max() < len(scheme) - 1:
        # Where every moment has the same series, only whole stretches show a slow change.
        means = pd.DataFrame(marks).groupby(scheme.blocks[~blank]).transform("mean").to_numpy(float)
        likeness = max(likeness, float(means.var(0).sum() / (marks.var(0).sum() + 1e-12)))
    return replace(
        profile,
        shares=profile.bin_shares(numbers),
        peak=float(counts[~np.isin(distinct, profile.edges)].max(initial=0) / len(numbers)),
        strange=float(counts[strange].sum() / len(numbers)),
        likeness=likeness,
    )


def _neighbourhoods(scheme: Scheme) -> np.ndarray:
    """The clusters. Where rows lean together over longer stretches, small ones join the next."""
    if not scheme.errors_lean:
        return scheme.clusters
    sizes = np.bincount(scheme.clusters)
    return np.unique((sizes.cumsum() - sizes) // _NEIGHBOURS, return_inverse=True)[1][
        scheme.clusters
    ]


def _sample(near: np.ndarray) -> np.ndarray:
    """Every row has the same chance, and comes with about ten of its neighbours."""
    rng, share, count = np.random.default_rng(SEED), _MOST_ROWS / len(near), near.max() + 1
    within = min(max(10 * count / len(near), share), 1)
    kept = (rng.random(count) < share / within)[near]
    return np.flatnonzero(kept & (rng.random(len(near)) < within))


def _likeness(marks: np.ndarray, groups: np.ndarray) -> float:
    """The correlation within groups, pooled over the columns of ``marks``."""
    sizes = np.bincount(groups)
    if not (paired := sizes[groups] > 1).any() or (marks == marks[0]).all():
        return 0.0
    centred, groups = (marks - marks.mean(0))[paired], groups[paired]
    totals = np.column_stack([np.bincount(groups, each)[groups] for each in centred.T])
    others = (totals - centred) / (sizes[groups, None] - 1)
    return float(np.clip((centred * others).sum() / ((centred**2).sum() + 1e-12), 0, 1))


def _longest_run(numbers: np.ndarray, scheme: Scheme) -> int:
    if not scheme.errors_lean:
        return 0
    ordered = numbers[np.argsort(scheme.clusters, kind="stable")]
    changes = np.flatnonzero(np.diff(ordered[~np.isnan(ordered)]))
    return int(np.diff([-1, *changes, np.count_nonzero(~np.isnan(ordered)) - 1]).max())


def _first_dates(parsed: list[tuple[Column, pd.Series]]) -> np.ndarray | None:
    dated = (values for column, values in parsed if isinstance(column, Date) and time_range(column))
    return next((np.nan_to_num(Date.numbers(values)[0]) for values in dated), None)


def _follows(
    profile: ColumnProfile, numbers: np.ndarray, clock: np.ndarray, column: Column, calendar: bool
) -> bool:
    """Whether later rows nearly always have larger values, or nearly always smaller ones.

    With ``calendar``, also whether rows of one time have one value, which units cannot show.
    """
    numbers, clock = numbers[present := ~np.isnan(numbers)], clock[present]
    if not len(numbers):
        return False
    if calendar:
        above = numbers[:, None] > np.quantile(numbers, [0.1, 0.5, 0.9], method="lower")
        if _likeness(above, _neighbourhoods(InTime(clock))) > 0.5:
            return True
    if isinstance(column, Category) and profile.aspect == VALUES:
        return False
    other = np.random.default_rng(SEED).permutation(len(numbers))
    signs = np.sign(numbers - numbers[other]) * np.sign(clock - clock[other])
    return bool(abs(signs.sum()) > 0.8 * max(np.abs(signs).sum(), 10))
