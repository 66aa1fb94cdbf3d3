"""From a table's columns to the inputs of a model, as learnt on training rows."""

import re
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from canet import limits
from canet.data.items.item import COLUMN
from canet.data.tables.cells import CellReader
from canet.data.tables.kinds import KINDS, Category, Column, Date, Number, Quantity, Text
from canet.data.tables.markers import find_markers
from canet.data.tables.names import find_column, match_column
from canet.data.tables.novelty import WAYS, Novelty
from canet.data.tables.rules import OTHER_MODELS, ColumnRules
from canet.data.tables.scaling import Scale
from canet.data.tables.timelike import numbered_series, time_range
from canet.errors import CaNetError, CaNetWarning, listed, setting, suggestion
from canet.saving.format import record

# Reasons in ``left_out`` by which other code goes too.
DROPPED, NAMES_UNITS = "dropped as asked", "names the units"
_NO_FEATURES = {
    "group": NAMES_UNITS,
    "weight": "holds the weights",
    "exposure": "multiplies the mean",
    "event": "says which outcomes were seen",
}


@record("encoder")
@dataclass(frozen=True)
class Encoder:
    rules: ColumnRules
    names: list[str]  # of every column it was given, in order
    columns: list[Column]
    left_out: dict[str, str]  # name: reason
    numbered: list[str] = field(default_factory=list)  # whole numbers that were taken for names

    @classmethod
    def fit(cls, table: pd.DataFrame, rules: ColumnRules | None = None) -> Self:
        rules = rules or ColumnRules()
        reader, forced = CellReader(rules), rules.forced_kinds(table.columns)
        left_out = {name: DROPPED for name in table if forced.get(name) == "dropped"}
        roles = rules.roles(table.columns)
        left_out |= {roles[role]: why for role, why in _NO_FEATURES.items() if role in roles}
        for names, why in ((rules.series, "names the series"), (rules.past, "read as history")):
            left_out |= {find_column(name, table): why for name in names}
        unbounded = {roles[role]: role for role in ("time", *OTHER_MODELS) if role in roles}
        for name in unbounded.keys() & left_out.keys():
            raise CaNetError(
                f"column {name!r} is in {setting(f'data.{unbounded[name]}')} and "
                f"{setting('data.drop')}; keep one"
            )
        kinds = {
            name: forced.get(name) or reader.kind(table[name])
            for name in table.columns
            if name not in left_out
        }
        columns: list[Column] = []
        parsed = reader.parse(table, kinds)
        for name, values in parsed.items():
            kind, leads = KINDS[kinds[name]], not columns and len(kinds) > 1
            notation = reader.notation(name) | rules.notations.get(name, {})
            # Blanks have an input of their own, so one real pile loses nothing by this.
            searched = kind is Number and name not in unbounded
            if searched and (markers := find_markers(values.to_numpy(), rules)):
                values = values.mask(values.isin(markers))
                notation = notation | {"markers": markers}
            if values.isna().all():
                left_out[name] = "empty"
            elif name in unbounded and issubclass(kind, Quantity):
                columns.append(_unbounded(kind.learn(values, notation)))
            elif rules.names_a_text(name) or (
                kind is Category and name not in forced and Text.is_free(values)
            ):
                columns.append(Text.learn(values, notation))
            elif (
                name not in forced and "unit" not in notation and kind.is_identifier(values, leads)
            ):
                left_out[name] = "looks like an identifier"
            elif (column := kind.learn(values, notation)).n_inputs:
                columns.append(column)
            else:
                left_out[name] = "constant"
        for role in roles.keys() & OTHER_MODELS:
            numbers = [c.name for c in columns if isinstance(c, Number) and c.scales[0]]
            if (name := roles[role]) not in numbers:
                raise CaNetError(
                    f"{setting(f'data.{role}')} needs numbers that vary, which {name!r} lacks"
                )
        if not columns:
            reasons = "; ".join(f"{name!r}: {why}" for name, why in list(left_out.items())[:5])
            raise CaNetError(f"no column is left to predict from ({reasons or 'there is none'})")
        if isinstance(first := columns[0], Text) and not any(each.n_inputs for each in columns):
            columns[0] = replace(
                first, length=Scale.fit(Text.lengths(parsed[first.name]).to_numpy())
            )
        encoder = cls(rules, list(table.columns), columns, left_out)
        if "time" in roles and not rules.horizon:
            numbered = encoder.series_numbers(parsed, roles["time"])
            labels = reader.parse(table, dict.fromkeys(numbered, Category.kind))
            columns = [
                Category.learn(labels[c.name], {}) if c.name in labels else c for c in columns
            ]
            encoder = replace(encoder, columns=columns, numbered=numbered)
        if len(table) * encoder.n_inputs > limits.MAX_CELLS:
            raise CaNetError(
                f"{len(table):,} rows of {encoder.n_inputs:,} encoded inputs exceed the limit of "
                f"{limits.MAX_CELLS:,} cells; drop columns with many categories or use fewer rows"
            )
        return encoder

    @classmethod
    def of_items(cls, table: pd.DataFrame, rules: ColumnRules) -> Self:
        """It encodes nothing."""
        why = {COLUMN: "goes to the backbone as it is", rules.group: NAMES_UNITS}
        return cls(rules, list(table), [], {name: why.get(name, "no input") for name in table})

    def by_name(self) -> Self:
        """With its inputs in an order that the table's does not change. x2 comes before x10."""

        def key(column: Column) -> tuple[str, str]:
            return re.sub(r"\d+", lambda digits: digits[0].zfill(20), column.name), column.name

        return replace(self, columns=sorted(self.columns, key=key))

    def without(self, name: str, why: str) -> Self:
        columns = [column for column in self.columns if column.name != name]
        return replace(self, columns=columns, left_out=self.left_out | {name: why})

    def without_labels(self, name: str) -> Self:
        """For a column that names units. A text keeps its words, which a new unit may share."""
        if not isinstance(self.column(name), Text):
            return self.without(name, NAMES_UNITS)
        words = Text(name=name, categories=[], indicators=0, names_units=True)
        return replace(self, columns=[words if c.name == name else c for c in self.columns])

    def series_numbers(self, parsed: Mapping[str, pd.Series], time: str) -> list[str]:
        """Of these columns, those of whole numbers that name the series along ``time``."""
        forced, roles = self.rules.forced_kinds(self.names), self.rules.roles(self.names)
        skipped = {time, *roles.values(), *(name for name in forced if forced[name] == "number")}
        free = (c.name for c in self.columns if c.name not in skipped and "unit" not in c.notation)
        return numbered_series(parsed[time], {n: parsed[n] for n in free if n in parsed})

    def with_unbounded(self, name: str) -> Self:
        """The training rows' inputs stay as they are."""
        columns = [_unbounded(each) if each.name == name else each for each in self.columns]
        return replace(self, columns=columns)

    def reading_texts(self, names: Collection[str], why_not: str) -> Self:
        """With the words of all other texts unread. The inputs stay as they are."""
        columns, left_out = list[Column](), dict(self.left_out)
        for column in self.columns:
            if not isinstance(column, Text) or column.name in names:
                columns.append(column)
            elif column.n_inputs:
                columns.append(replace(column, read=False))
            else:
                left_out[column.name] = NAMES_UNITS if column.names_units else f"text {why_not}"
        return replace(self, columns=columns, left_out=left_out)

    @cached_property
    def _places(self) -> list[int]:
        """Of each of ``columns`` in the training table."""
        places = {name: place for place, name in enumerate(self.names)}
        return [places[column.name] for column in self.columns]

    def table_order(self) -> list[int]:
        """The places of the inputs, in the order of the training table's columns."""
        inputs = np.repeat(self._places, [column.n_inputs for column in self.columns])
        return list(map(int, np.argsort(inputs, kind="stable")))

    @property
    def n_inputs(self) -> int:
        return sum(column.n_inputs for column in self.columns)

    def inputs_of(self, name: str) -> range:
        """Where a column's inputs stand in the matrix."""
        index = [column.name for column in self.columns].index(name)
        start = sum(column.n_inputs for column in self.columns[:index])
        return range(start, start + self.columns[index].n_inputs)

    @property
    def cycles(self) -> list[int]:
        """The inputs that are places in the day, the week or the year."""
        dated = [column for column in self.columns if column.cycles]
        return [self.inputs_of(column.name)[at] for column in dated for at in column.cycles]

    def unseen_cycles(self, features: np.ndarray) -> list[int]:
        """Those of ``cycles`` of which these rows, such as a backtest's, have seen too little."""
        name = self.rules.roles(self.names).get("time")
        if not (name and isinstance(column := self.column(name), Date)):
            return []
        inputs = self.inputs_of(name)
        return [inputs[at] for at in column.unseen_cycles(features[:, inputs])]

    def column(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    def values(self, table: pd.DataFrame, name: str) -> pd.Series:
        """One column of a table, read as the training rows were."""
        column = self.column(name)
        found = list(self.locate(table.columns))[self.columns.index(column)]
        return self.reader(table.columns).parse(table, {found: column.kind})[found]

    def describe(self) -> dict[str, str]:
        """What became of each column."""
        made = {column.name: column.describe() for column in self.columns}
        return {name: made.get(name) or f"left out: {self.left_out[name]}" for name in self.names}

    def notes(self) -> list[str]:
        """On what it guessed, and the user may want to correct."""
        return [
            f"{name!r} is read as a category, since each of its numbers has rows at every time, as "
            "a shop's has. If it is a quantity, list it in data.numbers."
            for name in self.numbered
        ]

    def locate(self, names: Iterable[str], where: str = "the table") -> dict[str, str]:
        """For each column that the model reads, its name among ``names``, and its kind."""
        given = list(names)
        # A name that belongs to one of the model's columns cannot stand in for another.
        spare = [name for name in given if name not in self.names]
        found = [
            column.name if column.name in given else match_column(column.name, spare)
            for column in self.columns
        ]
        absent = [c.name for c, name in zip(self.columns, found, strict=True) if name is None]
        if absent:
            noun = "columns" if len(absent) > 1 else "column"
            raise CaNetError(
                f"{where} lacks the {noun} {listed(absent, 6)} that the model was "
                f"trained on{suggestion(absent[0], spare)}"
            )
        kinds = {str(name): c.kind for c, name in zip(self.columns, found, strict=True)}
        if len(kinds) < len(found):
            raise CaNetError(f"{where} has one column for two whose names differ only in case")
        return kinds

    def reader(
        self, names: Iterable[str], given: ColumnRules | None = None, semicolons: bool = False
    ) -> CellReader:
        """For a new table with these column names. ``given`` is what the user says of it."""
        names, given = list(names), given or ColumnRules()
        known = self.rules.notations | {column.name: column.notation for column in self.columns}
        trained = {match_column(name, names) or name: notation for name, notation in known.items()}
        missing, numbers = self.rules.missing + given.missing, self.rules.numbers + given.numbers
        real = self.rules.real + given.real
        rules = replace(given, missing=missing, numbers=numbers, real=real, time=self.rules.time)
        return CellReader(rules, semicolons, trained)

    def parse(self, table: pd.DataFrame) -> list[pd.Series]:
        """The values of each of ``columns``."""
        reader = self.reader(table.columns)
        values = reader.parse(table, self.locate(table.columns))
        for message in reader.messages():
            warnings.warn(message, CaNetWarning, stacklevel=2)
        return list(values.values())

    def transform(self, table: pd.DataFrame) -> tuple[np.ndarray, Novelty]:
        """The ``(rows, inputs)`` matrix, and a count of what training never showed."""
        if (plain := self._plain_numbers(table)) is not None:
            return plain, Novelty(len(table))
        matrix = np.zeros((len(table), self.n_inputs), dtype=np.float32)
        flags: dict[str, dict[str, np.ndarray]] = {way: {} for way in WAYS}
        keyed = self.rules.time or self.rules.group
        start = 0
        for column, values in zip(self.columns, self.parse(table), strict=True):
            block = matrix[:, start : start + column.n_inputs]
            start += column.n_inputs
            for way, rows in column.encode(values, block).items():
                flags[way][column.name] = rows
            if not keyed and isinstance(column, Quantity) and (span := time_range(column)):
                flags["later"][column.name] = column.numbers(values)[0] > span[1]
        return matrix, Novelty.count(len(table), flags)

    @cached_property
    def _number_scales(self) -> np.ndarray | None:
        """Means, sds and the ends of the familiar ranges, if every column is one plain number."""
        lines = []
        for column in self.columns:
            if type(column) is not Number or column.has_blanks or time_range(column):
                return None
            scale = column.scales[0]
            assert scale
            margin = (scale.high - scale.low) * scale.margin
            lines.append((scale.mean, scale.sd, scale.low - margin, scale.high + margin))
        return None if self.rules.missing or self.left_out else np.array(lines).T

    def _plain_numbers(self, table: pd.DataFrame) -> np.ndarray | None:
        """A few familiar rows of numbers skip the work for each column, which would dominate."""
        if (
            len(table) > 1_000
            or self._number_scales is None
            or table.columns.tolist() != self.names
        ):
            return None
        (mean, sd, low, high), values = self._number_scales, table.to_numpy()[:, self._places]
        if values.dtype.kind not in "fi" or not ((low <= values) & (values <= high)).all():
            return None
        matrix: np.ndarray = ((values - mean) / sd).astype(np.float32, order="C")
        return matrix

    def groupings(self, table: pd.DataFrame) -> dict[str, np.ndarray]:
        """For each column that the model reads, each row's group in a report."""
        parsed = zip(self.columns, self.parse(table), strict=True)
        return {column.name: column.groups(values) for column, values in parsed}


@record("schema")
@dataclass(frozen=True)
class Schema:
    """What a model knows of its table."""

    encoder: Encoder
    named: bool  # whether new columns match by name, or by position
    target: str
    scale: Scale
    target_sd: float


def _unbounded(column: Column) -> Column:
    """Times and forecasts are meant to leave their range, so are not pulled in or warned of."""
    assert isinstance(column, Quantity)
    first, *others = column.scales
    return replace(column, scales=[first and replace(first, margin=1e3), *others])
