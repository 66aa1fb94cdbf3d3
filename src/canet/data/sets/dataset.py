"""A table with its target, split into training and test rows."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from canet.data.schemes import Scheme, scheme_of
from canet.data.tables.cells import CellReader
from canet.data.tables.names import find_column
from canet.data.tables.roles import events, read_scheme, weights
from canet.data.tables.rules import ColumnRules
from canet.data.tables.strings import TEXT
from canet.errors import CaNetError


@dataclass(frozen=True)
class Dataset:
    """A table with its split, as the ``_target_`` of your own data config returns it.

    Args:
        name: What runs and summaries call it.
        features: A DataFrame with all rows, for training and for testing.
        target: A Series with each row's outcome.
        train, test: The positions of the training rows and of the test rows.
        split: The number of this split.
        generator: The name of the generator behind the rows, if each split is a fresh sample.
        columns: How to read the columns, as for ``CaNetRegressor``.
        notes: Sentences about the data, for the run's summary.
        group, time: Each row's unit or its time, which act as ``data.group`` and ``data.time`` do.
            The split stays as it is given. With both, the time is used.
        weight: How much each row counts.
        exact_coverage: A function of ``(features, lower, upper)`` that gives each row's true chance
            of being inside, where that is known.
        published: Whether the split is a published one, so that a warning about dependent rows
            could not change it.
        centre: Each row's true mean, where it is known. ``task=assess`` puts intervals of one width
            around it.
        shaping: For the ``canet`` command, which has made series of a table's rows. Leave it out.
    """

    name: str
    features: pd.DataFrame
    target: pd.Series
    train: np.ndarray
    test: np.ndarray
    split: int = 0
    generator: str | None = None
    columns: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)
    group: np.ndarray | None = None
    time: np.ndarray | None = None
    weight: np.ndarray | None = None
    exact_coverage: Callable[[pd.DataFrame, np.ndarray, np.ndarray], np.ndarray] | None = None
    published: bool = False
    centre: np.ndarray | None = None
    shaping: Any = None

    def with_roles(self) -> Self:
        """Make ``group``, ``time`` and ``weight`` columns that have those roles.

        A fit then takes them as it takes a table's, and the metrics count rows as the fit does.

        Returns:
            A data set with those columns.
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
        """Put intervals of one width around each row's centre.

        Args:
            level: The share of the training rows that they hold.

        Returns:
            The lower and the upper bounds.
        """
        if self.centre is None:
            raise CaNetError(
                f"task=assess needs intervals, and {self.name} has none; give input=FILE with "
                "data=table, or choose a generator such as data=simulated"
            )
        reach = np.quantile(np.abs(self.target.to_numpy(float) - self.centre)[self.train], level)
        return self.centre - reach, self.centre + reach

    @cached_property
    def scheme(self) -> Scheme:
        """How rows are held out, which follows from ``group`` and ``time``."""
        return scheme_of(len(self.target), self.group, self.time)

    @cached_property
    def censored(self) -> np.ndarray | None:
        """With the column of an ``event``, a mask of the outcomes that were not seen."""
        if not (rules := ColumnRules.parse(self.columns)).event:
            return None
        table = self.features.rename(columns=str)
        return ~events(table[find_column(rules.event, table, self.name)], CellReader(rules))

    def digest(self) -> str:
        """Hash the features, the outcomes and the split, to tell whether they have changed.

        Returns:
            A SHA-256 sum in hexadecimal.
        """
        rows = pd.util.hash_pandas_object(self.features.astype(self.text_types()), index=False)
        digest = hashlib.sha256(repr(list(self.features)).encode())
        for values in (rows, self.target.astype(float), self.train, self.test):
            digest.update(np.asarray(values).tobytes() + b"|")
        return digest.hexdigest()

    def text_types(self) -> dict[str, pd.StringDtype]:
        return {name: TEXT for name, kind in self.features.dtypes.items() if kind == "object"}
