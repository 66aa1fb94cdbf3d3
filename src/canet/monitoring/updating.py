"""One update: score new rows as they were predicted, then learn from them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from canet.data.tables.encoding import Schema
from canet.data.tables.inputs import as_numbers
from canet.data.tables.novelty import Novelty
from canet.errors import CaNetError
from canet.evaluation.evaluation import Evaluation
from canet.metrics.clusters import Clusters
from canet.model.source import Source
from canet.monitoring.counting import new_clusters, new_weights
from canet.monitoring.drift import DriftTest
from canet.monitoring.repeats import digests_of, new_rows, trained_on
from canet.monitoring.seen import (
    REMEMBERED_ROWS,
)
from canet.monitoring.tracking import LEAST_SPREAD, Arrivals, Tracker
from canet.monitoring.updates import Updatable, Updates, tracked_level
from canet.monitoring.verdict import DriftVerdict, judge_drift
from canet.predictions.adaptation import Adaptation
from canet.predictions.intervals import Intervals
from canet.predictions.predictions import Predictions
from canet.predictions.support import Support


@dataclass(frozen=True)
class Update:
    rows: pd.DataFrame  # the new ones as they were predicted, by their position in X
    level: float
    verdict: DriftVerdict
    warnings: list[str]
    # What the updated model has in place of its own.
    source: Source
    updates: Updates | None  # None if there were none, and these rows only mend the source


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
    clusters, messages = new_clusters(model.source_, table, groups), list[str]()
    rows = pd.DataFrame({"y": outcomes} | clusters, index=positions)
    weight = new_weights(schema, table, sample_weight)
    if weight is not None:
        table, rows = table[weight > 0], rows.assign(weight=weight)[weight > 0]

    source, ahead = _mended(model.source_, table, rows["y"].to_numpy(), messages)
    table, rows = table[ahead], rows[ahead]
    updates, windows, novelty = model.updates_, [], Novelty()
    if not len(rows):
        rows = rows.assign(**dict.fromkeys(Intervals._fields, np.nan))
        verdict = DriftVerdict(Evaluation(rows, level, schema.target_sd), "", DriftTest())
        return Update(rows, level, verdict, messages, source, updates)
    for at in source.windows(table):
        own, then = table.iloc[at], model.with_source(source.allowing_blanks())
        fitted = then.predictions_of(then.read(own, novelty)).updated(None)
        new = ~trained_on(model, own, rows.iloc[at], messages)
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
    digests, inputs = digests_of(predictions, rows)
    new, corrected = new_rows(source.schema, before, table, rows, digests, inputs, messages)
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
        mean, sd = predictions.expectation(), source.schema.target_sd
        before = before.with_rate(before.rate.after(numbers, y.clip(0), mean, weight, sd))
    if (own := before.adaptation).support.passed or own.rate != 1:
        # The tracker must not widen for the misses that a lifted limit or a new rate has mended.
        fitted_anew = Adaptation(tracked, own.support, own.least_spread, rate=own.rate)
        predictions = predictions.updated(fitted_anew)
        fitted, at_tracked = predictions.intervals(tracked), adapted.updated(own).intervals(tracked)
    # Not a format 2 adaptation's own anchors, since this update replaces that adaptation.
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
    updates = updates.with_rate(updates.rate.without(updates.numbers[own]))
    tracker, adaptation = updates.tracker.without(
        updates.adaptation, updates.numbers[own], updates.effects[own]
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


def _no_updates(
    schema: Schema, support: Support | None, level: float, fitted: Intervals, y: np.ndarray
) -> Updates:
    if support is None:
        whole = Support.infer(np.concatenate([fitted.lower, fitted.upper, y])).whole
        support = Support(0.0 if schema.scale.low >= 0 else None, None, whole)
    return Updates(Adaptation(level, support, LEAST_SPREAD * schema.target_sd))
