"""Each of the user's columns' share in a row's width or prediction, as a table and in words."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from canet.data.tables.inputs import as_table
from canet.data.tables.rules import match_column
from canet.evaluation.shapley import shapley_values
from canet.model.calibration.strata import Strata
from canet.observer import Observer

EXPLAINED = ("width", "prediction")
TYPICAL, HISTORY = "typical", "history"
_RENAMED = "typical (column)"
_LONGEST = 40  # characters of a value
_THIRD = 0.1  # of the largest share, below which a third is not worth reading


def unused_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


@dataclass(frozen=True)
class Ownership:
    """The column that each of a model's inputs comes from."""

    names: list[str]  # of all columns that get a share, though some may have no input
    owners: list[str]  # one for each input but the stratum
    strata: Strata | None = None
    stratum_at: int = 0

    def blocks(self) -> np.ndarray:
        """A number for each input, shared by those that must stay together in a real row."""
        owners = self.owners
        if self.strata:
            first, *others = self.strata.names
            owners = [first if name in others else name for name in owners]
            owners.insert(self.stratum_at, first)
        return pd.factorize(np.array(owners, dtype=object))[0]

    def _combinations(self) -> np.ndarray:
        assert self.strata
        return np.array([[-2] * len(self.strata.names), *self.strata.combinations])

    def apart(self, features: np.ndarray) -> np.ndarray:
        """A stratum comes from several columns, so it becomes a last input for each."""
        if not self.strata:
            return features
        labels = self._combinations()[features[:, self.stratum_at].astype(int)]
        return np.hstack([np.delete(features, self.stratum_at, 1), labels], dtype=features.dtype)

    def together(self, inputs: np.ndarray) -> np.ndarray:
        """The reverse. A combination that training never showed is stratum 0, as for a new row."""
        if not self.strata:
            return inputs
        features, labels = np.hsplit(inputs, [len(self.owners)])
        known = pd.MultiIndex.from_arrays(list(self._combinations().T))
        numbers = known.get_indexer(pd.MultiIndex.from_arrays(list(labels.astype(int).T)))
        return np.insert(features, self.stratum_at, numbers.clip(0), 1)


def share_table(
    function: Callable[[np.ndarray], np.ndarray],
    features: np.ndarray,
    background: np.ndarray,
    ownership: Ownership,
    observer: Observer,
) -> pd.DataFrame:
    """``typical`` and each column's share, which add up to ``function`` of the row."""
    owners = ownership.owners + (ownership.strata.names if ownership.strata else [])
    numbers, players = pd.factorize(np.array(owners, dtype=object))
    with observer.bar("explaining", len(features), "row", delay=2) as bar:
        typical, shares = shapley_values(
            lambda inputs: function(ownership.together(inputs)),
            ownership.apart(features),
            ownership.apart(background),
            numbers,
            bar.update,
        )
    shares[np.abs(shares) < 1e-11 * np.abs(typical)] = 0  # A constant width still rounds by row.
    table = pd.DataFrame(shares, columns=players).reindex(columns=ownership.names, fill_value=0.0)
    table = table.rename(columns={TYPICAL: unused_name(_RENAMED, ownership.names)})
    return pd.concat([pd.Series(typical, table.index, name=TYPICAL), table], axis=1)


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
