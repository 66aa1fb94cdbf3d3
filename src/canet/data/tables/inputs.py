"""From what callers pass to tables and vectors."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
from sklearn.utils import check_array, column_or_1d

from canet.data.tables.cells import CellReader
from canet.data.tables.dictionaries import with_signed_indices
from canet.data.tables.rules import ColumnRules
from canet.data.tables.strings import TEXT
from canet.errors import CaNetError


def has_names(features: Any) -> bool:
    if isinstance(features, pd.DataFrame):
        return all(isinstance(name, str) for name in features.columns.tolist())
    return _is_arrow_table(features)


def _is_arrow_table(features: Any) -> bool:
    """Such as a polars DataFrame. Its Series has no ``columns``."""
    streams = hasattr(features, "__arrow_c_stream__") and hasattr(features, "columns")
    return streams and not isinstance(features, pd.DataFrame)


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    """Whole numbers with a null become floats, which merge the codes beyond 2^53."""
    frame = with_signed_indices(table).to_pandas(date_as_object=False)
    for place, cells in enumerate(table.columns):
        if cells.null_count and cells.type in (pa.int64(), pa.uint64()):
            ends = pyarrow.compute.min_max(cells).as_py().values()
            if any(abs(end or 0) > 2**53 for end in ends) and frame.shape[1] == table.num_columns:
                frame.isetitem(place, np.array(cells.to_pylist(), dtype=object))
    return frame


def read_bounds(reader: CellReader, cells: pd.Series) -> pd.Series:
    """Numbers, of which some may be infinite: the open end of a one-sided interval."""
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(float, na_value=np.nan)
        is_open, negative = np.isinf(values), values < 0
    else:
        text = cells.astype(TEXT).str.strip().str.lower()
        is_open = text.str.fullmatch(r"[-+−]?(inf|infinity|∞)", na=False).to_numpy(bool)
        negative = text.str.match("[-−]", na=False).to_numpy(bool)
    if not is_open.any():
        return reader.numbers(cells)
    return reader.numbers(cells.mask(is_open)).mask(is_open, np.where(negative, -np.inf, np.inf))


def as_table(features: Any) -> pd.DataFrame:
    """A DataFrame with text for names. An array's columns are named by their numbers."""
    if _is_arrow_table(features):
        features = _from_arrow(pa.table(features))
    if not isinstance(features, pd.DataFrame):
        if isinstance(features, list):
            features = np.array(features, dtype=object)  # so that numbers beside text stay numbers
        array = check_array(features, dtype=None, ensure_all_finite=False, input_name="X")
        if array.dtype == object and not all(map(pd.api.types.is_scalar, array.flat)):
            raise TypeError("each cell of the X argument must be a string, a date or a number")
        features = pd.DataFrame(array, copy=False).infer_objects()
    table: pd.DataFrame = features
    if not has_names(table):
        table = table.set_axis([str(name) for name in table.columns], axis=1)
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise CaNetError(f"the table has two columns named {name!r}; rename one")
    return table


def as_numbers(
    values: Any, name: str, n_rows: int, rules: ColumnRules, bounds: bool = False
) -> np.ndarray:
    """One number for each row. Only ``bounds`` may be infinite."""
    if values is None:
        raise CaNetError(f"fit requires {name} to be passed, but the target {name} is None")
    if not isinstance(values, pd.Series):
        values = pd.Series(column_or_1d(np.asarray(values), warn=True, input_name=name))
    if len(values) != n_rows:
        raise CaNetError(f"X has {n_rows:,} rows but {name} has {len(values):,}")
    reader, cells = CellReader(rules), values.infer_objects().rename(name)
    numbers = (read_bounds(reader, cells) if bounds else reader.numbers(cells)).to_numpy(float)
    if missing := int(np.isnan(numbers).sum()):
        raise CaNetError(f"{name} is missing (NaN) in {missing:,} rows; leave those rows out")
    return numbers


def as_thresholds(above: Any, n_rows: int, name: str = "above") -> np.ndarray:
    values = pd.to_numeric(pd.Series(np.ravel(above)), errors="coerce").to_numpy(float)
    if len(values) not in (1, n_rows):
        raise CaNetError(
            f"{name} has {len(values):,} values; give one, or one for each of the {n_rows:,} rows"
        )
    if np.isnan(values).any():
        raise CaNetError(f"{name} must hold numbers, not {np.ravel(above)[np.isnan(values)][0]}")
    return np.broadcast_to(values, n_rows)


def plain_number(value: float) -> str:
    """For a column's name: ``100`` and ``0.025``."""
    return np.format_float_positional(float(value), trim="-")
