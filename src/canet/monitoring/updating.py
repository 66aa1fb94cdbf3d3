"""One update: score new rows as they were predicted, then learn from them."""

import math
import warnings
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
from canet.errors import CaNetError, CaNetWarning
from canet.evaluation.evaluation import Evaluation
from canet.metrics.clusters import Clusters
from canet.model.fitted import FittedModel
from canet.model.source import Source
from canet.monitoring.drift import DriftTest
from canet.monitoring.profile import Profile
from canet.monitoring.rate import Rate
from canet.monitoring.seen import (
    REMEMBERED_ROWS,
    SAME_BAND,
    chance_equal,
    coarse,
    given_before,
    often_equal,
    row_digests,
)
from canet.monitoring.tracking import LEAST_SPREAD, Arrivals, Tracker
from canet.monitoring.verdict import (
    Verdict,
    cluster_column,
    judge_drift,
    role_column,
    time_column,
    unit_labels,
)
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
    # For the latest rows, so that a correction can take them back: their two effects on the
    # tracker, whether the model as fitted missed them, and their step of the drift test.
    effects: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.float32))
    missed: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    steps: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    numbers: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    numbered: int = 0  # rows, those that were taken back included
    rate: Rate = field(default_factory=Rate)


class Updatable(FittedModel, Protocol):
    updates_: Updates | None
    profile_: Profile


@dataclass(frozen=True)
class Update:
    rows: pd.DataFrame  # the new ones as they were predicted, by their position in X
    level: float
    verdict: Verdict
    warnings: list[str]
    # What the updated model has in place of its own.
    source: Source
    updates: Updates | None  # None if there were none, and these rows only mend the source


def tracked_level(model: Updatable, level: float | None) -> float:
    """By default the level that earlier updates have kept, or else the model's."""
    if level is None:
        level = model.updates_.adaptation.level if model.updates_ else model.level
    model.check_level(level)
    return level


def check_updatable(model: Updatable) -> None:
    """The first outcomes to be seen are the short ones, which would pass for a drift."""
    model.source_.require_seen_outcomes("updates", "refit it with the new rows")


def learn_outcomes(
    model: Updatable,
    table: pd.DataFrame,
    y: Any,
    level: float | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    positions: np.ndarray | None = None,
    scored: bool = False,
) -> Update:
    """``positions`` are the rows' places in a file. ``scored`` adds ``crps``, and any ``step``."""
    check_updatable(model)
    schema, level = model.source_.schema, tracked_level(model, level)
    if y is None or not len(table):
        raise CaNetError("an update needs at least one row and its outcome y")
    outcomes = as_numbers(y, "y", len(table), schema.encoder.rules)
    clusters, messages = _clusters(model.source_, table, groups), list[str]()
    rows = pd.DataFrame({"y": outcomes} | clusters, index=positions)
    weight = new_weights(schema, table, sample_weight)
    if weight is not None:
        table, rows = table[weight > 0], rows.assign(weight=weight)[weight > 0]

    source, ahead = _mended(model.source_, table, rows["y"].to_numpy(), messages)
    table, rows = table[ahead], rows[ahead]
    updates, windows, novelty = model.updates_, [], Novelty()
    if not len(rows):
        rows = rows.assign(**dict.fromkeys(Intervals._fields, np.nan))
        verdict = Verdict(Evaluation(rows, level, schema.target_sd), "", DriftTest())
        return Update(rows, level, verdict, messages, source, updates)
    for at in source.windows(table):
        own, then = table.iloc[at], model.with_source(source.allowing_blanks())
        fitted = then.predictions_of(then.read(own, novelty)).updated(None)
        new = ~_trained_on(model, own, rows.iloc[at], messages)
        updates, predicted = _learn_window(
            source, updates, fitted[new], own[new], rows.iloc[at][new], level, scored, messages
        )
        windows.append(predicted)
        source = source.after(own, rows["y"].to_numpy()[at])
    assert updates
    rows, count = pd.concat(windows).sort_index(), updates.count + 1
    evaluation, tracked = Evaluation(rows, level, schema.target_sd), updates.adaptation.level
    verdict = judge_drift(evaluation, schema, updates.drift, tracked, f"update {count:,}")
    messages += novelty.messages()
    updates = replace(updates, drift=verdict.test, count=count)
    return Update(rows, level, verdict, messages, source, updates)


