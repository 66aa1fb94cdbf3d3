"""A table with its target, split into training and test rows."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from canet.schemes import Scheme, scheme_of


@dataclass(frozen=True)
class Dataset:
    """What a data config's ``_target_`` returns."""

    name: str
    features: pd.DataFrame
    target: pd.Series
    train: np.ndarray  # row numbers
    test: np.ndarray
    split: int = 0
    # The name of the generator behind the rows, if each split is a fresh sample.
    generator: str | None = None
    # The user's rules for reading columns, as a method's ``columns`` argument.
    columns: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)
    # Each row's unit or its time, if the split keeps those together.
    group: np.ndarray | None = None
    time: np.ndarray | None = None
    weight: np.ndarray | None = None
    # P(lower <= y <= upper) for each row of the features, where it is known.
    exact_coverage: Callable[[pd.DataFrame, np.ndarray, np.ndarray], np.ndarray] | None = None

    @cached_property
    def scheme(self) -> Scheme:
        return scheme_of(len(self.target), self.group, self.time)

    def digest(self) -> str:
        rows = pd.util.hash_pandas_object(self.features.astype(self._hashable()), index=False)
        digest = hashlib.sha256(repr(list(self.features)).encode())
        for values in (rows, self.target.astype(float), self.train, self.test):
            digest.update(np.asarray(values).tobytes() + b"|")
        return digest.hexdigest()

    def _hashable(self) -> dict[str, str]:
        return {name: "str" for name, kind in self.features.dtypes.items() if kind == "object"}
