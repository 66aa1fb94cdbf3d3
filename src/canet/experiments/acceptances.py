"""What a prediction says of its tolerance and its accepted rows, counted a chunk at a time."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from canet.data.tables.cells import CellReader
from canet.experiments.request import Request
from canet.experiments.tolerances import acceptance, none_accepted
from canet.report.tolerance_words import guarantee_in_words, right_in_words


@dataclass
class Acceptances:
    model: Any
    request: Request
    rows: int = 0
    accepted: int = 0
    blank: int = 0  # rows with no tolerance
    # The first chunk that has a tolerance, from which to suggest a wider one.
    features: pd.DataFrame | None = None
    within: Any = None

    def add(
        self, chunk: pd.DataFrame, features: pd.DataFrame, rows: pd.DataFrame, reader: CellReader
    ) -> None:
        self.rows += len(rows)
        if self.request.within is not None:
            self.blank += int(rows["coverage"].isna().sum())
        if self.request.accept is not None:
            self.accepted += int(rows["accepted"].sum())
            if self.features is None and self.blank < self.rows:
                self.features, self.within = features, self.request.tolerance(chunk, reader)

    def lines(self, scored: pd.DataFrame | None = None) -> list[str]:
        """``scored`` are the rows that have an outcome."""
        if (accept := self.request.accept) is None or not self.rows:
            return []
        lines = [
            f"Accepted {self.accepted:,} of {self.rows:,} rows ({self.accepted / self.rows:.1%}), "
            f"and referred {self.rows - self.accepted:,}."
        ]
        lines += [] if scored is None else right_in_words(scored, accept)
        level, side = self.request.level_of(self.model), self.request.side
        if self.accepted and acceptance(self.model, accept, self.within, level, side).guaranteed:
            lines += guarantee_in_words(accept)
        return lines

    def warnings(self) -> list[str]:
        request, messages = self.request, []
        if self.blank:
            messages.append(
                f"{self.blank:,} of {self.rows:,} rows have no {request.within!r}, and so no bounds"
                + "; they are referred" * (request.accept is not None)
            )
        if self.features is not None and not self.accepted:
            level = request.level_of(self.model)
            messages.append(
                none_accepted(self.model, self.features, request.accept, self.within, level)
            )
        return messages
