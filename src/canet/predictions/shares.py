"""The quantiles that a user asks for: the same shares of all rows, or each row's own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from canet import limits
from canet.data.tables.cells import CellReader
from canet.data.tables.inputs import plain_number
from canet.data.tables.names import find_column
from canet.data.tables.rules import ColumnRules
from canet.errors import CaNetError, require_number
from canet.predictions.calibration import Shares

_LONGEST_GRID = 200  # of a Series; a longer one was likely meant for other rows
_EACH_ROW = "for one share for each row, give a column's name or a Series with the index of X"


def quantile_column(share: float | str) -> str:
    return f"q_{share}" if isinstance(share, str) else f"q{plain_number(share)}"


def listed_shares(quantiles: Any) -> list[float | str]:
    """Shares and the names of columns, each once and in the given order."""
    shares = list(np.ravel(np.array(quantiles, dtype=object)))
    for share in shares or [quantiles]:
        if not isinstance(share, str):
            require_number("a quantile", share, 0, 1, strict=True)
    return list(dict.fromkeys(each if isinstance(each, str) else float(each) for each in shares))


def _own_shares(cells: pd.Series, reader: CellReader) -> np.ndarray:
    """A blank stays NaN."""
    shares: np.ndarray = reader.numbers(cells.infer_objects()).to_numpy(float)
    if len(outside := shares[(shares <= 0) | (shares >= 1)]):
        raise CaNetError(
            f"a quantile must be a number between 0 and 1, but {cells.name!r} holds "
            f"{outside[0]:g}; correct it, or leave the cell blank"
        )
    return shares


def named_shares(
    shares: Sequence[float | str], table: pd.DataFrame, reader: CellReader, where: str
) -> dict[str, Shares]:
    """By the names of the answer's columns."""

    def read(share: float | str) -> Shares:
        if not isinstance(share, str):
            return share
        return _own_shares(table[find_column(share, table, where)], reader)

    return {quantile_column(share): read(share) for share in shares}


def read_shares(quantiles: Any, table: pd.DataFrame, rules: ColumnRules) -> dict[str, Shares]:
    """As ``named_shares``, from whatever a caller in Python gives."""
    reader = CellReader(rules)
    if isinstance(quantiles, pd.Series):
        if quantiles.index.equals(table.index):
            name = "share" if quantiles.name is None else str(quantiles.name)
            return {quantile_column(name): _own_shares(quantiles.rename(name), reader)}
        if len(quantiles) > _LONGEST_GRID:
            raise CaNetError(
                f"quantiles is a Series of {len(quantiles):,} values whose index is not that of X; "
                f"{_EACH_ROW}, and for a column of each share, a list"
            )
    shares = listed_shares(quantiles)
    if len(shares) * len(table) > limits.MAX_CELLS:
        raise CaNetError(
            f"{len(shares):,} quantiles of {len(table):,} rows are more than {limits.MAX_CELLS:,} "
            f"cells; ask for fewer or, {_EACH_ROW}"
        )
    return named_shares(shares, table, reader, "X")
