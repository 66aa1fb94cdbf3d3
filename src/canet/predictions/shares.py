"""The quantiles that a user asks for: the same shares of all rows, or each row's own."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from canet.data.tables.cells import CellReader
from canet.data.tables.inputs import plain_number
from canet.data.tables.rules import ColumnRules, find_column
from canet.errors import CaNetError, CaNetWarning, require_number
from canet.predictions.calibration import Shares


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
    if isinstance(quantiles, pd.Series) and len(quantiles) == len(table):
        name = "share" if quantiles.name is None else str(quantiles.name)
        return {quantile_column(name): _own_shares(quantiles.rename(name), reader)}
    shares = listed_shares(quantiles)
    if not isinstance(quantiles, list | tuple) and np.size(quantiles) == len(table) > 1:
        _doubt_array(np.ravel(quantiles))
    return named_shares(shares, table, reader, "X")


def _doubt_array(shares: np.ndarray) -> None:
    """A rising one is likely a grid, which must not fail on a batch of just that size."""
    message = (
        "quantiles is an array with as many values as X has rows; give a list for a column of "
        "each share, or a pandas Series for each row's own"
    )
    if (shares[1:] <= shares[:-1]).any():
        raise CaNetError(message)
    warnings.warn(f"{message}. It is read as a list.", CaNetWarning, stacklevel=4)
