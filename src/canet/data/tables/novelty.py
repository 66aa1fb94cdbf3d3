"""Counts of rows unlike the training rows, for which a coverage estimate cannot vouch."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from canet.errors import listed, setting

WAYS = {
    "far": "values far outside the training range",
    "unseen": "categories not seen in training",
    "blank": "blank cells where training had none",
    "later": "a time after all training rows",
    "young": "a series with little or no history, and get wider intervals",
    "stratum": "a group of {by} not seen in training, and get the calibration of all rows",
}


@dataclass
class Novelty:
    rows: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    columns: dict[str, set[str]] = field(default_factory=dict)

    @classmethod
    def count(cls, rows: int, flags: dict[str, dict[str, np.ndarray]]) -> Self:
        """``flags`` holds a mask of rows for each kind of novelty and each column."""
        novelty = cls(rows)
        for kind, masks in flags.items():
            if raised := {name: mask for name, mask in masks.items() if mask.any()}:
                novelty.counts[kind] = int(np.any(list(raised.values()), axis=0).sum())
                novelty.columns[kind] = set(raised)
        return novelty

    def add(self, other: Self) -> None:
        self.rows += other.rows
        for kind, count in other.counts.items():
            self.counts[kind] = self.counts.get(kind, 0) + count
            self.columns.setdefault(kind, set()).update(other.columns[kind])

    def messages(self) -> list[str]:
        messages = []
        for kind, count in self.counts.items():
            if kind == "later" and not self._beyond_chance(count):
                continue
            names = sorted(self.columns[kind])
            way, advice = WAYS[kind].format(by=setting("model.by")), ""
            if kind == "later":
                advice = f", so fit again with {setting('data.time', names[0])}"
            messages.append(
                f"{count:,} of {self.rows:,} rows {'has' if count == 1 else 'have'} {way} "
                f"({listed(names, 4)}); the coverage estimate cannot vouch for such rows{advice}"
            )
        return messages

    def _beyond_chance(self, later: int) -> bool:
        """A random split leaves a few test rows after all training rows, but no clear share."""
        return later >= max(self.rows / 20, min(8, self.rows / 4))
