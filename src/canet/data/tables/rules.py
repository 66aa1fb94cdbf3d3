"""What a user can say about a table's columns."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import pandas as pd

from canet import limits
from canet.data.tables.names import find_column, fold
from canet.errors import CaNetError, require_choice, require_number, setting, suggestion
from canet.saving.format import record

ROLES = ("group", "time", "weight", "forecast", "exposure", "event", "prediction")
# The rules that each change what a row's outcome is, and which only the default model follows.
OWN_SOURCES = ("horizon", "exposure", "event", "prediction")
# The roles of a column that holds another model's predictions.
OTHER_MODELS = ("forecast", "prediction")
_FOR_FORECASTS = ("series", "past", "season", "holidays", "every", "absent", "ahead")
_RANGES = {
    "horizon": (1, limits.MAX_PERIODS),
    "season": (1, limits.MAX_PERIODS),
    "earliest_year": (1000, 2100),
}
_CHOICES = {
    "every": ("hour", "day", "week", "month", "quarter", "year"),
    "absent": ("zero", "unknown"),
}


def group_or_time() -> str:
    """The refusal of both at once."""
    group, time = setting("data.group"), setting("data.time")
    return (
        f"{group} and {time} cannot be combined; keep {time} to predict later rows of the same "
        f"units, or {group} to predict new units"
    )


def _needs_time() -> str:
    return f"{setting('data.horizon')} needs {setting('data.time')}, the column of the periods"


@record("rules")
@dataclass(frozen=True)
class ColumnRules:
    drop: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    # These settle cells that can be read two ways, such as 1,234 and 01/02/03.
    decimal: str | None = None
    dayfirst: bool | None = None
    yearfirst: bool | None = None
    earliest_year: int | None = None
    # How a file wrote each column, where the table was parsed before it reached the model.
    notations: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Whether rows that occur more than once stay together in every split.
    copies: bool = True
    group: str | None = None  # the column that names each row's unit
    time: str | None = None  # the column that orders the rows
    time_format: str | None = None  # how it is written, where its cells do not show that
    horizon: int | None = None  # how many periods ahead each series is forecast
    series: list[str] = field(default_factory=list)  # the columns that name a series
    past: list[str] = field(default_factory=list)  # those known only up to a forecast's origin
    season: int | None = None  # periods in a cycle, if not as the clock suggests
    weight: str | None = None  # the column of row weights
    forecast: str | None = None  # the column that holds another model's prediction
    texts: list[str] = field(default_factory=list)
    real: list[float] = field(default_factory=list)  # far piles that are no markers
    holidays: str | None = None  # a country, or one with its region
    every: str | None = None  # the period into which rows are summed
    absent: str | None = None  # what a period with no row means
    target: list[str] = field(default_factory=list)  # the columns that are each a series
    ahead: list[str] = field(default_factory=list)  # those that truly are known ahead
    exposure: str | None = None  # the column of the time or size over which an outcome was counted
    event: str | None = None  # the column that says whether an outcome was seen, or is greater
    prediction: str | None = None  # the column of predictions that are kept as they are

    @classmethod
    def parse(cls, given: Mapping[str, Any] | None) -> Self:
        known, rules = [rule.name for rule in fields(cls)], {}
        for key, value in (given or {}).items():
            if value is None:
                continue
            if key not in known:
                raise CaNetError(f"columns has no rule {key!r}{suggestion(key, known)}")
            rules[key] = _checked(key, value)
        _refuse_combinations(rules)
        return cls(**rules)

    def roles(self, columns: Iterable[str], where: str = "the table") -> dict[str, str]:
        """The column that has each role."""
        given, names = {role: getattr(self, role) for role in ROLES}, list(columns)
        roles = {role: find_column(name, names, where) for role, name in given.items() if name}
        if self.horizon and not self.time:
            raise CaNetError(
                f"{_needs_time()}, unless the headers are periods and none is the target"
            )
        if self.time_format and not self.time:
            raise CaNetError(
                f"{setting('data.time_format')} says how {setting('data.time')} is written; set "
                "that key too"
            )
        for first, second in itertools.combinations(roles, 2):
            if roles[first] == roles[second]:
                raise CaNetError(
                    f"{setting(f'data.{first}')} and {setting(f'data.{second}')} must name "
                    "different columns"
                )
        return roles

    @cached_property
    def missing_numbers(self) -> list[float]:
        if not self.missing:
            return []
        markers = pd.to_numeric(pd.Series(self.missing, dtype=object), errors="coerce")
        return list(markers.dropna())

    def names_a_number(self, column: str) -> bool:
        return fold(column) in map(fold, self.numbers)

    def names_a_text(self, column: str) -> bool:
        return fold(column) in map(fold, self.texts)

    def forced_kinds(self, columns: Iterable[str], where: str = "the table") -> dict[str, str]:
        names = list(columns)
        if both := set(map(fold, self.texts)) & set(map(fold, self.categories)):
            raise _named_twice(min(both))
        ahead = {find_column(name, names, where) for name in self.ahead}
        if both := set(map(fold, ahead)) & set(map(fold, [*self.past, *self.drop])):
            raise _named_twice(min(both))
        forced: dict[str, str] = {}
        for kind, chosen in (
            ("number", self.numbers),
            ("category", [*self.categories, *self.series]),
            ("category", self.texts),  # Texts are parsed as labels are.
            ("date", self.dates),
            ("dropped", self.drop),
        ):
            for name in chosen:
                column = find_column(name, names, where)
                if forced.setdefault(column, kind) != kind:
                    raise _named_twice(name)
        return forced


def _checked(key: str, value: Any) -> Any:
    """One rule's value, in the form that ``ColumnRules`` keeps."""
    name = setting(f"data.{key}")
    several = isinstance(value, Iterable) and not isinstance(value, str)
    if key == "notations":
        return value
    if key == "decimal":
        if (mark := {"point": ".", "comma": ","}.get(value, value)) not in (".", ","):
            raise CaNetError(f"{name} must be point or comma, not {value!r}")
        return mark
    if key in ("dayfirst", "yearfirst", "copies"):
        require_choice(name, value, (True, False))
        return bool(value)
    if key in _CHOICES:
        require_choice(name, value, _CHOICES[key])
        return value
    if key in _RANGES:
        require_number(name, value, *_RANGES[key], whole=True)
        return int(value)
    if key in ROLES and several:
        raise CaNetError(f"{name} names one column, not {value!r}")
    if key in (*ROLES, "time_format", "holidays"):
        return str(value)
    if key == "real":
        numbers = list(value) if pd.api.types.is_list_like(value) else [value]
        for number in numbers:
            require_number(name, number, -math.inf)
        return list(map(float, numbers))
    return [str(item) for item in (value if several else [value])]


