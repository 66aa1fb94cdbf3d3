"""One batch of new rows, which may come in chunks: how it has shifted, and what to expect of it."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from canet.data.inputs import Inputs
from canet.data.schemes import Scheme, scheme_of
from canet.data.tables.encoding import Encoder
from canet.data.tables.inputs import as_table, has_names
from canet.data.tables.names import match_column
from canet.data.tables.novelty import Novelty
from canet.data.tables.roles import group_cells
from canet.errors import CaNetError, CaNetWarning
from canet.metrics.intervals import wilson_interval
from canet.monitoring.batches import Batch
from canet.monitoring.counting import (
    new_weights,
    role_column,
    spelt_moment,
    time_column,
    unit_labels,
)
from canet.monitoring.profile import SEED
from canet.monitoring.reliance import reliances
from canet.monitoring.shift import ABSENT, LEAST_ROWS, MOVED, Shift, find_shifts
from canet.monitoring.updates import Updatable, tracked_level
from canet.monitoring.updating import Update
from canet.predictions.intervals import Intervals

_MOST_ROWS = 5_000  # that are compared: more would show only shifts that are too small to matter
_RELIED = 0.03  # of a width, about a tenth of the errors' standard deviation
_LEAST_IGNORED_SIZE = 0.5
_SHIFTED_EVIDENCE = 500  # rows: estimates are calibrated as a whole, and less well in each part
_NAMED = 3  # columns in a sentence


class ShiftFinding(NamedTuple):
    shift: Shift
    reliance: float
    unsafe: bool  # whether it puts the coverage estimates in doubt


def absent_columns(encoder: Encoder, names: Iterable[str]) -> list[str]:
    """Those that can be read as blank: not the time, nor all columns of what is another table."""
    given = list(names)
    spare = [name for name in given if name not in encoder.names]
    time = encoder.rules.roles(encoder.names).get("time")
    read = [column.name for column in encoder.columns]
    absent = [name for name in read if name not in given and not match_column(name, spare)]
    return [] if absent == read else [name for name in absent if name != time]


def monitored_level(model: Updatable, level: float | None) -> float:
    """Refuses what cannot be monitored, before any row is read."""
    if not model.profile_.rows:
        raise CaNetError(
            "this model was saved before CaNet could monitor rows, and holds no summary of its "
            "training rows; fit it again"
        )
    return tracked_level(model, level)


class Watch:
    """It keeps a random sample of the rows, and sums over all. Add all rows before asking."""

    def __init__(self, model: Updatable) -> None:
        self.model, self.schema, self.profile = model, model.source_.schema, model.profile_
        self.rows = 0
        self.absent: list[str] = []
        self._rng, self._draws = np.random.default_rng(SEED), np.empty(0)
        self._sample = pd.DataFrame()
        self._groups: pd.Series | None = None
        self._sums = np.zeros(5)

    def add(self, table: pd.DataFrame, groups: pd.Series | None = None) -> None:
        """``groups`` holds the cells that name each row's unit."""
        draws = np.append(self._draws, self._rng.random(len(table)))
        last = np.partition(draws, _MOST_ROWS)[_MOST_ROWS] if len(draws) > _MOST_ROWS else 1
        old, new = np.split(draws < last, [len(self._draws)])

        def joined(earlier: Any, later: Any) -> Any:
            parts = [earlier[old], later[new]] if self.rows else [later[new]]
            return pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)

        self._sample = joined(self._sample, table)
        self._groups = None if groups is None else joined(self._groups, groups)
        self._draws, self.rows = draws[draws < last], self.rows + len(table)

    def predict_and_add(
        self,
        table: pd.DataFrame,
        level: float,
        groups: pd.Series | None,
        weight: np.ndarray | None,
        novelty: Novelty,
    ) -> None:
        """Rows of weight zero are left out."""
        if weight is not None and not (counted := weight > 0).all():
            table, weight = table[counted], weight[counted]
            groups = None if groups is None else groups[counted]
        if len(table):
            model = self.model.with_source(self.model.source_.allowing_blanks())
            found = model.predictions_of(model.read(table, novelty)).intervals(level)
            self.add_intervals(pd.DataFrame(found._asdict()), weight)
            self.add(table, groups)

    def add_intervals(self, rows: pd.DataFrame, weight: np.ndarray | None = None) -> None:
        weight = np.ones(len(rows)) if weight is None else weight
        width, coverage = (rows["upper"] - rows["lower"]).to_numpy(), rows["coverage"].to_numpy()
        self._sums += [weight.sum(), *(weight @ v for v in (weight, coverage, width, width**2))]

    @cached_property
    def _scheme(self) -> Scheme:
        schema, count = self.schema, len(self._sample)
        if time := time_column(schema.encoder):
            moments = time.numbers(schema.encoder.values(self._sample, time.name))[0]
            return scheme_of(count, time=np.nan_to_num(moments, nan=-math.inf))
        if self._groups is not None and any(labels := unit_labels(schema, self._groups)):
            return scheme_of(count, pd.factorize(labels)[0])
        return scheme_of(count, np.arange(count) // self.profile.unit_rows)

    @cached_property
    def findings(self) -> list[ShiftFinding]:
        """The most relied on first."""
        model, encoder, profile = self.model, self.schema.encoder, self.profile
        typical = model.typical_
        if not (profile.rows and typical and (self.rows >= LEAST_ROWS or self.absent)):
            return []
        shifts = {s.name: s for s in find_shifts(profile, encoder, self._sample, self._scheme)}
        words = "is absent, and was read as blank"
        blank = [name for name in self.absent if name not in model.source_.optional_columns]
        shifts |= {name: Shift(name, ABSENT, 1.0, words) for name in blank}
        if not shifts:
            return []
        some = self._sample.iloc[np.argsort(self._draws)[:64]]
        with warnings.catch_warnings(action="ignore", category=CaNetWarning):  # given already
            new, ownership = encoder.transform(some)[0], model.ownership(some, typical)

        def predict(inputs: Inputs) -> Intervals:
            return model.predictions_of(inputs).intervals(model.level)

        spread, found = np.ptp(predict(typical).coverage), []
        for name, reliance in reliances(predict, typical, new, ownership, list(shifts)).items():
            # Where rows have no estimate, a column that the bounds ignore may still set the errors.
            shift, relied = shifts[name], max(reliance) >= _RELIED or bool(np.isnan(spread))
            if relied or (shift.how != MOVED and shift.size >= _LEAST_IGNORED_SIZE):
                followed = shift.how == MOVED and spread > 1e-9
                found.append(ShiftFinding(shift, reliance.usual, relied and not followed))
        return sorted(found, key=lambda each: -each.reliance)

    @property
    def _has_estimates(self) -> bool:
        return not np.isnan(self._sums[2])

    @property
    def _evidence(self) -> float:
        """How many independent rows the batch is worth."""
        total, squares, scheme = *self._sums[:2], self._scheme
        # Of units, a sample shows too few rows each, so it cannot speak for more than itself.
        rows = self.rows if scheme.n_units == len(scheme) else len(scheme)
        return float(total**2 / squares / self.rows * rows * scheme.evidence)

    def _expected(self, level: float) -> list[float]:
        """The limits are for the share of these outcomes that will be held."""
        profile, share = self.profile, self._sums[2] / self._sums[0]
        known = profile.evidence or math.inf
        if not self._has_estimates:
            share = level
            # Some methods hold their level only if they were tuned to.
            if profile.evidence and level == self.model.level:
                low, high = wilson_interval(np.array(profile.coverage), np.array(known))
                share = level if low <= level <= high or self.model.updates_ else profile.coverage
        if self.findings:
            known = min(known, _SHIFTED_EVIDENCE)
        rows = np.array(1 / (1 / self._evidence + 1 / known))
        low, high = wilson_interval(np.array(share), rows)
        # Estimates are shrunk towards the level, so the truth tends to lie further from it.
        further = (share - level) / 2 if self._has_estimates else 0
        limits = np.clip([low + min(further, 0), high + max(further, 0)], 0, 1)
        return [float(share), *limits.tolist()]

    def _width(self) -> list[float]:
        mean, square = map(float, self._sums[3:] / self._sums[0])
        if not math.isfinite(square):
            return []
        margin = 1.96 * math.sqrt(max(square - mean**2, 0) / self._evidence)
        return [mean, max(mean - margin, 0), mean + margin]

    def batch(self, level: float, source: str = "") -> Batch:
        time, last = time_column(self.schema.encoder), self._scheme.key.max()
        return Batch(
            self.rows,
            float(level),
            self._expected(level),
            self._width(),
            safe=not any(each.unsafe for each in self.findings),
            shifted=[[each.shift.name, each.shift.how] for each in self.findings],
            until=spelt_moment(time, last) if time and np.isfinite(last) else "",
            source=source,
        )

    def updated_batch(self, update: Update, source: str = "") -> Batch | None:
        """Rows that only correct earlier ones are no batch."""
        if not (len(update.rows) and update.updates):
            return None
        observed, test = update.verdict.evaluation.coverage, update.verdict.test
        batch = self.batch(update.level, source)
        moved = update.updates.adaptation
        rate = [] if moved.rate == 1 else [moved.rate]
        batch = replace(batch, adapted=[moved.factor, moved.shift, *rate])
        return replace(batch, coverage=list(observed[:3]), drift=test.alarm, onset=test.onset)

    def result(self, level: float) -> dict[str, Any]:
        """The content of ``monitor.json``, but for its warnings."""
        batch = self.batch(level)
        columns = {
            shift.name: {
                "how": shift.how,
                "description": f"{shift.name!r} {shift.description}.",
                "size": shift.size,
                "reliance": reliance,
            }
            for shift, reliance, _ in self.findings
        }
        return {
            "shifted": bool(columns),
            "columns": columns,
            "expected_coverage": batch.expected[0],
            "expected_coverage_low": batch.expected[1],
            "expected_coverage_high": batch.expected[2],
            "expected_coverage_safe": batch.safe,
            "mean_width": batch.width[0] if batch.width else None,
            "level": batch.level,
            "rows": self.rows,
            "verdict": [self._shift_verdict(), self._coverage_verdict(batch)],
        }

    def warnings(self) -> list[str]:
        """One line, if the rows have shifted."""
        if not self.findings:
            return []
        unsafe = ", so coverage may be far off" if any(f.unsafe for f in self.findings) else ""
        named = self._listed(self.findings)
        return [f"the rows have shifted in {named}{unsafe}; task=monitor says more"]

    @staticmethod
    def _listed(findings: list[ShiftFinding]) -> str:
        named = ", ".join(f"{each.shift.name!r} ({each.shift.how})" for each in findings[:_NAMED])
        return f"{named} and {len(findings) - _NAMED:,} more" if len(findings) > _NAMED else named

    def _shift_verdict(self) -> str:
        if not self.profile.rows:
            return "This model holds no summary of its training rows; fit it again to find shifts."
        if self.findings:
            return f"The rows have shifted from the training rows in {self._listed(self.findings)}."
        if self.rows < LEAST_ROWS:
            return f"These are too few rows to show a shift; give at least {LEAST_ROWS}."
        return f"No shift from the training rows was found in these {self.rows:,} rows."

    def _coverage_verdict(self, batch: Batch) -> str:
        share, low, high = batch.expected
        basis = (
            "By the rows' own estimates"
            if self._has_estimates
            else "On rows like the training rows"
        )
        said = f"{basis}, the intervals should hold {share:.1%} of the outcomes"
        said += f" (95% limits {low:.1%} to {high:.1%})."
        if unsafe := [each.shift.how for each in self.findings if each.unsafe]:
            if set(unsafe) == {MOVED}:
                return f"{said} That is unsafe here, as this model gives all rows one estimate."
            return f"{said} That is unsafe here: such a shift can mislead the model."
        if any(each.shift.how == MOVED for each in self.findings):
            return f"{said} That allows for the other mix of rows."
        return f"{said} The model hardly uses the shifted columns." if self.findings else said


def monitor_rows(model: Updatable, X: Any, level: float | None, groups: Any) -> dict[str, Any]:
    schema = model.source_.schema
    level, watch, novelty = monitored_level(model, level), Watch(model), Novelty()
    table = as_table(X)
    if schema.named and has_names(X):
        watch.absent = absent_columns(schema.encoder, table.columns)
        X = table.assign(**dict.fromkeys(watch.absent))
    if not len(table := model.new_table(X)):
        raise CaNetError("X has no rows to monitor")
    if groups is not None:
        groups = group_cells(groups, len(table))
    elif name := role_column(schema, "group", table):
        groups = table[name]
    weight = new_weights(schema, table)
    watch.predict_and_add(table, level, groups, weight, novelty)
    return watch.result(level) | {"warnings": novelty.messages()}
