"""One update: score new rows as they were predicted, then learn from them."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd

from canet.errors import CaNetError
from canet.metrics.intervals import hits
from canet.model.adaptation import Adaptation, Intervals
from canet.model.support import Support
from canet.online.drift import DriftTest
from canet.online.seen import REMEMBERED_ROWS, given_before, often_equal, row_digests
from canet.online.tracking import Tracker
from canet.online.verdict import Verdict, cluster_column, judge, time_column, unit_labels
from canet.saving.format import record
from canet.tables.encoding import Schema
from canet.tables.inputs import as_numbers
from canet.tables.novelty import Novelty
from canet.tables.roles import group_cells

# A spread is at least this share of the target's, so that a single point can be shifted.
_LEAST_SPREAD = 1e-3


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


class Updatable(Protocol):
    """What an update needs of a fitted method."""

    schema_: Schema
    updates_: Updates | None
    level: float

    def check_level(self, level: float) -> None: ...
    def _new_table(self, X: Any) -> pd.DataFrame: ...
    def _features(self, table: pd.DataFrame) -> tuple[np.ndarray, Novelty]: ...
    def _predict_chunks(self, features: np.ndarray, level: float) -> Intervals: ...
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
    features, novelty = model._features(table)
    clusters, messages = _clusters(model, table, groups)
    rows = pd.DataFrame({"y": outcomes} | clusters, index=positions)
    digests = _digests(features, rows)
    if (repeated := _repeated(model, digests, rows)).all():
        raise CaNetError(
            f"all {len(rows):,} rows were given in an earlier update; give rows that are new"
        )
    if repeated.any():
        messages.append(
            f"{repeated.sum():,} of {len(rows):,} rows were given in an earlier update and are "
            "skipped"
        )
    rows, features = rows[~repeated], features[~repeated]

    tracked = model.updates_.adaptation.level if model.updates_ else level
    fitted, y = model._predict_chunks(features, tracked), rows["y"].to_numpy()
    before = model.updates_ or _no_updates(model, tracked, fitted, y)
    given = fitted if level == tracked else model._predict_chunks(features, level)
    if model.updates_:
        given = before.adaptation.apply(given, before.adaptation.anchors(fitted))
    rows = rows.assign(**given._asdict(), fitted_hit=(fitted.lower <= y) & (y <= fitted.upper))
    verdict = judge(rows, level, schema, before.drift, tracked, f"update {before.count + 1:,}")

    tracker, adaptation = before.tracker, before.adaptation
    # No interval can hold such an outcome, and widening for it would never stop.
    possible = (adaptation.support.low <= y) & (y <= adaptation.support.high)
    if not possible.all():
        messages.append(
            f"{(~possible).sum():,} outcomes lie outside the model's bounds, which are "
            f"{adaptation.support.describe()}; correct them, or refit"
        )
    if possible.any():
        usable = Intervals(*(values[possible] for values in fitted))
        tracker, adaptation = tracker.after(adaptation, usable, y[possible], _ages(rows[possible]))
    seen = np.append(before.seen, digests[~repeated])[-max(REMEMBERED_ROWS, len(digests)) :]
    totals = before.count + 1, before.rows + len(rows)
    model.updates_ = Updates(adaptation, tracker, verdict.test, seen, *totals)
    return Update(rows, level, verdict, messages + _too_early(model, rows) + novelty.messages())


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
            raise CaNetError("a model with a time column counts moments; leave out groups")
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


def _repeated(model: Updatable, digests: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    if not model.updates_:
        return np.zeros(len(rows), dtype=bool)
    seen, columns = model.updates_.seen, model.schema_.encoder.columns
    labels_only = all(column.kind in ("category", "boolean") for column in columns)
    few_values = "moment" not in rows and (
        (labels_only and bool((rows["y"] % 1 == 0).all())) or often_equal(seen[-5000:])
    )
    return given_before(digests, seen, few_values)


def _no_updates(model: Updatable, level: float, fitted: Intervals, y: np.ndarray) -> Updates:
    support, scale = model._support(), model.schema_.scale
    if support is None:
        whole = Support.infer(np.concatenate([fitted.lower, fitted.upper, y])).whole
        support = Support(0.0 if scale.low >= 0 else None, None, whole)
    return Updates(Adaptation(level, support, _LEAST_SPREAD * model.schema_.target_sd))


def _ages(rows: pd.DataFrame) -> np.ndarray:
    """How many of the rows are later than each."""
    order = rows["moment"].to_numpy() if "moment" in rows else np.arange(len(rows))
    ages: np.ndarray = len(rows) - np.searchsorted(np.sort(order), order, side="right")
    return ages


def _too_early(model: Updatable, rows: pd.DataFrame) -> list[str]:
    time = time_column(model.schema_)
    if time and (scale := time.scales[0]) and (early := int((rows["moment"] < scale.high).sum())):
        return [
            f"{early:,} rows are dated before the last training row; if the model was trained on "
            "them, they make the intervals too narrow"
        ]
    return []
