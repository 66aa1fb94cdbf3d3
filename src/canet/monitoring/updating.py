"""One update: score new rows as they were predicted, then learn from them."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from canet.data.tables.encoding import Schema
from canet.data.tables.inputs import as_numbers
from canet.data.tables.kinds import Category, Quantity
from canet.data.tables.novelty import Novelty
from canet.data.tables.roles import group_cells, weights
from canet.data.tables.rules import ColumnRules, match_column
from canet.errors import CaNetError
from canet.evaluation.evaluation import Evaluation
from canet.model.fitted import FittedModel
from canet.model.source import Source
from canet.monitoring.drift import DriftTest
from canet.monitoring.seen import (
    REMEMBERED_ROWS,
    chance_equal,
    given_before,
    often_equal,
    row_digests,
)
from canet.monitoring.tracking import LEAST_SPREAD, Arrivals, Tracker
from canet.monitoring.verdict import Verdict, cluster_column, judge_drift, time_column, unit_labels
from canet.predictions.adaptation import Adaptation
from canet.predictions.intervals import Intervals
from canet.predictions.predictions import Predictions
from canet.predictions.support import Support
from canet.saving.format import record

# Equal rows are taken for the same row only if they are less likely than this by chance.
_CHANCE = 1e-3


@record("updates")
@dataclass(frozen=True)
class Updates:
    """All that a model keeps from its updates."""

    adaptation: Adaptation
    tracker: Tracker = field(default_factory=Tracker)
    drift: DriftTest = field(default_factory=DriftTest)
    seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))  # the latest digests
    count: int = 0
    rows: int = 0
    seen_inputs: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))  # without y


class Updatable(FittedModel, Protocol):
    updates_: Updates | None


@dataclass(frozen=True)
class Update:
    rows: pd.DataFrame  # the new ones as they were predicted, by their position in X
    level: float
    verdict: Verdict
    warnings: list[str]
    # What the updated model has in place of its own.
    source: Source
    updates: Updates


def tracked_level(model: Updatable, level: float | None) -> float:
    """By default the level that earlier updates have kept, or else the model's."""
    if level is None:
        level = model.updates_.adaptation.level if model.updates_ else model.level
    model.check_level(level)
    return level


def learn_outcomes(
    model: Updatable,
    table: pd.DataFrame,
    y: Any,
    level: float | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    positions: np.ndarray | None = None,
) -> Update:
    """``positions`` are the rows' places in a file."""
    schema, level = model.source_.schema, tracked_level(model, level)
    if y is None or not len(table):
        raise CaNetError("an update needs at least one row and its outcome y")
    outcomes = as_numbers(y, "y", len(table), schema.encoder.rules)
    clusters, messages = _clusters(schema, table, groups)
    rows = pd.DataFrame({"y": outcomes} | clusters, index=positions)
    weight = new_weights(schema, table, sample_weight, messages)
    if weight is not None:
        table, rows = table[weight > 0], rows.assign(weight=weight)[weight > 0]

    source, ahead = _mended(model.source_, table, rows["y"].to_numpy(), messages)
    table, rows = table[ahead], rows[ahead]
    updates, windows, novelty = model.updates_, [], Novelty()
    for at in source.windows(table):
        own, then = table.iloc[at], model.with_source(source)
        fitted = then.predictions_of(then.read(own, novelty)).updated(None)
        updates, predicted = _learn_window(
            source, updates, fitted, own, rows.iloc[at], level, messages
        )
        windows.append(predicted)
        source = source.after(own, rows["y"].to_numpy()[at])
    assert updates
    rows, count = pd.concat(windows).sort_index(), updates.count + 1
    evaluation, tracked = Evaluation(rows, level, schema.target_sd), updates.adaptation.level
    verdict = judge_drift(evaluation, schema, updates.drift, tracked, f"update {count:,}")
    messages += _too_early(schema, rows) + novelty.messages()
    updates = replace(updates, drift=verdict.test, count=count)
    return Update(rows, level, verdict, messages, source, updates)


def _mended(
    source: Source, table: pd.DataFrame, y: np.ndarray, messages: list[str]
) -> tuple[Source, np.ndarray]:
    """Rows that the source has reached are not scored, and only mend it. Also the others' mask."""
    reached, same = source.reached(table, y)
    if reached.all():
        raise CaNetError(
            f"all {len(y):,} rows are of periods that the history has reached; give them "
            "together with later rows"
        )
    if reached.any():
        source = source.after(table[reached], y[reached])
        messages.append(
            f"{reached.sum():,} of {len(y):,} rows are of periods that the history has reached, "
            f"and are not scored; {(reached & ~same).sum():,} of them fill in or correct it"
        )
    return source, ~reached


