"""The columns that say which rows belong together, how much each counts, and what was seen."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from canet.data.schemes import ByUnit, InTime, Scheme
from canet.data.tables.cells import CellReader
from canet.data.tables.copies import find_copies, telling_columns
from canet.data.tables.kinds import KINDS, Boolean, Category, Quantity
from canet.data.tables.kinds.category import factorize
from canet.data.tables.markers import refuse_markers
from canet.data.tables.names import fold
from canet.data.tables.rules import ColumnRules, group_or_time
from canet.data.tables.sorting import refuse_numbering
from canet.errors import CaNetError, listed, setting


def refuse_unlearnable(
    table: pd.DataFrame, y: np.ndarray, rules: ColumnRules, weight: np.ndarray | None
) -> None:
    """What no way of holding rows out would reveal. A row of no weight may hold anything."""
    refuse_markers(y if weight is None else y[weight > 0], rules)
    refuse_numbering(table, y, rules)
    if name := rules.roles(table.columns).get("prediction"):
        predictions(table[name] if weight is None else table[name][weight > 0], CellReader(rules))


def read_scheme(
    table: pd.DataFrame, y: np.ndarray, rules: ColumnRules, groups: Any = None
) -> Scheme:
    """By each row's unit or its time. Without either, a row stays with its copies."""
    roles = rules.roles(table.columns)
    if groups is not None:
        if roles.keys() & {"group", "time"}:
            both = 'give groups or columns={"group": ...}, not both'
            raise CaNetError(group_or_time() if "time" in roles else both)
        return ByUnit(units(group_cells(groups, len(table)), rules))
    if "group" in roles:
        return ByUnit(units(table[roles["group"]], rules))
    if "time" in roles:
        return InTime(moments(table[roles["time"]], rules))
    copies = find_copies(telling_columns(table, rules), y) if rules.copies else None
    return Scheme(np.arange(len(y)) if copies is None else copies)


def group_cells(groups: Any, n_rows: int) -> pd.Series:
    if np.shape(groups) not in ((n_rows,), (n_rows, 1)):
        raise CaNetError(f"X has {n_rows:,} rows but groups has shape {np.shape(groups)}")
    return pd.Series(np.ravel(groups), name="groups")


def units(cells: pd.Series, rules: ColumnRules) -> np.ndarray:
    labels = CellReader(rules).parse(cells.to_frame("unit"), {"unit": Category.kind})["unit"]
    _refuse_blanks(labels.rename(cells.name), "unit")
    numbers: np.ndarray = pd.factorize(factorize(labels)[0])[0]
    return numbers


def forced_kind(name: str, rules: ColumnRules) -> str | None:
    """The kind that the user gave to the column of times, if any."""
    lists = {"date": rules.dates, "number": rules.numbers, "category": rules.categories}
    return next((kind for kind, names in lists.items() if fold(name) in map(fold, names)), None)


def moments(cells: pd.Series, rules: ColumnRules) -> np.ndarray:
    """Days since 1970 in UTC for dates and periods, however spelt, and numbers as they are."""
    name = str(cells.name)
    reader = CellReader(replace(rules, time=name))
    forced = forced_kind(name, rules)
    kind = KINDS[forced or reader.kind(cells)]
    if not issubclass(kind, Quantity) or kind.kind == "boolean":
        way_out = (
            f"take it out of {setting('data.categories')}"
            if forced
            else f"say how they are written, as in {setting('data.time_format', '%Y-%b')}"
        )
        raise CaNetError(
            f"{setting('data.time')} needs dates or numbers, but column {name!r} holds labels "
            f"such as {str(cells.iloc[0])[:40]!r}; {way_out}"
        )
    values = reader.parse(cells.to_frame(name), {name: kind.kind})[name]
    _refuse_blanks(values, "time")
    return kind.numbers(values)[0]


def weights(table: pd.DataFrame, rules: ColumnRules, given: Any = None) -> np.ndarray | None:
    """From the column of ``data.weight``, or from scikit-learn's ``sample_weight``."""
    column = rules.roles(table.columns).get("weight")
    if given is None:
        cells = table[column] if column else None
    elif column:
        raise CaNetError('give sample_weight or columns={"weight": ...}, not both')
    elif (shape := np.asarray(given).shape) not in ((), (len(table),)):
        raise CaNetError(f"X has {len(table):,} rows but sample_weight has shape {shape}")
    else:
        cells = pd.Series(np.broadcast_to(np.asarray(given), len(table)), name="sample_weight")
    if cells is None:
        return None
    values = checked_weights(CellReader(rules).numbers(cells.infer_objects()))
    if not values.any():
        raise CaNetError(f"every weight in {cells.name!r} is zero; give some rows a weight")
    return values


def checked_weights(numbers: pd.Series) -> np.ndarray:
    _refuse_blanks(numbers, "weight")
    if negative := int((numbers < 0).sum()):
        raise CaNetError(
            f"{numbers.name!r} is negative in {negative:,} rows; a weight must be 0 or more"
        )
    values: np.ndarray = numbers.to_numpy(float)
    return values


def exposures(cells: pd.Series, reader: CellReader) -> np.ndarray:
    numbers = reader.numbers(cells.infer_objects())
    _refuse_blanks(numbers, "exposure")
    if count := int((numbers <= 0).sum()):
        raise CaNetError(
            f"{cells.name!r} is zero or negative in {count:,} rows; an exposure must be above "
            "zero, so correct or remove those rows"
        )
    values: np.ndarray = numbers.to_numpy(float)
    return values


def predictions(cells: pd.Series, reader: CellReader) -> np.ndarray:
    numbers = reader.numbers(cells.infer_objects())
    _refuse_blanks(numbers, "prediction to keep")
    values: np.ndarray = numbers.to_numpy(float)
    return values


def events(cells: pd.Series, reader: CellReader) -> np.ndarray:
    """A mask of the rows whose outcome was seen."""
    try:
        seen = Boolean.parse(cells.infer_objects(), reader)
    except CaNetError:
        found = listed(sorted(set(cells.dropna().astype(str))), 5)
        raise CaNetError(
            f"{setting('data.event')} needs true and false, or 1 and 0, but {cells.name!r} holds "
            f"{found}; write 1 where the outcome was seen, and 0 where it is greater"
        ) from None
    _refuse_blanks(seen, "known status")
    mask: np.ndarray = seen.to_numpy(bool)
    return mask


def _refuse_blanks(values: pd.Series, what: str) -> None:
    if blanks := int(values.isna().sum()):
        raise CaNetError(
            f"{values.name!r} is blank in {blanks:,} rows, which then have no {what}; fill them in "
            "or remove those rows"
        )
