"""The column ``why`` of task=predict."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from canet.data.inputs import Inputs
from canet.data.tables.formulas import as_inert
from canet.data.tables.names import match_column
from canet.data.tables.novelty import Novelty
from canet.data.tables.writing import holds_plain_text
from canet.estimators.interface import IntervalMethod
from canet.evaluation.explanations import explain_rows, reasons, typical_rows
from canet.experiments.caught import caught_warnings
from canet.experiments.predicting.request import Request


@dataclass
class Reasons:
    model: IntervalMethod[Any]
    request: Request
    level: float
    output: Path
    progress: bool | None
    warnings: set[str] = field(default_factory=set)
    typical: Inputs | None = None  # kept, so that every chunk is compared with the same rows

    def column(self, cells: pd.DataFrame, features: pd.DataFrame) -> pd.Series:
        """``cells`` are as the user wrote them, and ``features`` as the model takes them."""
        model, what, side = self.model, str(self.request.explain), self.request.side
        inputs = model.read(table := model.new_table(features), Novelty())
        with caught_warnings() as said:
            self.typical = self.typical or typical_rows(model, inputs)
        self.warnings.update(said)
        shares = explain_rows(
            model, table, inputs, self.typical, what, self.level, side, self.progress
        )
        names = model.schema_.encoder.names
        if not model.schema_.named and cells.shape[1] == len(names):
            cells = cells.set_axis(names, axis=1)
        found = {name: name if name in cells else match_column(name, cells) for name in names}
        own = pd.DataFrame({name: cells[at] for name, at in found.items() if at}, cells.index)
        why = reasons(shares, own)
        return as_inert(why.to_frame())["why"] if holds_plain_text(self.output) else why

    def lines(self) -> list[str]:
        if self.request.explain != "width" or self.request.within is None:
            return []
        return [
            "As within sets the bounds, why explains the width of the model's own interval at "
            f"level {self.level:g}: what makes a row less sure."
        ]
