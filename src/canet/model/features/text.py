"""What a text says of the outcome: ridges on TF-IDF of its words, their letters and their pairs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from canet.data.rows import Rows
from canet.data.sampling import sample_rows
from canet.data.schemes import ByUnit, Folds
from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Text
from canet.data.tables.kinds.category import factorize
from canet.data.tables.names import fold
from canet.model.features.step import FeatureStep
from canet.model.learners.ridge import fit_ridge
from canet.saving.format import record

# Not \w, which would cut the words of Indic scripts at their vowel signs.
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~\u2000-\u206f\u3000-\u303f]+")
_BUCKETS = 2**16  # for each of words, letters and pairs, whatever the vocabulary
_MOST_CHARACTERS, _PAIRED_CHARACTERS = 10_000, 200
_LETTERS, _PAIRS = 0.25, 1.0  # their weights, beside a word's
_PENALTIES = (0.3, 1.2, 4.0)
_STEPS = 15  # of conjugate gradients
_TRIAL_ROWS = 8_000
_STANDARD_ERRORS = 2.5
# What a ridge may read from the text: the outcome, what a ridge on the other columns leaves of it,
# and the size of the error that then remains.
OUTCOME, REST, SIZE = range(3)


@dataclass(frozen=True)
class Terms:
    """Rows' features as a product, which is far smaller than the features themselves."""

    counts: Any  # (rows, terms)
    spelling: Any  # (terms, hashed features)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, counts=self.counts[rows])

    def weighted(self, features: np.ndarray, idf: np.ndarray) -> Self:
        """TF-IDF on these features, with rows of about unit length."""
        spelling, counts = self.spelling[:, features], self.counts.copy()
        spelling.data *= idf[spelling.indices]
        squares = _row_sums(spelling, spelling.data**2)
        lengths = np.sqrt(_row_sums(counts, counts.data**2 * squares[counts.indices]) + 1e-6)
        counts.data /= lengths.repeat(np.diff(counts.indptr))
        return type(self)(counts, spelling)

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        return np.asarray(self.counts @ (self.spelling @ coefficients))

    def transposed_times(self, by_row: np.ndarray) -> np.ndarray:
        return np.asarray(self.spelling.T @ (self.counts.T @ by_row))


def _row_sums(matrix: Any, cells: np.ndarray) -> np.ndarray:
    """Of ``cells``, which stand where the sparse matrix has its own."""
    n_rows = matrix.shape[0]
    return np.bincount(np.arange(n_rows).repeat(np.diff(matrix.indptr)), cells, n_rows)


def _words(text: str) -> list[str]:
    return _WORD.findall(text) or [""]  # An empty text says something too.


def _pairs(text: str) -> Iterator[str]:
    return map(" ".join, pairwise(_WORD.findall(text[:_PAIRED_CHARACTERS])))


@cache
def _hashers() -> list[Any]:
    """Of words, of their letters, and of pairs."""
    from sklearn.feature_extraction.text import HashingVectorizer

    shared = {"n_features": _BUCKETS, "alternate_sign": False, "norm": None, "binary": True}
    letters = {"analyzer": "char_wb", "ngram_range": (2, 4), "lowercase": False}
    ways: list[dict[str, Any]] = [{"analyzer": lambda word: [word]}, letters, {"analyzer": _pairs}]
    return [HashingVectorizer(**shared, **way, dtype=np.float32) for way in ways]


def read_terms(values: pd.Series) -> Terms:
    """The terms are the words, and then the buckets of the pairs."""
    from sklearn.feature_extraction.text import CountVectorizer

    codes, labels = values.array.factorize()
    texts = [*(fold(str(label)[:_MOST_CHARACTERS]) for label in labels.tolist()), ""]
    counter = CountVectorizer(analyzer=_words, dtype=np.float32)
    counts, words = counter.fit_transform(texts), counter.get_feature_names_out()
    counts.data = 1 + np.log(counts.data)
    hashed = zip(_hashers(), (words, words, texts), strict=True)
    own, letters, pairs = (hasher.transform(each) for hasher, each in hashed)
    letters.data *= _LETTERS
    spelt = sparse.hstack([own, letters], "csr")
    # By their arrays: to index or stack matrices this wide takes longer than to predict a row.
    used, places = np.unique(pairs.indices, return_inverse=True)
    pairs = sparse.csr_matrix((pairs.data, places, pairs.indptr), (len(texts), len(used)))
    arrays = (
        np.append(spelt.data, np.full(len(used), _PAIRS, np.float32)),
        np.append(spelt.indices, 2 * _BUCKETS + used),
        np.append(spelt.indptr, spelt.nnz + 1 + np.arange(len(used))),
    )
    spelling = sparse.csr_matrix(arrays, (len(words) + len(used), 3 * _BUCKETS))
    return Terms(sparse.hstack([counts, pairs], "csr")[codes], spelling)


