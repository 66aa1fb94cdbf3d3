"""A table's columns as the search for failures takes them, and its conditions in words."""

import itertools
import math
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from canet.data.tables.encoding import NAMES_UNITS, Encoder
from canet.data.tables.kinds import KINDS, Boolean, Category, Date, Number, Quantity, Text
from canet.data.tables.kinds.category import spelled
from canet.data.tables.names import find_column, fold, match_column
from canet.errors import CaNetError
from canet.evaluation.failures import Condition, Variable

MOST_AUDITED = 1_000
_COMPARISON = re.compile(r"(.+?)(<=|>=|<|>|=)(.+)")


@dataclass(frozen=True)
class TableVariable(Variable):
    kind: type[Quantity] = Number
    cells: pd.Series | None = None  # parsed, for their spelling
    verb: str = "is"  # between the name and a label


def table_variables(table: pd.DataFrame, encoder: Encoder) -> list[TableVariable]:
    """The columns that the model reads, those of series or units, and any dropped but kept."""
    reader, variables = encoder.reader(table.columns), []
    found = dict(zip(encoder.locate(table.columns).items(), encoder.parse(table), strict=True))
    for text in (c for c in encoder.columns if isinstance(c, Text)):
        if not (text.indicators or text.names_units):  # No two rows share one.
            del found[match_column(text.name, table) or text.name, text.kind]
    for name, why in encoder.left_out.items():
        if name not in table or table[name].isna().all():
            continue
        if why == NAMES_UNITS and not encoder.rules.group:
            found[name, Category.kind] = reader.parse(table, {name: Category.kind})[name]
        elif why.startswith("dropped"):
            with suppress(CaNetError):  # Perhaps the very reason why it was dropped.
                kind = reader.kind(table[name])
                found[name, kind] = reader.parse(table, {name: kind})[name]
    for name in series_keys(table, encoder):
        found[name, Category.kind] = reader.parse(table, {name: Category.kind})[name]
    for (name, kind), cells in found.items():
        column = KINDS[kind]
        if column is Category:
            codes, labels = spelled(cells)
            variables.append(TableVariable(name, np.where(cells.isna(), np.nan, codes), labels))
        elif issubclass(column, Quantity):
            flags = ["false", "true"] if column is Boolean else None
            variables.append(
                TableVariable(name, column.numbers(cells)[0], flags, False, column, cells)
            )
    return variables


def series_keys(table: pd.DataFrame, encoder: Encoder) -> list[str]:
    return [find_column(name, table) for name in encoder.rules.series]


def series_variable(table: pd.DataFrame, encoder: Encoder) -> TableVariable:
    """Each row's series, by all the columns that name it."""
    keys, parts = series_keys(table, encoder), []
    parsed = encoder.reader(table.columns).parse(table, dict.fromkeys(keys, Category.kind))
    for cells in parsed.values():
        codes, labels = spelled(cells)
        parts.append(np.where(cells.isna(), "(blank)", np.array(labels, dtype=object)[codes]))
    numbers, names = pd.MultiIndex.from_arrays(parts).factorize(sort=True)
    joined = [", ".join(name) for name in names]
    return TableVariable(", ".join(keys), numbers.astype(float), joined, is_derived=True)


def output_variables(rows: pd.DataFrame) -> list[TableVariable]:
    # Rounded, so that one width does not look like many.
    width = (rows["upper"] - rows["lower"]).to_numpy(np.float32)
    width = np.where(np.isinf(width), np.nan, width)  # of a one-sided interval
    outputs = {"the prediction": rows["prediction"].to_numpy(), "the width": width}
    return [TableVariable(name, v.astype(float), is_derived=True) for name, v in outputs.items()]


def in_words(condition: Condition) -> str:
    variable, low, high = condition.variable, condition.low, condition.high
    if math.isnan(low):
        return f"{variable.name} is {'infinite' if variable.name == 'the width' else 'blank'}"
    assert isinstance(variable, TableVariable)
    if variable.labels is not None:
        return f"{variable.name} {variable.verb} {variable.labels[int(high)]}"
    inside = variable.values[condition.holds()]
    if len(inside) and inside.min() == inside.max() and len(inside) > 1:
        return f"{variable.name} is {_spell(variable, inside[0], exact=True)}"
    words = ("after", "up to") if variable.kind is Date else ("above", "at most")
    ends = [
        f"{word} {_spell(variable, end)}"
        for word, end in zip(words, (low, high), strict=True)
        if math.isfinite(end)
    ]
    return f"{variable.name} {' and '.join(ends) or 'is not blank'}"