def _refuse_combinations(rules: dict[str, Any]) -> None:
    if {"group", "time", "horizon"} <= rules.keys():
        raise CaNetError(
            f"{setting('data.group')} and {setting('data.horizon')} cannot be combined; name "
            f"the units in {setting('data.series')}"
        )
    if "group" in rules and "time" in rules:
        raise CaNetError(group_or_time())
    if "horizon" in rules and "group" in rules:
        raise CaNetError(
            f"{_needs_time()}, in place of {setting('data.group')}, with "
            f"{setting('data.series')} for the units"
        )
    if rules.get("target") and "horizon" not in rules:
        raise CaNetError(
            f"CaNet predicts one column; {setting('data.target')} may list several only as "
            f"series, with {setting('data.horizon')}"
        )
    for key in _FOR_FORECASTS:
        if rules.get(key) and "horizon" not in rules:
            raise CaNetError(
                f"{setting(f'data.{key}')} is for forecasts; set {setting('data.horizon')} too"
            )
    # A forecast is of the outcome itself, and not of a rate or of a censored logarithm.
    with_forecast = (("forecast", other) for other in ("prediction", "exposure", "event"))
    for first, second in (*itertools.combinations(OWN_SOURCES, 2), *with_forecast):
        if rules.get(first) and rules.get(second):
            raise CaNetError(
                f"{setting(f'data.{first}')} and {setting(f'data.{second}')} cannot be "
                "combined; keep one"
            )


def _named_twice(column: str) -> CaNetError:
    return CaNetError(f"column {column!r} is named in two rules; keep one")