def _learn_window(
    source: Source,
    before: Updates | None,
    predictions: Predictions,
    table: pd.DataFrame,
    rows: pd.DataFrame,
    level: float,
    messages: list[str],
) -> tuple[Updates, pd.DataFrame]:
    """``predictions`` are as fitted. Also returns the rows that are new, as they were predicted."""
    unweighted, matrix = (
        rows.drop(columns="weight", errors="ignore"),
        predictions.inputs.as_matrix(),
    )
    digests, inputs = (
        _digests(matrix, unweighted),
        row_digests(matrix, unweighted.drop(columns="y")),
    )
    new = ~_repeated(source.schema, before, table, rows, digests, inputs, messages)
    rows, predictions = rows[new], predictions[new]

    tracked = before.adaptation.level if before else level
    fitted, y = predictions.intervals(tracked), rows["y"].to_numpy()
    adapted = predictions.updated(before.adaptation if before else None)
    at_tracked = adapted.intervals(tracked) if before else fitted
    given = at_tracked if level == tracked else adapted.intervals(level)
    before = before or _no_updates(source.schema, predictions.support, tracked, fitted, y)
    anchors = Adaptation.anchors(before.adaptation, fitted, predictions.median())
    moments = rows["moment"].to_numpy() if "moment" in rows else before.rows + np.arange(len(y))
    weight = rows["weight"].to_numpy() if "weight" in rows else np.ones(len(y))
    arrivals = Arrivals(y, fitted, at_tracked, anchors, weight, moments)
    tracker, adaptation = _learn(before, arrivals, rows.index, messages)

    kept = max(REMEMBERED_ROWS, len(digests))
    updates = replace(
        before,
        adaptation=source.left_to_updates(adaptation, tracker.excess),
        tracker=tracker,
        seen=np.append(before.seen, digests[new])[-kept:],
        seen_inputs=np.append(before.seen_inputs, inputs[new])[-kept:],
        rows=before.rows + len(rows),
    )
    hit = (fitted.lower <= y) & (y <= fitted.upper)
    return updates, rows.assign(**given._asdict(), fitted_hit=hit)


def _learn(
    before: Updates, new: Arrivals, numbers: pd.Index, messages: list[str]
) -> tuple[Tracker, Adaptation]:
    # No interval can hold an outcome beyond a limit, and widening for it would never stop.
    support = before.adaptation.support
    possible = (support.low <= new.y) & (new.y <= support.high)
    if not possible.all():
        messages.append(
            f"{(~possible).sum():,} outcomes lie outside the model's bounds, which are "
            f"{support.describe()}; correct them, or refit"
        )
    if not possible.any():
        return before.tracker, before.adaptation
    new = new.take(possible)
    tracker, adaptation, wild = before.tracker.after(before.adaptation, new)
    if wild.any():
        named = zip(numbers[possible][wild][:5], new.y[wild], strict=False)
        listed = ", ".join(f"{y:g} in row {number + 1:,}" for number, y in named)
        listed += ", ..." if wild.sum() > 5 else ""
        messages.append(
            f"{wild.sum():,} outcomes lie far further out than the others ({listed}), and have "
            "little effect on the update; check them"
        )
    return tracker, adaptation


def new_weights(
    schema: Schema, table: pd.DataFrame, given: Any, messages: list[str]
) -> np.ndarray | None:
    name = schema.encoder.rules.weight
    found = match_column(name, table) if name else None
    if name and not found and given is None:
        messages.append(f"there is no column {name!r}, so all rows count alike")
    return weights(table, ColumnRules(weight=found), given)


def _clusters(
    schema: Schema, table: pd.DataFrame, groups: Any
) -> tuple[dict[str, np.ndarray], list[str]]:
    time = time_column(schema)
    if groups is not None:
        if time:
            raise CaNetError("a model with a time column counts by time; leave out groups")
        return {"unit": unit_labels(schema, group_cells(groups, len(table)))}, []
    clusters, messages = cluster_column(schema, table)
    if time and (blanks := int(np.isnan(clusters["moment"]).sum())):
        raise CaNetError(
            f"{time.name!r} is blank in {blanks:,} rows; fill them in or remove those rows"
        )
    return clusters, messages


def _digests(features: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    # In single precision, as a trip through a text file can change an outcome's last digit.
    return row_digests(features, rows.assign(y=rows["y"].astype(np.float32)))


def _repeated(
    schema: Schema,
    updates: Updates | None,
    table: pd.DataFrame,
    rows: pd.DataFrame,
    digests: np.ndarray,
    inputs: np.ndarray,
    messages: list[str],
) -> np.ndarray:
    """A mask of the rows that an earlier update was given."""
    if not updates:
        return np.zeros(len(rows), dtype=bool)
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
    corrected = np.isin(inputs, updates.seen_inputs) & ~repeated
    if corrected.any() and by_chance <= _CHANCE and not often_equal(updates.seen_inputs[-5000:]):
        messages.append(
            f"{corrected.sum():,} of {len(rows):,} rows were given in an earlier update with other "
            "outcomes, and both now count; to correct outcomes, update the model that was saved "
            "before them"
        )
    return repeated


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


def _no_updates(
    schema: Schema, support: Support | None, level: float, fitted: Intervals, y: np.ndarray
) -> Updates:
    if support is None:
        whole = Support.infer(np.concatenate([fitted.lower, fitted.upper, y])).whole
        support = Support(0.0 if schema.scale.low >= 0 else None, None, whole)
    return Updates(Adaptation(level, support, LEAST_SPREAD * schema.target_sd))


def _too_early(schema: Schema, rows: pd.DataFrame) -> list[str]:
    time = time_column(schema)
    if time and (scale := time.scales[0]) and (early := int((rows["moment"] < scale.high).sum())):
        return [
            f"{early:,} rows are dated before the last training row; if the model was trained on "
            "them, they make the intervals too narrow"
        ]
    return []