def _spell(variable: TableVariable, cut: float, exact: bool = False) -> str:
    values = variable.values
    if variable.kind is not Number and variable.cells is not None:
        return variable.kind.spell(variable.cells.iloc[np.nanargmin(np.abs(values - cut))])
    # The shortest number that divides the rows as the cut does.
    following = cut if exact else np.min(values, where=values > cut, initial=np.inf)
    texts = (np.format_float_positional(cut, n, False, False, "-") for n in range(2, 12))
    return next(
        (text for text in texts if cut == float(text) or cut < float(text) < following),
        f"{cut:.7g}",
    )


def partition(variable: Variable, parts: int) -> list[Condition]:
    """Each category that occurs, or about ``parts`` ranges with equally many rows."""
    present = variable.values[~np.isnan(variable.values)]
    blank = [Condition(variable, math.nan, math.nan)] if len(present) < len(variable.values) else []
    if variable.labels is not None or not len(present):
        return [Condition(variable, code - 1, code) for code in np.unique(present)] + blank
    cuts = np.unique(present)
    if len(cuts) > 2 * parts:
        cuts = np.unique(np.quantile(present, np.arange(1, parts) / parts, method="lower"))
    edges = [-np.inf, *cuts[cuts < present.max()], np.inf]
    return [Condition(variable, *ends) for ends in itertools.pairwise(edges)] + blank


def _terms(text: str, columns: Collection[str]) -> list[tuple[str, str, str]]:
    """Each term's column, and any sign and value."""
    terms = []
    for term in [text] if text in columns else text.split("&"):
        parsed = None if term in columns else _COMPARISON.fullmatch(term)
        name, sign, value = parsed.groups() if parsed else (term, "", "")
        terms.append((name.strip(), sign, value.strip()))
    return terms


def audited_columns(audit: Iterable[str], columns: Collection[str]) -> list[str]:
    return [name for text in audit for name, _, _ in _terms(text, columns)]


def named_groups(text: str, variables: list[TableVariable]) -> list[tuple[Condition, ...]]:
    """``region`` is each region; ``sex=F&age>65`` is one group."""
    by_name, factors = {variable.name: variable for variable in variables}, []
    for name, sign, value in _terms(text, by_name):
        variable = by_name[find_column(name, by_name, "for audit, the model's table")]
        factors.append([_compared(variable, sign, value)] if sign else partition(variable, 4))
    if math.prod(map(len, factors)) > MOST_AUDITED:
        raise CaNetError(f"audit={text} gives over {MOST_AUDITED:,} groups; name fewer columns")
    return list(itertools.product(*factors))


def _compared(variable: TableVariable, sign: str, text: str) -> Condition:
    if variable.labels is not None:
        labels = list(map(fold, variable.labels))
        if sign != "=":
            raise CaNetError(
                f"for audit, {variable.name!r} holds labels, which take = and not {sign}"
            )
        if fold(text) not in labels:  # The scored rows may well lack a rare one.
            variable = replace(variable, labels=[*variable.labels, text])
        code = [*labels, fold(text)].index(fold(text))
        return Condition(variable, code - 1, code)
    try:
        value = (
            Date.numbers(pd.Series([pd.Timestamp(text)]))[0][0]
            if variable.kind is Date
            else float(text)
        )
    except ValueError:
        raise CaNetError(f"for audit, {variable.name!r} cannot be compared with {text!r}") from None
    below = np.max(variable.values, where=variable.values < value, initial=-np.inf)
    ends = {
        "<": (-np.inf, below),
        "<=": (-np.inf, value),
        ">": (value, np.inf),
        ">=": (below, np.inf),
    }
    return Condition(variable, *ends.get(sign, (below, value)))