def _mended(
    source: Source, table: pd.DataFrame, y: np.ndarray, messages: list[str]
) -> tuple[Source, np.ndarray]:
    """Rows that the source has reached are not scored, and only mend it. Also the others' mask."""
    reached, same = source.reached(table, y)
    if (reached & same).all():
        raise CaNetError(
            f"all {len(y):,} rows are in the history already; give later rows, or corrected ones"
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
    scored: bool,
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
    new, corrected = _new_rows(source.schema, before, table, rows, digests, inputs, messages)
    if before and corrected.any():
        before = _taken_back(source, before, inputs[corrected], "moment" in rows)
    rows, predictions = rows[new], predictions[new]

    tracked = before.adaptation.level if before else level
    fitted, y = predictions.intervals(tracked), rows["y"].to_numpy()
    adapted = predictions.updated(before.adaptation if before else None)
    at_tracked = adapted.intervals(tracked) if before else fitted
    given = at_tracked if level == tracked else adapted.intervals(level)
    before = before or _no_updates(source.schema, predictions.support, tracked, fitted, y)
    hit = (fitted.lower <= y) & (y <= fitted.upper)
    weight = rows["weight"].to_numpy() if "weight" in rows else np.ones(len(y))
    before = _lifted(before, y, messages)
    numbers = max(before.numbered, before.rows) + np.arange(len(y))
    if source.has_rate:
        rate = before.rate.after(
            numbers, y.clip(0), predictions.expectation(), weight, source.schema.target_sd
        )
        before = replace(before, rate=rate, adaptation=replace(before.adaptation, rate=rate.ratio))
    if (own := before.adaptation).support.passed or own.rate != 1:
        # The tracker must not widen for the misses that a lifted limit or a new rate has mended.
        fitted_anew = Adaptation(tracked, own.support, own.least_spread, rate=own.rate)
        predictions, at_tracked = (
            adapted.updated(fitted_anew),
            adapted.updated(own).intervals(tracked),
        )
        fitted = predictions.intervals(tracked)
    anchors = Adaptation.anchors(before.adaptation, fitted, predictions.median())
    moments = rows["moment"].to_numpy() if "moment" in rows else numbers
    arrivals = Arrivals(y, fitted, at_tracked, anchors, weight, moments, numbers)
    tracker, adaptation, effects = _learn(before, arrivals, rows.index, messages)

    steps = before.steps.max(initial=-1) + 1 + Clusters.of(rows).index
    kept = max(REMEMBERED_ROWS, len(digests))
    updates = replace(
        before,
        adaptation=source.left_to_updates(adaptation, tracker.excess),
        tracker=tracker,
        seen=np.append(before.seen, digests[new])[-kept:],
        seen_inputs=np.append(before.seen_inputs, inputs[new])[-kept:],
        rows=before.rows + len(rows),
        effects=np.vstack([before.effects, effects], dtype=np.float32)[-kept:],
        missed=np.append(before.missed, ~hit)[-kept:],
        steps=np.append(before.steps, steps)[-kept:],
        numbers=np.append(before.numbers, numbers)[-kept:],
        numbered=int(numbers[-1]) + 1,
    )
    rows = rows.assign(**given._asdict(), fitted_hit=hit)
    if scored:
        rows["crps"] = adapted.crps(y)
        if (step := source.scored_columns(table[new], level).get("step")) is not None:
            rows["step"] = step
    return updates, rows


def _lifted(updates: Updates, y: np.ndarray, messages: list[str]) -> Updates:
    before = updates.adaptation.support
    support = before.lifted(y)
    for pile in sorted(set(before.piles) - set(support.piles)):
        beyond = y > pile if pile == before.maximum else y < pile
        messages.append(
            f"{beyond.sum():,} outcomes lie beyond {pile:g}, which a pile of training outcomes had "
            "shown as a limit, so bounds may now pass it; if they are errors, correct them and "
            "update the earlier model"
        )
    return replace(updates, adaptation=replace(updates.adaptation, support=support))


def _taken_back(source: Source, updates: Updates, inputs: np.ndarray, in_time: bool) -> Updates:
    """As if the rows with these digests had not been given."""
    gone = np.isin(updates.seen_inputs, inputs)
    unrecorded, own = np.split(gone, [len(gone) - len(updates.numbers)])
    if unrecorded.any():
        raise CaNetError(
            f"{unrecorded.sum():,} rows correct outcomes that an earlier release of CaNet was "
            "given; leave them out, or update the model that was saved before them"
        )
    rate = updates.rate.without(updates.numbers[own])
    tracker, adaptation = updates.tracker.without(
        replace(updates.adaptation, rate=rate.ratio), updates.numbers[own], updates.effects[own]
    )
    missed, steps, drift = updates.missed[~own], updates.steps[~own], DriftTest()
    if len(steps):
        _, index, sizes = np.unique(steps, return_inverse=True, return_counts=True)
        misses, onset = np.bincount(index, missed) / sizes, updates.drift.onset
        drift = drift.after(misses, sizes, adaptation.level, in_time, lambda _: onset)
        # A drift that came and went has been reported already.
        drift = replace(drift, alarm=drift.alarm and updates.drift.alarm)
    return replace(
        updates,
        adaptation=source.left_to_updates(adaptation, tracker.excess),
        tracker=tracker,
        drift=drift,
        seen=np.delete(updates.seen, len(updates.seen) - len(gone) + np.flatnonzero(gone)),
        seen_inputs=updates.seen_inputs[~gone],
        rows=updates.rows - int(own.sum()),
        effects=updates.effects[~own],
        missed=missed,
        steps=steps,
        rate=rate,
        numbers=updates.numbers[~own],
    )


def _learn(
    before: Updates, new: Arrivals, numbers: pd.Index, messages: list[str]
) -> tuple[Tracker, Adaptation, np.ndarray]:
    """The last is each row's effects."""
    # No interval can hold an outcome beyond a limit, and widening for it would never stop.
    support = before.adaptation.support
    possible = (support.low <= new.y) & (new.y <= support.high)
    if not possible.all():
        messages.append(
            f"{(~possible).sum():,} outcomes lie outside the model's bounds, which are "
            f"{support.describe()}; correct them, or refit"
        )
    effects = np.zeros((len(possible), 2))
    if not possible.any():
        return before.tracker, before.adaptation, effects
    new = new.take(possible)
    tracker, adaptation, wild, effects[possible] = before.tracker.after(before.adaptation, new)
    if wild.any():
        named = zip(numbers[possible][wild][:5], new.y[wild], strict=False)
        listed = ", ".join(f"{y:g} in row {number + 1:,}" for number, y in named)
        listed += ", ..." if wild.sum() > 5 else ""
        messages.append(
            f"{wild.sum():,} outcomes lie far further out than the others ({listed}), and have "
            "little effect on the update; check them"
        )
    return tracker, adaptation, effects


def new_weights(schema: Schema, table: pd.DataFrame, given: Any = None) -> np.ndarray | None:
    name = schema.encoder.rules.weight
    if given is not None and not (name and match_column(name, table)):
        return weights(table, ColumnRules(), given)
    return weights(table, ColumnRules(weight=role_column(schema, "weight", table)), given)


def _clusters(source: Source, table: pd.DataFrame, groups: Any) -> dict[str, np.ndarray]:
    schema = source.schema
    time = time_column(schema)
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


def _digests(features: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    # In single precision, as a trip through a text file can change an outcome's last digit.
    return row_digests(features, rows.assign(y=rows["y"].astype(np.float32)))


def among_training_rows(model: Updatable, table: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """A mask, as far as the model's digests tell."""
    if not (digests := model.profile_.digests):
        return np.zeros(len(y), dtype=bool)
    schema = model.source_.schema
    with warnings.catch_warnings(action="ignore", category=CaNetWarning):  # Predicting gives them.
        few_values = len(digests.singles) * _chance_of_inputs(schema, table) * SAME_BAND > _CHANCE
        encoded = schema.encoder.transform(table)[0]
    return digests.among(encoded, coarse(y, schema.scale), few_values)


def _trained_on(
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
    elif (time := time_column(schema)) and time.scales[0] and not schema.encoder.rules.horizon:
        trained = rows["moment"].to_numpy() <= time.scales[0].high
        what = "are dated within the training rows"
    else:
        return np.zeros(len(y), dtype=bool)
    if trained.all():
        raise CaNetError(f"all {len(y):,} rows {what}; give rows that are new")
    if trained.any():
        messages.append(f"{trained.sum():,} of {len(y):,} rows {what}, and are skipped")
    return trained


def _new_rows(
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


def _no_updates(
    schema: Schema, support: Support | None, level: float, fitted: Intervals, y: np.ndarray
) -> Updates:
    if support is None:
        whole = Support.infer(np.concatenate([fitted.lower, fitted.upper, y])).whole
        support = Support(0.0 if schema.scale.low >= 0 else None, None, whole)
    return Updates(Adaptation(level, support, LEAST_SPREAD * schema.target_sd))
