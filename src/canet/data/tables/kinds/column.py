"""What every kind of column does: detect its cells, parse them, and encode them as inputs."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from canet.data.tables.conventions import Conventions, Notation
from canet.data.tables.scaling import Scale

MISSING_GROUP = "(missing)"


@dataclass(frozen=True, kw_only=True)
class Column:
    """An instance is one column, as the training rows showed it."""

    name: str
    notation: Notation = field(default_factory=dict)

    kind: ClassVar[str]

    @staticmethod
    def has_type(cells: pd.Series) -> bool:
        """Whether the column's dtype already says that it is of this kind."""
        raise NotImplementedError

    @staticmethod
    def detect(counts: pd.Series) -> bool:
        """``counts`` says how often each spelling occurs, in lower case."""
        raise NotImplementedError

    @staticmethod
    def observe(sample: pd.Series, conventions: Conventions) -> None:
        """Note what these cells show of how the table is written, before any is parsed."""

    @staticmethod
    def parse(cells: pd.Series, conventions: Conventions) -> pd.Series:
        """Values for which ``has_type`` holds."""
        raise NotImplementedError

    @staticmethod
    def is_identifier(values: pd.Series, leads: bool) -> bool:
        """``leads`` is whether no feature stands before this column."""
        return False

    @classmethod
    def learn(cls, values: pd.Series, notation: Notation) -> Self:
        raise NotImplementedError

    @property
    def n_inputs(self) -> int:
        raise NotImplementedError

    @property
    def cycles(self) -> range:
        """Those of its inputs that are places in a cycle, and so have no range to leave."""
        return range(0)

    def encode(self, values: pd.Series, block: np.ndarray) -> dict[str, np.ndarray]:
        """Fill ``block``. Returns a mask of rows for each way of being unlike the training rows."""
        raise NotImplementedError

    def groups(self, values: pd.Series) -> np.ndarray:
        """The name of each row's group in a report."""
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Quantity(Column):
    """A column of ordered values, each of which yields one or more numbers."""

    scales: list[Scale | None]  # None where that number never varied
    has_blanks: bool

    @staticmethod
    def numbers(values: pd.Series) -> list[np.ndarray]:
        return [values.to_numpy(float, na_value=np.nan)]

    def inputs(self, values: pd.Series) -> list[np.ndarray]:
        """The numbers that ``scales`` standardise."""
        return self.numbers(values)

    @staticmethod
    def spell(value: Any) -> str:
        return f"{value:.7g}"

    @classmethod
    def learn(cls, values: pd.Series, notation: Notation) -> Self:
        present = values.dropna()
        scales = [Scale.fit(numbers) for numbers in cls.numbers(present)]
        return cls(
            name=str(values.name),
            notation=notation,
            scales=[scale if scale.low < scale.high else None for scale in scales],
            has_blanks=len(present) < len(values),
        )

    @property
    def n_inputs(self) -> int:
        return sum(scale is not None for scale in self.scales) + self.has_blanks

    def encode(self, values: pd.Series, block: np.ndarray) -> dict[str, np.ndarray]:
        numbers = self.inputs(values)
        blank = np.isnan(numbers[0])
        used = [(own, scale) for own, scale in zip(numbers, self.scales, strict=True) if scale]
        for index, (own, scale) in enumerate(used):
            block[:, index] = np.where(blank, 0, scale.standardize(own))
        if self.has_blanks:
            block[:, -1] = blank
        flags = {} if self.has_blanks else {"blank": blank}
        return flags | ({"far": self.scales[0].is_far(numbers[0])} if self.scales[0] else {})

    def groups(self, values: pd.Series) -> np.ndarray:
        """Quartiles, or the values themselves if they are few."""
        present = values.dropna().sort_values()
        if present.nunique() > 6:
            present = present.quantile([0.25, 0.5, 0.75, 1], interpolation="lower")
        names, left = np.full(len(values), MISSING_GROUP, dtype=object), values.notna().to_numpy()
        for top in present.unique():
            inside = left & (values <= top).to_numpy(bool, na_value=False)
            first, last = self.spell(values[inside].min()), self.spell(top)
            names[inside], left = last if first == last else f"{first} to {last}", left & ~inside
        return names

    def describe(self) -> str:
        unit = f", in {unit}" if (unit := self.notation.get("unit")) else ""
        return self.kind + unit + (", with missing values" if self.has_blanks else "")


def mostly(counts: pd.Series, matches: pd.Series | np.ndarray) -> bool:
    """Whether most spellings match, or most cells. Parsing then refuses the others."""
    matches = np.asarray(matches, dtype=bool)
    by_spelling = len(counts) >= 5 and matches.mean() >= 0.8
    return bool(by_spelling or counts[matches].sum() >= counts.sum() / 2)
