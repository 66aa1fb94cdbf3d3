"""Columns of free text. The default model reads their words in a feature step."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from canet import limits
from canet.data.sampling import sample_rows
from canet.data.tables.conventions import Notation
from canet.data.tables.kinds.category import Category
from canet.data.tables.kinds.number import Number
from canet.data.tables.scaling import Scale
from canet.data.tables.strings import TEXT
from canet.saving.format import record

_LONGEST_LABEL = 100
# Thai to Myanmar, Khmer, kana and Han are written without spaces, so two signs count as a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{2}}|[^\s!-@\[-`{{-~{_UNSPACED}]{{2,}}")
_HASH = re.compile(r"[\da-f-]{8,}|\S+@\S+")


@record("text")
@dataclass(frozen=True, kw_only=True)
class Text(Category):
    """It is parsed as labels are, and a text that recurs is a category too."""

    read: bool = True  # whether the model reads its words
    length: Scale | None = None  # an input, if the table would otherwise have none
    names_units: bool = False  # Its labels are then no inputs, and are not kept.

    @staticmethod
    def is_free(values: pd.Series) -> bool:
        """Whether parsed labels are many, and made of words that several of them share."""
        labels = pd.Series(values.dropna().unique(), dtype=TEXT)
        varied = len(labels) >= 20 and len(labels) > values.count() / 2
        if not varied and len(labels) <= limits.MAX_CATEGORIES:
            return False
        labels = labels.iloc[sample_rows(len(labels), 1_000)].str.slice(0, 500).str.lower()
        token = labels.str.len().nunique() == 1 and labels.str.fullmatch("[a-z0-9]+").all()
        if token or labels.map(_HASH.fullmatch).notna().mean() > 0.9:
            return False
        words = [set(_WORD.findall(label)) for label in labels]
        counts = Counter(word for own in words for word in own)
        # A word that nearly all labels have, as in "store 17", tells none apart.
        words = [{word for word in own if counts[word] < 0.9 * len(words)} for own in words]
        if np.mean(list(map(len, words))) >= 2.3:
            return True
        return bool(varied and np.mean([any(counts[w] > 2 for w in own) for own in words]) >= 0.5)

    @staticmethod
    def is_prose(values: pd.Series) -> bool:
        """Whether parsed labels are mostly longer than the name of a person or a firm."""
        some = values.iloc[sample_rows(len(values), 1_000)].dropna()
        return bool(np.median([len(_WORD.findall(label[:500])) for label in some]) > 4)

    @classmethod
    def learn(cls, values: pd.Series, notation: Notation) -> Self:
        if cls.is_identifier(values, False):
            return cls(name=str(values.name), categories=[], indicators=0)
        labels = Category.learn(values, notation)
        shown, others = (
            labels.categories[: labels.indicators],
            labels.categories[labels.indicators :],
        )
        known = shown + [label for label in others if len(label) <= _LONGEST_LABEL]
        return cls(
            name=labels.name,
            categories=known,
            indicators=labels.indicators,
            one_offs=labels.one_offs,
        )

    @staticmethod
    def lengths(values: pd.Series) -> pd.Series:
        sizes = np.array([*map(len, values.cat.categories), 0])
        return pd.Series(sizes[values.cat.codes.to_numpy()], values.index, dtype=float)

    @property
    def n_inputs(self) -> int:
        return self.indicators + bool(self.length)

    def encode(self, values: pd.Series, block: np.ndarray) -> dict[str, np.ndarray]:
        """A new text and an empty one are nothing unusual."""
        if self.indicators:
            super().encode(values, block)
        if self.length:
            block[:, -1] = self.length.standardize(self.lengths(values).to_numpy())
        return {}

    def groups(self, values: pd.Series) -> np.ndarray:
        if self.indicators:
            return super().groups(values)
        by_length = Number(name=self.name, scales=[], has_blanks=False).groups(self.lengths(values))
        groups: np.ndarray = by_length + " characters"
        return groups

    def describe(self) -> str:
        if not self.read:
            return (
                super().describe() if self.indicators else "text, of which only the length is used"
            )
        if not self.indicators:
            return "text, which also names the units" if self.names_units else "text"
        return f"text, and a category of {len(self.categories):,} values"
