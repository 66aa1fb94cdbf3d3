"""The columns by which new rows count: their time, their unit and their weight."""

from typing import Any

import numpy as np
import pandas as pd

from canet.data.tables.encoding import Encoder, Schema
from canet.data.tables.kinds import Date, Quantity
from canet.data.tables.kinds.category import factorize
from canet.data.tables.names import match_column
from canet.data.tables.roles import group_cells, weights
from canet.data.tables.rules import ColumnRules
from canet.errors import CaNetError, setting
from canet.model.source import Source


def time_column(encoder: Encoder) -> Quantity | None:
    columns, name = {c.name: c for c in encoder.columns}, encoder.rules.time
    found = columns.get(match_column(name, columns) or "") if name else None
    return found if isinstance(found, Quantity) else None


def spelt_moment(time: Quantity, moment: float) -> str:
    if isinstance(time, Date):
        return time.spell(pd.Timestamp(round(moment * 86_400), unit="s"))
    return f"{time.name} {moment:.12g}"


def role_column(schema: Schema, role: str, table: pd.DataFrame) -> str | None:
    """The table's name for the model's column of ``group`` or of ``weight``, if it has one."""
    if not (name := getattr(schema.encoder.rules, role)):
        return None
    if (found := match_column(name, table.columns)) is None:
        raise CaNetError(
            f"the rows have no column {name!r}, by which the model counts them "
            f"({setting(f'data.{role}')}); add that column"
        )
    return found


def cluster_column(schema: Schema, table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each row's ``moment`` or ``unit``, if the model has either."""
    encoder = schema.encoder
    if time := time_column(schema.encoder):
        return {"moment": time.numbers(encoder.values(table, time.name))[0]}
    if not (found := role_column(schema, "group", table)):
        return {}
    return {"unit": unit_labels(schema, table[found])}


def unit_labels(schema: Schema, cells: pd.Series) -> np.ndarray:
    """Labels, which unlike numbers mean the same in every batch. Blanks are one unit."""
    parsed = schema.encoder.reader([]).parse(cells.to_frame("unit"), {"unit": "category"})
    codes, labels = factorize(parsed["unit"])
    named: np.ndarray = np.array(labels, dtype=object)[codes]
    return named


def new_clusters(source: Source, table: pd.DataFrame, groups: Any) -> dict[str, np.ndarray]:
    schema = source.schema
    time = time_column(schema.encoder)
    if groups is not None:
        if time:
            raise CaNetError("a model with a time column counts by time; leave out groups")
        return {"unit": unit_labels(schema, group_cells(groups, len(table)))}
    clusters = cluster_column(schema, table)
    if not clusters and (found := source.found_units(table)) is not None:
        clusters = {"unit": found}
    if time and (blanks := int(np.isnan(clusters["moment"]).sum())):
        raise CaNetError(
            f"{time.name!r} is blank in {blanks:,} rows; fill them in or remove those rows"
        )
    return clusters


def new_weights(schema: Schema, table: pd.DataFrame, given: Any = None) -> np.ndarray | None:
    name = schema.encoder.rules.weight
    if given is not None and not (name and match_column(name, table)):
        return weights(table, ColumnRules(), given)
    return weights(table, ColumnRules(weight=role_column(schema, "weight", table)), given)
