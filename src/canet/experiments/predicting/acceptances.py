"""What a prediction says of its tolerance and its accepted rows, counted a chunk at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from canet.data.tables.novelty import Novelty
from canet.estimators.interface import IntervalMethod
from canet.experiments.predicting.request import Request
from canet.predictions.choice import Choice
from canet.predictions.predictions import DistributionPredictions
from canet.predictions.tolerance import Tolerance
from canet.report.tolerance_words import guarantee_in_words, right_in_words


@dataclass
class Acceptances:
    model: IntervalMethod[Any]
    request: Request
    level: float
    rows: int = 0
    accepted: int = 0
    blank: int = 0  # rows with no tolerance
    # Of the first chunk that has a tolerance, from which to suggest a wider one.
    first: tuple[DistributionPredictions, Choice] | None = None

    def add(
        self, features: pd.DataFrame, within: float | str | np.ndarray | None, rows: pd.DataFrame
    ) -> None:
        self.rows += len(rows)
        if within is not None:
            self.blank += int(rows["coverage"].isna().sum())
        if (accept := self.request.accept) is None:
            return
        self.accepted += int(rows["accepted"].sum())
        if not self.first and self.blank < self.rows:
            predictions = self.model.distributions(features, Novelty(), "accepted rows")
            rules = self.model.schema_.encoder.rules
            tolerance = None if within is None else Tolerance.read(within, features, rules)
            choice = predictions.choice(self.level, self.request.side, tolerance, accept)
            self.first = predictions, choice

    def lines(self, scored: pd.DataFrame | None) -> list[str]:
        """``scored`` are the rows that have an outcome."""
        if (accept := self.request.accept) is None or not self.rows:
            return []
        lines = [
            f"Accepted {self.accepted:,} of {self.rows:,} rows ({self.accepted / self.rows:.1%}), "
            f"and referred {self.rows - self.accepted:,}."
        ]
        if scored is not None:
            lines += right_in_words(scored, accept)
        if self.accepted and self.first and self.first[1].guaranteed:
            lines.append(guarantee_in_words(accept))
        return lines

    def warnings(self) -> list[str]:
        messages = []
        if self.blank:
            fate = "" if self.request.accept is None else "; they are referred"
            messages.append(
                f"{self.blank:,} of {self.rows:,} rows have no {self.request.within!r}, and so no "
                f"bounds{fate}"
            )
        if self.first and not self.accepted:
            predictions, choice = self.first
            messages.append(predictions.none_accepted(choice))
        return messages
