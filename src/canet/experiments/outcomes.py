"""New rows from a file, read as a saved model's training file was."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.data.sets.table import open_table
from canet.data.tables.cells import CellReader
from canet.data.tables.markers import refuse_markers
from canet.data.tables.names import find_column, match_column
from canet.data.tables.reading import TableFile
from canet.data.tables.roles import checked_weights, events
from canet.data.tables.summary_rows import refuse_labelled
from canet.errors import CaNetError, CaNetWarning
from canet.estimators.base import TableEstimator
from canet.estimators.interface import IntervalMethod
from canet.experiments.scoring.tolerances import tolerance_column
from canet.forecasting.shaping.unsummed import refuse_copies
from canet.monitoring.counting import cluster_column, role_column


def require_intervals(model: TableEstimator[Any]) -> IntervalMethod[Any]:
    if not isinstance(model, IntervalMethod):
        raise CaNetError(
            "load= names an assessor, which makes no intervals; run task=assess on the new rows"
        )
    return model


def read_features(
    model: TableEstimator[Any], chunk: pd.DataFrame, file: TableFile, reader: CellReader
) -> pd.DataFrame:
    """The model's columns under its names. Those that it does not read are blank."""
    model.source_.require_table("files")
    encoder = model.schema_.encoder
    if not model.schema_.named and chunk.shape[1] == len(encoder.names):
        chunk = chunk.set_axis(encoder.names, axis=1)
    optional, read = model.source_.optional_columns, [column.name for column in encoder.columns]
    chunk = chunk.assign(**{n: "" for n in optional if n in read and not match_column(n, chunk)})
    kinds = encoder.locate(chunk.columns, file.path.name)
    with file.named_in_errors():
        features = reader.convert(chunk, kinds).set_axis(read, axis=1)
    for name in model.unencoded_columns():
        features[name] = chunk[find_column(name, chunk, file.path.name)]
    for name in optional:
        if name not in read and (given := match_column(name, chunk)):
            features[name] = chunk[given]
    features = model.source_.completed(features.reindex(columns=encoder.names))
    if encoder.rules.every:
        refuse_copies(features, encoder.rules.every)
    return features


def target_column(model: TableEstimator[Any], chunk: pd.DataFrame, given: str | None) -> str | None:
    spare = [column for column in chunk if column not in model.schema_.encoder.names]
    return find_column(given, chunk) if given else match_column(model.schema_.target, spare)


def read_outcomes(
    model: TableEstimator[Any],
    source: Path,
    settings: dict[str, Any],
    within: float | str | None = None,
) -> Dataset:
    """The rows of a file that have an outcome, with any column that ``within`` names."""
    file, rules = open_table(source, settings | _shaping_keys(model, settings))
    file.known = tuple(model.schema_.encoder.rules.series)
    table, schema, shaping = file.read(), model.schema_, model.shaping_
    given = None if isinstance(settings["target"], list) else settings["target"]
    if shaping:
        with file.named_in_errors():
            refuse_labelled(table)
            table, given, _, shaping = shaping.later(table, given, rules, file.separator == ";")
        if not len(table):
            none = np.arange(0)
            return Dataset(file.path.name, table, table[given], none, none, shaping=shaping)
    target = target_column(model, table, given)
    target = target or find_column(schema.target, table, file.path.name)
    reader = schema.encoder.reader(table.columns, rules, file.separator == ";")
    with file.named_in_errors():
        y = reader.numbers(table[target])
    known = y.notna().to_numpy()
    if not known.any():
        raise CaNetError(f"{target!r} is blank in every row of {file.path.name}; add the outcomes")
    table = table[known].drop(columns=target)
    features = read_features(model, table, file, reader)
    y = y[known].set_axis(np.flatnonzero(known))
    data = with_outcomes(model, file.path.name, table, features, y, reader)
    if column := tolerance_column(within, table, file.path.name):
        with file.named_in_errors():
            data = _with_tolerances(model, data, reader.numbers(table[column]))
    messages = reader.messages()
    if skipped := (~known).sum():
        messages.append(f"{skipped:,} of {len(known):,} rows have no {target!r} and are skipped")
    for message in messages:
        warnings.warn(message, CaNetWarning, stacklevel=2)
    return replace(data, shaping=shaping)


def _shaping_keys(model: TableEstimator[Any], settings: dict[str, Any]) -> dict[str, None]:
    """The model's own apply, so the user's can only repeat them."""
    own, keys = model.schema_.encoder.rules, ("every", "absent")
    for key in keys:
        if settings.get(key) not in (None, getattr(own, key)):
            raise CaNetError(f"data.{key} is set in training; leave it out, or train again with it")
    return dict.fromkeys(keys)


def _with_tolerances(model: TableEstimator[Any], data: Dataset, distances: pd.Series) -> Dataset:
    """As a further column, unless the model reads that column itself."""
    name = match_column(str(distances.name), data.features) or str(distances.name)
    if name in (*(c.name for c in model.schema_.encoder.columns), *model.unencoded_columns()):
        return data
    if not model.schema_.named and name not in data.features:
        raise CaNetError(
            "a model that was fitted on an array takes no further column here; give within as a "
            "number or a share, or score the file with task=predict"
        )
    return replace(data, features=data.features.assign(**{name: distances}))


def with_outcomes(
    model: TableEstimator[Any],
    name: str,
    table: pd.DataFrame,
    features: pd.DataFrame,
    y: pd.Series,
    reader: CellReader,
) -> Dataset:
    """As test rows, numbered by the index of ``y``."""
    schema, rules, weight = model.schema_, model.schema_.encoder.rules, None
    refuse_markers(y.to_numpy(float), reader.rules, schema.scale)
    # The model does not read its units, its weights or a dropped column, but the scores do.
    for column in schema.encoder.left_out:
        if given := match_column(column, table):
            features = features.assign(**{column: table[given]})
        elif schema.named:
            features = features.drop(columns=column)
    role_column(schema, "group", table)
    clusters = cluster_column(schema, features)
    if rules.weight and (given := role_column(schema, "weight", table)):
        weight = checked_weights(reader.numbers(table[given]))
        features = features.assign(**{find_column(rules.weight, features): weight})
    if rules.event:
        if not (given := match_column(rules.event, table)):
            raise CaNetError(
                f"{name} has no column {rules.event!r}, which says which outcomes were seen "
                "(data.event); add that column"
            )
        features = features.assign(**{rules.event: events(table[given], reader)})
    rows = np.arange(len(y))
    roles = {"group": clusters.get("unit"), "time": clusters.get("moment"), "weight": weight}
    data = Dataset(
        name, features, y, rows[:0], rows, columns={"group": rules.group, "event": rules.event}
    )
    return replace(data, **roles)  # type: ignore[arg-type]
