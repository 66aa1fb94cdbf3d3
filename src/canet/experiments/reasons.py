"""The column ``why`` of task=predict."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from canet.data.tables.novelty import Novelty
from canet.data.tables.rules import match_column
from canet.data.tables.writing import holds_plain_text
from canet.errors import CaNetWarning
from canet.evaluation.explanations import explain_rows, reasons, typical_rows
from canet.experiments.folder.results import as_inert
from canet.experiments.request import Request


def why_column(
    model: Any,
    request: Request,
    cells: pd.DataFrame,
    features: pd.DataFrame,
    output: Path,
    progress: bool | None,
    notes: set[str],
) -> pd.Series:
    """``cells`` are the rows as the user wrote them, and ``features`` as the model takes them."""
    inputs = model.read(table := model.new_table(features), Novelty())
    with warnings.catch_warnings(record=True, action="always", category=CaNetWarning) as said:
        # Kept, so that every chunk is compared with the same rows.
        model.typical_ = typical_rows(model, inputs)
    notes.update(str(each.message) for each in said)
    what, level = str(request.explain), request.level_of(model)
    shares = explain_rows(model, table, inputs, model.typical_, what, level, request.side, progress)
    names = model.schema_.encoder.names
    if not model.schema_.named and cells.shape[1] == len(names):
        cells = cells.set_axis(names, axis=1)
    found = {name: name if name in cells else match_column(name, cells) for name in names}
    own = pd.DataFrame({name: cells[at] for name, at in found.items() if at}, cells.index)
    why = reasons(shares, own)
    return as_inert(why.to_frame())["why"] if holds_plain_text(output) else why


def why_lines(model: Any, request: Request) -> list[str]:
    if request.explain != "width" or request.within is None:
        return []
    return [
        f"As within sets the bounds, why explains the width of the model's own interval at level "
        f"{request.level_of(model):g}: what makes a row less sure."
    ]