@record("text reading")
@dataclass(frozen=True)
class TextReading(FeatureStep):
    column: str
    readings: list[int] = field(default_factory=lambda: [OUTCOME, REST, SIZE])
    penalty: float = 1.0
    # The hashed features that several training rows had, and what was learnt of each.
    features: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    idf: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    coefficients: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))

    @classmethod
    def for_table(cls, encoder: Encoder) -> list[Self]:
        return [cls(column.name) for column in encoder.columns if isinstance(column, Text)]

    def read(self, table: pd.DataFrame, encoder: Encoder) -> Terms:
        return read_terms(encoder.values(table, self.column))

    def trial_rows(self, rows: Rows, table: pd.DataFrame, encoder: Encoder) -> Rows:
        """Within a unit, the words of any name would seem to help, by telling which unit it is."""
        column = encoder.column(self.column)
        if not (isinstance(column, Text) and column.names_units):
            return rows
        return replace(rows, scheme=ByUnit(factorize(encoder.values(table, self.column))[0]))

    def chosen(self, values: Terms, rows: Rows) -> Self | None:
        """With the readings that held-out rows bear out, and the best penalty."""
        some = sample_rows(len(rows), _TRIAL_ROWS)
        rows, terms = rows.take(some), self._seen(values[some])[1]
        folds, targets = rows.scheme.inner_folds(), _targets(rows)
        tried = {p: _ridges(terms, targets[:, [REST]], rows, folds, p)[1][:, 0] for p in _PENALTIES}
        evidence = {p: _evidence(found, targets[:, REST], rows) for p, found in tried.items()}
        penalty = max(evidence, key=evidence.__getitem__)
        sizes = _sizes(targets[:, REST] - tried[penalty])
        size = _ridges(terms, sizes[:, None], rows, folds, _PENALTIES[-1])[1][:, 0]
        readings = [OUTCOME, REST] if evidence[penalty] > _STANDARD_ERRORS else []
        if _evidence(size, _rest(sizes, rows), rows) > _STANDARD_ERRORS:
            readings.append(SIZE)
        return replace(self, readings=readings, penalty=penalty) if readings else None

    def _seen(self, values: Terms) -> tuple[Self, Terms]:
        n_rows, n_terms = values.counts.shape
        in_rows = (values.spelling > 0).T @ np.bincount(values.counts.indices, minlength=n_terms)
        features = np.flatnonzero(in_rows > 1).astype(np.int32)
        idf = (1 + np.log((1 + n_rows) / (1 + in_rows[features].clip(0, n_rows)))).astype(
            np.float32
        )
        return replace(self, features=features, idf=idf), values.weighted(features, idf)

    def fit_transform(self, values: Terms, rows: Rows) -> tuple[Self, np.ndarray]:
        step, terms = self._seen(values)
        folds, targets, found = rows.scheme.inner_folds(), _targets(rows), []
        if REST in self.readings:
            found.append(_ridges(terms, targets, rows, folds, self.penalty))
        if SIZE in self.readings:
            sizes = _sizes(targets[:, REST] - (found[0][1][:, REST] if found else 0))
            found.append(_ridges(terms, sizes[:, None], rows, folds, _PENALTIES[-1]))
        coefficients, inputs = (np.hstack(each) for each in zip(*found, strict=True))
        spread = inputs.std(0) + np.float32(1e-6)
        return replace(step, coefficients=coefficients / spread), inputs / spread

    def transform(self, values: Terms) -> np.ndarray:
        return values.weighted(self.features, self.idf).times(self.coefficients)


def _normal_scores(values: np.ndarray) -> np.ndarray:
    scores: np.ndarray = ndtri(pd.Series(values).rank().to_numpy() / (len(values) + 1))
    return scores


def _sizes(errors: np.ndarray) -> np.ndarray:
    return _normal_scores(np.abs(errors))


def _rest(target: np.ndarray, rows: Rows) -> np.ndarray:
    rest: np.ndarray = target - fit_ridge(replace(rows, y=target)).predict(rows.features).mean
    return rest


def _targets(rows: Rows) -> np.ndarray:
    scores = _normal_scores(rows.y)
    return np.column_stack([scores, _rest(scores, rows)])


def _evidence(reading: np.ndarray, target: np.ndarray, rows: Rows) -> float:
    """By how many standard errors a held-out reading goes with its target."""
    centred = (each - np.average(each, weights=rows.weight) for each in (reading, target))
    totals = np.bincount(rows.scheme.blocks, np.multiply(*centred) * rows.weights)
    return float(totals.sum() / (totals.std() * np.sqrt(len(totals)) + 1e-9))


def _ridges(
    terms: Terms, targets: np.ndarray, rows: Rows, folds: Folds, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients from all rows, and out-of-fold readings. All ridges are solved as one system."""
    from scipy.sparse.linalg import LinearOperator, cg

    roots = np.tile(np.sqrt(rows.weights, dtype=np.float32)[:, None, None], (1, len(folds) + 1, 1))
    for number, fold_rows in enumerate(folds.pairs):
        roots[fold_rows.held_out, number] = 0
    squares = roots**2
    wanted = roots * (targets[:, None] - (squares * targets[:, None]).sum(0) / squares.sum(0))

    def coefficients(dual: np.ndarray) -> np.ndarray:
        return terms.transposed_times((roots * dual.reshape(wanted.shape)).reshape(len(rows), -1))

    def product(dual: np.ndarray) -> np.ndarray:
        found = roots * terms.times(coefficients(dual)).reshape(wanted.shape)
        result: np.ndarray = found.ravel() + np.float32(penalty) * dual
        return result

    system = LinearOperator((wanted.size, wanted.size), product, dtype=np.float32)
    solved = coefficients(
        cg(system, wanted.astype(np.float32).ravel(), rtol=0.02, maxiter=_STEPS)[0]
    )
    readings = terms.times(solved).reshape(wanted.shape)
    own = [readings[held_out, number].T for number, (_, held_out) in enumerate(folds.pairs)]
    return solved[:, -targets.shape[1] :], folds.pool(own)[0].T
