"""Which rows of an update are not new: training rows, rows given before, and corrections."""

import math
import warnings

import numpy as np
import pandas as pd

from canet.data.tables.encoding import Schema
from canet.data.tables.kinds import Category, Quantity
from canet.errors import CaNetError, CaNetWarning
from canet.monitoring.counting import time_column
from canet.monitoring.seen import (
    SAME_BAND,
    chance_equal,
    coarse,
    given_before,
    often_equal,
    row_digests,
)
from canet.monitoring.updates import Updatable, Updates
from canet.predictions.predictions import Predictions

# Equal rows are taken for the same row only if they are less likely than this by chance.
_CHANCE = 1e-3


def among_training_rows(model: Updatable, table: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """A mask, as far as the model's digests tell."""
    if not (digests := model.profile_.digests):
        return np.zeros(len(y), dtype=bool)
    schema = model.source_.schema
    with warnings.catch_warnings(action="ignore", category=CaNetWarning):  # Predicting gives them.
        few_values = len(digests.singles) * _chance_of_inputs(schema, table) * SAME_BAND > _CHANCE
        encoded = schema.encoder.transform(table)[0]
    return digests.among(encoded, coarse(y, schema.scale), few_values)


def trained_on(
    model: Updatable,
    table: pd.DataFrame,
    rows: pd.DataFrame,
    messages: list[str],
) -> np.ndarray:
    """A mask of the training rows."""
    schema, y = model.source_.schema, rows["y"].to_numpy()
    if model.profile_.digests:
        trained = among_training_rows(model, table, y)
        what = "are training rows"
    elif (
        (time := time_column(schema.encoder))
        and time.scales[0]
        and not schema.encoder.rules.horizon
    ):
        trained = rows["moment"].to_numpy() <= time.scales[0].high
        what = "are dated within the training rows"
    else:
        return np.zeros(len(y), dtype=bool)
    if trained.all():
        raise CaNetError(f"all {len(y):,} rows {what}; give rows that are new")
    if trained.any():
        messages.append(f"{trained.sum():,} of {len(y):,} rows {what}, and are skipped")
    return trained


def digests_of(predictions: Predictions, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each row's with its outcome, and without."""
    matrix, rows = predictions.inputs.as_matrix(), rows.drop(columns="weight", errors="ignore")
    # In single precision, as a trip through a text file can change an outcome's last digit.
    whole = row_digests(matrix, rows.assign(y=rows["y"].astype(np.float32)))
    return whole, row_digests(matrix, rows.drop(columns="y"))


def new_rows(
    schema: Schema,
    updates: Updates | None,
    table: pd.DataFrame,
    rows: pd.DataFrame,
    digests: np.ndarray,
    inputs: np.ndarray,
    messages: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows that no earlier update was given, and of those of them that correct one."""
    if not updates:
        return np.ones(len(rows), dtype=bool), np.zeros(len(rows), dtype=bool)
    by_chance = 0 if "moment" in rows else len(updates.seen) * _chance_of_inputs(schema, table)
    with_outcome = by_chance * chance_equal(rows["y"].to_numpy(), schema.target_sd)
    few_values = with_outcome > _CHANCE or (
        "moment" not in rows and often_equal(updates.seen[-5000:])
    )
    if (repeated := given_before(digests, updates.seen, few_values)).all():
        raise CaNetError(
            f"all {len(rows):,} rows were given in an earlier update; give rows that are new"
        )
    if repeated.any():
        messages.append(
            f"{repeated.sum():,} of {len(rows):,} rows were given in an earlier update and are "
            "skipped"
        )
    corrected = _corrections(updates.seen_inputs, inputs, by_chance > _CHANCE) & ~repeated
    if corrected.any():
        messages.append(
            f"{corrected.sum():,} of {len(rows):,} rows were given in an earlier update with other "
            "outcomes, which these replace"
        )
    return ~repeated, corrected


def _corrections(seen: np.ndarray, inputs: np.ndarray, few_values: bool) -> np.ndarray:
    """A mask of the rows whose inputs are those of just one earlier row, and not by chance."""
    few_values = few_values or often_equal(seen[-5000:]) or often_equal(inputs)
    single = np.isin(inputs, pd.Series(seen).drop_duplicates(keep=False))
    # Among few values, it takes a run of rows in the same order, as when a file comes again.
    found: np.ndarray = single & given_before(inputs, seen, few_values)
    return found


def _chance_of_inputs(schema: Schema, table: pd.DataFrame) -> float:
    """That two rows have the same features, were the columns independent."""
    chance = 1.0
    for column in schema.encoder.columns:
        if isinstance(column, Category):
            # A few categories hold most rows.
            chance /= math.sqrt(max(len(column.categories), 1))
        elif isinstance(column, Quantity) and (scale := column.scales[0]):
            chance *= chance_equal(
                column.numbers(schema.encoder.values(table, column.name))[0], scale.sd
            )
    return chance
