"""What kind a row is of, decided from the row alone."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from canet.data.inputs import KNOWN, LATER, NEW
from canet.data.tables.encoding import Encoder
from canet.errors import listed
from canet.model.kinds.units import Units
from canet.saving.format import record


@record("row kinds")
@dataclass(frozen=True)
class RowKinds:
    units: Units | None = None
    id: str | None = None  # the column that names the units, unless their traits tell them apart
    time: str | None = None
    last: float = 0.0  # the training rows' last time, as an input
    # By kind: the number of held-out rows, the share of them inside, and their mean width.
    held_out: dict[str, list[float]] = field(default_factory=dict)

    def times(self, features: np.ndarray, encoder: Encoder) -> np.ndarray:
        assert self.time
        return features[:, encoder.inputs_of(self.time).start].astype(float)

    def of(self, table: pd.DataFrame, features: np.ndarray, encoder: Encoder) -> np.ndarray:
        kinds = np.full(len(table), KNOWN)
        if self.units:
            new = self.units.numbers(self.units.hashes_of(table, features, encoder)) < 0
            if self.id and self.units.inputs:  # A blank number is encoded as a typical one.
                new |= encoder.values(table, self.id).isna().to_numpy()
            kinds[new] += NEW
        if self.time:
            kinds[self.times(features, encoder) > self.last] += LATER
        return kinds

    def name(self, kind: int) -> str:
        """As in "a new store"."""
        unit = f"a {'new' if kind & NEW else 'known'} {self.id or 'unit'}"
        if kind & LATER:
            return f"{unit}, at a later time" if kind & NEW else "a later time"
        return unit if self.units else "the training rows' times"

    def table(self) -> pd.DataFrame:
        rows = [[name, int(count), *rest] for name, (count, *rest) in self.held_out.items()]
        columns = ["kind", "rows", "cp", "iw"]
        return pd.DataFrame(
            [dict(zip(columns, row, strict=False)) for row in rows], columns=columns
        )

    def describe(self) -> list[str]:
        found = []
        if self.units:
            count, names = len(self.units.hashes), listed(self.units.columns, 6)
            found.append(f"belong to {count:,} units, told apart by {names}")
        if self.time:
            found.append(f"run on in {self.time!r}")
        sentences = [f"The rows {', and '.join(found)}. Each new row gets its own kind's interval."]
        for name, (rows, share, *width) in self.held_out.items():  # Unbounded rows have no width.
            end = f", and the mean width was {width[0]:,.4g}." if width else "."
            sentences.append(
                f"For {name}, {share:.1%} of {rows:,.0f} held-out rows were inside{end}"
            )
        return sentences
