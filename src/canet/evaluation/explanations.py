"""Each of the user's columns' share in a row's width or prediction, as a table and in words."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from canet.data.inputs import Inputs
from canet.data.tables.inputs import as_table
from canet.data.tables.names import match_column
from canet.errors import CaNetError, CaNetWarning
from canet.evaluation.shapley import shapley_values
from canet.evaluation.typical import TYPICAL_ROWS, draw, most_typical
from canet.model.fitted import FittedModel
from canet.model.ownership import unused_name
from canet.observer import Observer

EXPLAINED = ("width", "prediction")
TYPICAL = "typical"
_LEAST_ROWS = 10
_MANY_COLUMNS = 10  # Each costs two predictions for every typical row, so more get half of those.
_RENAMED = "typical (column)"
_LONGEST = 40  # characters of a value
_THIRD = 0.1  # of the largest share, below which a third is not worth reading


def typical_rows(model: FittedModel, inputs: Inputs) -> Inputs:
    """The model's own. For one that holds none, they are chosen among ``inputs``."""
    if model.typical_:
        return model.typical_
    old = "this model was saved before CaNet gave explanations, and holds no typical rows"
    if len(inputs) < _LEAST_ROWS:
        raise CaNetError(f"{old}; give at least {_LEAST_ROWS} rows to compare, or fit it again")
    message = f"{old}, so the rows given stand in for them; fit it again for lasting shares"
    warnings.warn(message, CaNetWarning, stacklevel=4)
    return most_typical(model.predictions_of(inputs[draw(np.ones(len(inputs)))]), model.level)


def explain_rows(
    model: FittedModel,
    table: pd.DataFrame,
    inputs: Inputs,
    compared: Inputs,
    what: str,
    level: float,
    side: str = "both",
    progress: bool | None = False,
) -> pd.DataFrame:
    """``typical`` and each column's share, which add up to the row's width or prediction.

    ``inputs`` are those of ``table``. Each of the ``compared`` rows gives two permutations.
    """
    ownership = model.ownership(table, compared)

    def answer(matrix: np.ndarray) -> np.ndarray:
        rows = compared.from_matrix(ownership.together(matrix))
        if what == "prediction":
            return model.predictions_of(rows).mean()
        found = model.predictions_of(rows).intervals(level, side)
        values = found.upper - found.lower
        if not np.isfinite(values).all():
            raise CaNetError(
                f"the width is not finite at level {level:g}, so it has no shares; "
                "lower the level, or fit on more rows"
            )
        return values

    numbers, players = pd.factorize(np.array(ownership.columns, dtype=object))
    compared = compared[: TYPICAL_ROWS // 2] if len(players) > _MANY_COLUMNS else compared
    own, others = (ownership.apart(rows.as_matrix()) for rows in (inputs, compared))
    with Observer(progress).bar("explaining", len(inputs), "row", delay=2) as bar:
        typical, shares = shapley_values(answer, own, others, numbers, bar.update)
    shares[np.abs(shares) < 1e-11 * np.abs(typical)] = 0  # A constant width still rounds by row.
    found = pd.DataFrame(shares, table.index, players)
    found = found.reindex(columns=ownership.names, fill_value=0.0)
    found = found.rename(columns={TYPICAL: unused_name(_RENAMED, ownership.names)})
    found.insert(0, TYPICAL, typical)
    return found


def reasons(shares: pd.DataFrame, X: Any) -> pd.Series:
    """Each row's largest shares, as in "rain = true: +11.2; km = 28: +1.4".

    ``X`` holds the same rows, with the values to show. The text is not escaped for any format.
    """
    table, values = as_table(X), shares.drop(columns=TYPICAL)
    names, numbers = list(values), values.to_numpy(float)
    if renamed := [name for name in names if name.rstrip("_") == _RENAMED and name not in table]:
        names[names.index(renamed[0])] = TYPICAL
    found = [name if name in table else match_column(name, table) for name in names]
    cells = [table[name].array if name else None for name in found]
    texts = []
    for row, own in enumerate(numbers):
        order = np.argsort(-np.abs(own), kind="stable")[:3]
        largest, parts = abs(own[order[0]]), []
        # Three digits of the largest share, and as many decimals for the others.
        decimals = max(2 - int(np.floor(np.log10(largest))), 0) if largest else 0
        for rank, at in enumerate(order):
            if round(own[at], decimals) and (rank < 2 or abs(own[at]) >= _THIRD * largest):
                column = cells[at]
                value = "" if column is None else f" = {written(column[row])}"
                parts.append(f"{names[at]}{value}: {own[at]:+,.{decimals}f}")
        texts.append("; ".join(parts) or "as for a typical row")
    return pd.Series(texts, shares.index, dtype=object, name="why")


def written(cell: Any) -> str:
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return "(missing)"
    if isinstance(cell, float | np.floating):
        return f"{cell:.0f}" if 1e5 <= abs(float(cell)) < 1e15 else f"{cell:.6g}"
    if isinstance(cell, pd.Timestamp) and cell == cell.normalize():
        cell = cell.date()
    text = " ".join("".join(c if c >= " " else " " for c in str(cell)[: 10 * _LONGEST]).split())
    return (text if len(text) <= _LONGEST else text[: _LONGEST - 3].rstrip() + "...") or "(missing)"
