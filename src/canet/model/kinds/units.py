"""The training rows' units, known by salted hashes so that a model lists no id and no trait."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from canet import limits
from canet.data.rows import Rows
from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Category
from canet.data.tables.kinds.category import bare_code, factorize
from canet.data.tables.names import match_column
from canet.model.features.category_means import CategoryMeans
from canet.saving.format import record

_NO_UNIT = np.uint64(0)
_MOST_WITH_INDICATORS = 3 * limits.MAX_CATEGORIES  # Beyond it, they would mark few of the rows.


@record("units")
@dataclass(frozen=True)
class Units:
    """A unit is told by its encoded ``inputs`` if there are any, and else by one column's label."""

    columns: list[str]  # its id, or its fixed traits
    inputs: list[int]
    salt: str = ""
    hashes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))  # largest first

    def learnt(self, table: pd.DataFrame, rows: Rows, encoder: Encoder) -> Self:
        salted = replace(self, salt=hashlib.sha256(rows.y.tobytes()).hexdigest()[:32])
        found = salted.hashes_of(table, rows.features, encoder)
        sizes = pd.Series(found[found != _NO_UNIT]).value_counts(sort=False)
        return replace(
            salted, hashes=sizes.sort_values(ascending=False, kind="stable").index.to_numpy()
        )

    def hashes_of(self, table: pd.DataFrame, features: np.ndarray, encoder: Encoder) -> np.ndarray:
        """Each row's. A row with a blank or no label has none."""
        if self.inputs:
            values = pd.DataFrame(features[:, self.inputs] + np.float32(0))  # -0 is 0.
            codes, keys = pd.factorize(pd.util.hash_pandas_object(values, index=False).astype(str))
        elif name := match_column(self.columns[0], table):
            parsed = encoder.reader(table.columns).parse(table, {name: Category.kind})[name]
            codes, labels = factorize(parsed)
            keys = map(bare_code, labels)
        else:
            return np.full(len(table), _NO_UNIT)
        hashes: np.ndarray = np.array([self._hash(key) for key in keys], np.uint64)[codes]
        return hashes

    def _hash(self, key: str) -> int:
        digest = hashlib.blake2b(
            key.encode(errors="replace"), digest_size=8, key=self.salt.encode()
        )
        return int.from_bytes(digest.digest()) if key else 0

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.hashes)

    def numbers(self, hashes: np.ndarray) -> np.ndarray:
        """Each one's place among the known units, or -1."""
        numbers: np.ndarray = self._index.get_indexer(hashes)
        return numbers


def numbered_units(hashes: np.ndarray) -> np.ndarray:
    """From 0, in the order of the rows. A row with no unit is one of its own."""
    codes = np.where(hashes == _NO_UNIT, -1 - np.arange(len(hashes)), pd.factorize(hashes)[0])
    numbers: np.ndarray = pd.factorize(codes)[0]
    return numbers


@record("unit effects")
@dataclass(frozen=True, kw_only=True)
class UnitEffects(CategoryMeans):
    """What is known of a unit whose label is no input: an indicator, or its mean effect."""

    units: Units

    @classmethod
    def of(cls, units: Units) -> Self:
        return cls(units.columns[0], np.zeros((len(units.hashes) + 1, 2)), units=units)

    def read(self, table: pd.DataFrame, encoder: Encoder) -> np.ndarray:
        return self.units.numbers(self.units.hashes_of(table, np.empty((0, 0)), encoder))

    def _with_indicators(self, values: np.ndarray, means: np.ndarray) -> np.ndarray:
        count = len(self.units.hashes)
        if count > _MOST_WITH_INDICATORS:
            return means
        marks = (values[:, None] == np.arange(min(count, limits.MAX_CATEGORIES))).astype(np.float32)
        return marks if count <= limits.MAX_CATEGORIES else np.hstack([marks, means])

    def transform(self, values: np.ndarray) -> np.ndarray:
        return self._with_indicators(values, super().transform(values))

    def fit_transform(self, values: np.ndarray, rows: Rows) -> tuple[Self, np.ndarray]:
        step, means = super().fit_transform(values, rows)
        return step, self._with_indicators(values, means)
