"""One update: score new rows as they were predicted, then learn from them."""

import copy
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
from canet.metrics.intervals import hits
from canet.monitoring.drift import DriftTest
from canet.monitoring.seen import (
    REMEMBERED_ROWS,
    chance_equal,
    given_before,
    often_equal,
    row_digests,
)
from canet.monitoring.tracking import LEAST_SPREAD, Arrivals, Tracker
from canet.monitoring.verdict import Verdict, cluster_column, judge, time_column, unit_labels
from canet.predictions.adaptation import Adaptation
from canet.predictions.intervals import Intervals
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


class Updatable(Protocol):
    """What an update needs of a fitted method."""

    schema_: Schema
    updates_: Updates | None
    level: float

    def check_level(self, level: float) -> None: ...
    def _new_table(self, X: Any) -> pd.DataFrame: ...
    def _features(self, table: pd.DataFrame) -> tuple[np.ndarray, Novelty]: ...
    def _predict_chunks(self, features: np.ndarray, level: float) -> Intervals: ...
    def _predict_adapted(self, features: np.ndarray, level: float) -> Intervals: ...
    def _median(self, features: np.ndarray) -> np.ndarray | None: ...
    def _windows(self, table: pd.DataFrame) -> list[np.ndarray]: ...
    def _in_history(self, table: pd.DataFrame, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
    def _with_history(self, table: pd.DataFrame, y: np.ndarray) -> None: ...
    def _support(self) -> Support | None: ...


@dataclass(frozen=True)
class Update:
    rows: pd.DataFrame  # the new ones as they were predicted, by their position in X
    level: float
    verdict: Verdict
    warnings: list[str]


def update_model(
    model: Updatable,
    X: Any,
    y: Any,
    level: float | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    positions: np.ndarray | None = None,
) -> Update:
    """Changes ``model``, unless it raises. ``positions`` are the rows' places in a file."""
    table, schema = model._new_table(X), model.schema_
    if level is None:
        level = model.updates_.adaptation.level if model.updates_ else model.level
    model.check_level(level)
    if y is None or not len(table):
        raise CaNetError("an update needs at least one row and its outcome y")
    outcomes = as_numbers(y, "y", len(table), schema.encoder.rules)
    clusters, messages = _clusters(model, table, groups)
    rows = pd.DataFrame({"y": outcomes} | clusters, index=positions)
    weight = new_weights(schema, table, sample_weight, messages)
    if weight is not None:
        table, rows = table[weight > 0], rows.assign(weight=weight)[weight > 0]
    before, updated = model.updates_, copy.copy(model)
    table, rows = _without_history(updated, table, rows, messages)
    windows, novelty = [], Novelty()
    for own in updated._windows(table):
        windows.append(
            _learn_window(updated, table.iloc[own], rows.iloc[own], level, messages, novelty)
        )
        updated._with_history(table.iloc[own], rows["y"].to_numpy()[own])
    assert updated.updates_
    rows, tracked = pd.concat(windows).sort_index(), updated.updates_.adaptation.level
    drift, count = (before.drift, before.count + 1) if before else (DriftTest(), 1)
    verdict = judge(rows, level, schema, drift, tracked, f"update {count:,}")
    updated.updates_ = replace(updated.updates_, drift=verdict.test, count=count)
    vars(model).update(vars(updated))
    return Update(rows, level, verdict, messages + _too_early(model, rows) + novelty.messages())


def _without_history(
    model: Updatable, table: pd.DataFrame, rows: pd.DataFrame, messages: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A forecaster cannot score the periods that its history has reached. They only mend it."""
    reached, same = model._in_history(table, rows["y"].to_numpy())
    if reached.all():
        raise CaNetError(
            f"all {len(rows):,} rows are of periods that the history has reached; give them "
            "together with later rows"
        )
    if reached.any():
        model._with_history(table[reached], rows["y"].to_numpy()[reached])
        messages.append(
            f"{reached.sum():,} of {len(rows):,} rows are of periods that the history has reached, "
            f"and are not scored; {(reached & ~same).sum():,} of them fill in or correct it"
        )
    return table[~reached], rows[~reached]


def _learn_window(
    model: Updatable,
    table: pd.DataFrame,
    rows: pd.DataFrame,
    level: float,
    messages: list[str],
    novelty: Novelty,
) -> pd.DataFrame:
    """Returns the rows that are new, as they were predicted."""
    features, found = model._features(table)
    novelty.add(found)
    unweighted = rows.drop(columns="weight", errors="ignore")
    digests, inputs = (
        _digests(features, unweighted),
        row_digests(features, unweighted.drop(columns="y")),
    )
    new = ~_repeated(model, table, rows, digests, inputs, messages)
    rows, features = rows[new], features[new]

    tracked = model.updates_.adaptation.level if model.updates_ else level
    fitted, y = model._predict_chunks(features, tracked), rows["y"].to_numpy()
    before = model.updates_ or _no_updates(model, tracked, fitted, y)
    at_tracked = model._predict_adapted(features, tracked) if model.updates_ else fitted
    given = at_tracked if level == tracked else model._predict_adapted(features, level)

    anchors = Adaptation.anchors(before.adaptation, fitted, model._median(features))
    moments = rows["moment"].to_numpy() if "moment" in rows else before.rows + np.arange(len(y))
    weight = rows["weight"].to_numpy() if "weight" in rows else np.ones(len(y))
    arrivals = Arrivals(y, fitted, at_tracked, anchors, weight, moments)
    tracker, adaptation = _learn(before, arrivals, rows.index, messages)
    if model.schema_.encoder.rules.horizon:
        # The history has taken in any change of level or of spread. Only the slow sum is left.
        adaptation = replace(adaptation, shift=0.0, factor=math.exp(tracker.excess), opened=None)
    kept = max(REMEMBERED_ROWS, len(digests))
    seen, seen_inputs = (
        np.append(earlier, own[new])[-kept:]
        for earlier, own in ((before.seen, digests), (before.seen_inputs, inputs))
    )
    totals = before.count, before.rows + len(rows)
    model.updates_ = Updates(adaptation, tracker, before.drift, seen, *totals, seen_inputs)
    return rows.assign(**given._asdict(), fitted_hit=(fitted.lower <= y) & (y <= fitted.upper))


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
        messages.append(
            f"{wild.sum():,} outcomes lie far further out than the others ({listed}"
            f"{', ...' * int(wild.sum() > 5)}), and have little effect on the update; check them"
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


def fitted_hits(model: Updatable, X: Any, y: np.ndarray, level: float) -> np.ndarray:
    """Whether each interval would hold its outcome had there been no updates."""
    features, _ = model._features(model._new_table(X))
    return hits(pd.DataFrame(model._predict_chunks(features, level)._asdict()).assign(y=y))


def _clusters(
    model: Updatable, table: pd.DataFrame, groups: Any
) -> tuple[dict[str, np.ndarray], list[str]]:
    time = time_column(model.schema_)
    if groups is not None:
        if time:
            raise CaNetError("a model with a time column counts by time; leave out groups")
        return {"unit": unit_labels(model.schema_, group_cells(groups, len(table)))}, []
    clusters, messages = cluster_column(model.schema_, table)
    if time and (blanks := int(np.isnan(clusters["moment"]).sum())):
        raise CaNetError(
            f"{time.name!r} is blank in {blanks:,} rows; fill them in or remove those rows"
        )
    return clusters, messages


def _digests(features: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    # In single precision, as a trip through a text file can change an outcome's last digit.
    return row_digests(features, rows.assign(y=rows["y"].astype(np.float32)))


def _repeated(
    model: Updatable,
    table: pd.DataFrame,
    rows: pd.DataFrame,
    digests: np.ndarray,
    inputs: np.ndarray,
    messages: list[str],
) -> np.ndarray:
    """A mask of the rows that an earlier update was given."""
    if not (updates := model.updates_):
        return np.zeros(len(rows), dtype=bool)
    by_chance = (
        0 if "moment" in rows else len(updates.seen) * _chance_of_inputs(model.schema_, table)
    )
    with_outcome = by_chance * chance_equal(rows["y"].to_numpy(), model.schema_.target_sd)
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


def _no_updates(model: Updatable, level: float, fitted: Intervals, y: np.ndarray) -> Updates:
    support, scale = model._support(), model.schema_.scale
    if support is None:
        whole = Support.infer(np.concatenate([fitted.lower, fitted.upper, y])).whole
        support = Support(0.0 if scale.low >= 0 else None, None, whole)
    return Updates(Adaptation(level, support, LEAST_SPREAD * model.schema_.target_sd))


def _too_early(model: Updatable, rows: pd.DataFrame) -> list[str]:
    time = time_column(model.schema_)
    if time and (scale := time.scales[0]) and (early := int((rows["moment"] < scale.high).sum())):
        return [
            f"{early:,} rows are dated before the last training row; if the model was trained on "
            "them, they make the intervals too narrow"
        ]
    return []
