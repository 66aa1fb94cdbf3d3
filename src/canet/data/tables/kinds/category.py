"""Columns of labels."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from canet import limits
from canet.data.tables.conventions import Conventions, Notation
from canet.data.tables.kinds.column import MISSING_GROUP, Column
from canet.data.tables.names import fold
from canet.data.tables.strings import TEXT
from canet.saving.format import record

_KNOWN = 10_000
_REPORTED = 100
_SURPRISING = 0.05  # the chance of so many unknown labels, below which they are reported


@record("category")
@dataclass(frozen=True, kw_only=True)
class Category(Column):
    # Most frequent first; "" is a blank. The leading ``indicators`` of them get an input each.
    categories: list[str]
    indicators: int
    # Whether ``categories`` keeps codes such as 1.10 as they were written.
    verbatim: bool = True
    # The share of the training rows whose label no other row had. Such a label is not kept.
    one_offs: float = 0.0

    kind = "category"

    @staticmethod
    def has_type(cells: pd.Series) -> bool:
        return isinstance(cells.dtype, pd.CategoricalDtype)

    @staticmethod
    def detect(counts: pd.Series) -> bool:
        return True

    @staticmethod
    def parse(cells: pd.Series, conventions: Conventions) -> pd.Series:
        typed = cells.dtype == object or cells.dtype.kind == "f"
        text = (cells.map(_as_code, na_action="ignore") if typed else cells).array
        # Each spelling is looked at once, and a blank has the code -1.
        codes, distinct = text.astype(TEXT, copy=False).factorize()
        spellings, markers = [each.strip() for each in distinct.tolist()], conventions.markers
        labels = sorted(
            {s for s in spellings if s.lower() not in markers and bare_code(s) not in markers}
        )
        places = {label: place for place, label in enumerate(labels)}
        codes = np.array([*(places.get(each, -1) for each in spellings), -1])[codes]
        dtype = pd.CategoricalDtype(pd.Index(labels, object))
        values = pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
        return pd.Series(values, cells.index, name=cells.name, copy=False)

    @staticmethod
    def is_identifier(values: pd.Series, leads: bool) -> bool:
        return bool(values.count() >= 20 and values.nunique() > 0.95 * values.count())

    @classmethod
    def learn(cls, values: pd.Series, notation: Notation) -> Self:
        codes, labels = factorize(values)
        counts = np.bincount(codes, minlength=len(labels))
        order = sorted(np.flatnonzero(counts), key=lambda code: (-counts[code], labels[code]))
        # An indicator for a single row could only memorise it.
        indicators = min(int((counts > 1).sum()), limits.MAX_CATEGORIES) if len(order) > 1 else 0
        kept = [labels[code] for code in order if counts[code] > 1 or not labels[code]]
        one_offs = (len(order) - len(kept)) / len(values)
        return cls(
            name=str(values.name),
            categories=kept[:_KNOWN],
            indicators=indicators,
            one_offs=one_offs,
        )

    @property
    def n_inputs(self) -> int:
        return self.indicators

    @cached_property
    def _indices(self) -> tuple[dict[str, int], dict[str, int]]:
        """By label, and by its bare form where no other label has the same."""
        exact = {fold(label): index for index, label in enumerate(self.categories)}
        forms = Counter(map(bare_code, exact))
        return exact, {
            bare_code(label): i for label, i in exact.items() if forms[bare_code(label)] == 1
        }

    def indices(self, values: pd.Series) -> np.ndarray:
        """Each value's index in ``categories``, or -1."""
        exact, by_form = self._indices

        def index(label: str) -> int:
            bare = bare_code(label)
            # A spreadsheet turns 020 into 20 and 1.10 into 1.1, but never 1.1 into 1.10.
            new_code = self.verbatim and "." in bare and label.endswith("0")
            return exact.get(label, -1 if new_code else by_form.get(bare, -1))

        codes, labels = _folded(values)
        return np.array([index(label) for label in labels], dtype=np.intp)[codes]

    def encode(self, values: pd.Series, block: np.ndarray) -> dict[str, np.ndarray]:
        indices, blank = self.indices(values), values.array.isna()
        shown = (indices >= 0) & (indices < self.indicators)
        block[shown, indices[shown]] = 1
        unknown = (indices < 0) & ~blank
        # Where training had one-off labels, as many again are nothing new.
        surprising = bdtrc(unknown.sum() - 1, len(values), self.one_offs) < _SURPRISING
        return {"unseen": unknown & surprising, "blank": (indices < 0) & blank}

    def groups(self, values: pd.Series) -> np.ndarray:
        codes, labels = spelled(values)
        common = np.argsort(-np.bincount(codes), kind="stable")[:_REPORTED]
        names = np.full(len(labels), "(others)", dtype=object)
        names[common] = [labels[code] or MISSING_GROUP for code in common]
        return names[codes]

    def describe(self) -> str:
        pooled = len(self.categories) - self.indicators
        rare = f", the {pooled:,} rarest pooled" if pooled else ""
        lone = f"; {self.one_offs:.1%} of rows have one-off labels" if self.one_offs else ""
        return f"category, {len(self.categories):,} values{rare}{lone}"


def factorize(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each parsed value's index in a list of labels, of which the last is "" for a blank."""
    codes, spellings = _folded(values)
    merged, labels = pd.factorize(np.array(spellings, dtype=object))
    return merged[codes], list(labels)


def _folded(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """As ``factorize``, but a label may stand in the list several times."""
    labels = cast(pd.Categorical, values.array)
    return labels.codes, [*map(fold, labels.categories.tolist()), ""]


def spelled(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """As ``factorize``, with each label as it is most often written."""
    codes, labels = factorize(values)
    commonest = {fold(text): text for text in values.value_counts(ascending=True).index}
    return codes, [commonest.get(label, label).strip() for label in labels]


def _as_code(cell: object) -> str:
    """A column of whole numbers becomes one of floats as soon as it has a blank."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def bare_code(label: str) -> str:
    """A numeric code without the zeros that a spreadsheet drops or adds."""
    code = re.fullmatch(r"0*(\d+)(?:\.(\d*?)0*)?", label)
    return label if code is None else ".".join(filter(None, code.groups()))
