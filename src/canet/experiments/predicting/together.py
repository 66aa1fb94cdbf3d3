"""task=predict with ``totals`` or ``samples``, which are answered for all rows together."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from canet import limits
from canet.data.tables.names import find_column, fold, match_column
from canet.data.tables.novelty import Novelty
from canet.data.tables.times import as_written
from canet.errors import CaNetError
from canet.estimators.interface import IntervalMethod
from canet.experiments.caught import caught_warnings
from canet.predictions.intervals import Intervals


def sample_columns(count: int | None) -> list[str]:
    return [f"sample_{number + 1}" for number in range(count or 0)]


class Together:
    """Keeps every chunk's rows, since errors are shared across chunks and bounds do not add."""

    def __init__(self, model: IntervalMethod[Any], by: Sequence[str], source: str) -> None:
        self.model, self.source, self.parts = model, source, list[pd.DataFrame]()
        self.warnings: list[str] = []
        names = model.schema_.encoder.names
        self.by = list(dict.fromkeys(match_column(name, names) or name for name in by))
        if clashes := [name for name in self.by if fold(name) in Intervals._fields]:
            raise CaNetError(f"totals names {clashes[0]!r}, which the output adds; rename it")

    def add(self, chunk: pd.DataFrame, features: pd.DataFrame) -> None:
        encoder = self.model.schema_.encoder
        read = [column.name for column in encoder.columns] + self.model.unencoded_columns()
        names = {
            name: find_column(name, chunk, self.source) for name in self.by if name not in read
        }
        # The rows of one unit err together, so a total reads the units though a row does not.
        roles = encoder.rules.roles(encoder.names)
        if group := roles.get("group"):
            names[group] = find_column(group, chunk, self.source)
        if "weight" in roles and (weights := match_column(roles["weight"], chunk)):
            names[roles["weight"]] = weights
        kept = features[read] if self.model.schema_.named else features
        self.parts.append(kept.assign(**{name: chunk[given] for name, given in names.items()}))
        limits.require_table_size(sum(map(len, self.parts)), features.shape[1])

    def samples(self, count: int, seed: int) -> pd.DataFrame:
        rows = pd.concat(self.parts, ignore_index=True)
        limits.require_table_size(len(rows), count)
        with caught_warnings() as said:
            draws = self.model.sample(rows, count, seed=seed, novelty=Novelty())
        self.warnings += said
        return pd.DataFrame(draws, columns=sample_columns(count))

    def totals(self, level: float, side: str, novelty: Novelty) -> pd.DataFrame:
        rows = pd.concat(self.parts, ignore_index=True)
        self.parts.clear()
        with caught_warnings() as said:
            totals = self.model.predict_totals(rows, self.by, level, side, novelty=novelty)
        self.warnings += said
        named = as_written(self.model.schema_.encoder, totals[self.by])
        return pd.concat([named, totals.drop(columns=self.by)], axis=1)
