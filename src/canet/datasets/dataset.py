"""A table with its target, split into training and test rows."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from canet.errors import CaNetError
from canet.schemes import Scheme, scheme_of
from canet.tables.roles import read_scheme, weights
from canet.tables.rules import ColumnRules
from canet.tables.strings import TEXT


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
    # Whether the split is a published one, which no advice on dependent rows could change.
    published: bool = False
    # Each row's true mean, where it is known. task=assess puts intervals of one width around it.
    centre: np.ndarray | None = None

    def with_roles(self) -> Self:
        """With ``group``, ``time`` and ``weight`` as columns that have those roles.

        A fit then takes them as it takes a table's, and the metrics count rows as the fit does.
        """
        columns, features = dict(self.columns or {}), self.features
        # A scheme holds rows out in one way, and time comes first, as in ``scheme``.
        key = "group" if self.time is None and not columns.get("time") else "time"
        for role in (key, "weight"):
            if (values := getattr(self, role)) is not None and role not in columns:
                if np.shape(values) != (len(features),):
                    raise CaNetError(
                        f"the Dataset has {len(features):,} rows but its {role} has shape "
                        f"{np.shape(values)}; give one value for each row"
                    )
                cells = pd.Series(values).set_axis(features.index)
                # A feature that equals the weights is still an input.
                same = (n for n in features if role != "weight" and features[n].equals(cells))
                name = next(same, role if role not in features else f"({role})")
                features, columns[role] = features.copy(deep=False), str(name)
                features[name] = cells
        unread = any(columns.get(role) and getattr(self, role) is None for role in (key, "weight"))
        if columns == (self.columns or {}) and not unread:
            return self
        rules, table = ColumnRules.parse(columns), features.rename(columns=str)
        read: dict[str, Any] = {"weight": weights(table, rules)}
        if columns.get(key):
            read[key] = read_scheme(table, self.target.to_numpy(float), rules).key
        if exact := self.exact_coverage:
            own = list(self.features)
            read["exact_coverage"] = lambda rows, lower, upper: exact(rows[own], lower, upper)
        return replace(self, features=features, columns=columns, **read)

    def one_width(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Bounds around each row's centre that hold ``level`` of the training rows."""
        if self.centre is None:
            raise CaNetError(
                f"task=assess needs intervals, and {self.name} has none; give input=FILE with "
                "data=table, or choose a generator such as data=simulated"
            )
        reach = np.quantile(np.abs(self.target.to_numpy(float) - self.centre)[self.train], level)
        return self.centre - reach, self.centre + reach

    @cached_property
    def scheme(self) -> Scheme:
        return scheme_of(len(self.target), self.group, self.time)

    def digest(self) -> str:
        rows = pd.util.hash_pandas_object(self.features.astype(self._hashable()), index=False)
        digest = hashlib.sha256(repr(list(self.features)).encode())
        for values in (rows, self.target.astype(float), self.train, self.test):
            digest.update(np.asarray(values).tobytes() + b"|")
        return digest.hexdigest()

    def _hashable(self) -> dict[str, pd.StringDtype]:
        return {name: TEXT for name, kind in self.features.dtypes.items() if kind == "object"}
