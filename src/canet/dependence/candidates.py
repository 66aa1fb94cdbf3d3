"""The columns of a table that may name its units, and those that may tell the time."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from canet.data.rows import Rows
from canet.data.sampling import sample_rows
from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import KINDS, Category, Date, Number
from canet.data.tables.kinds.category import factorize
from canet.data.tables.kinds.text import Text
from canet.data.tables.timelike import in_days, is_origin, tells_time, time_range
from canet.dependence import blocked
from canet.dependence.blocked import Candidate
from canet.errors import CaNetError

# Enough rows that a sample of millions still holds pairs from one unit, if the table is narrow.
_MOST_ROWS = 50_000
_MOST_CELLS = 1_000_000
_FEWEST_SAMPLED = 2_500
_MOST_COLUMNS = 100
# Fewer values are an ordinary category, which new rows will share, unless more speaks for units.
_FEWEST_UNITS = 20
_FEWEST_EVIDENT_UNITS = 10
_FEWEST_LABELS = 15
_UNIT_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|key|patient|participant|user|customer|store|shop|device|machine)"
    r"([\W_]?(no|number|code|name))?$|^id[\W_])|[a-z](Id|ID)$"
)


class Candidates(NamedTuple):
    """Of a sample of the rows, the likeliest first."""

    features: np.ndarray
    y: np.ndarray
    units: list[Candidate]
    moments: list[Candidate]


def candidates_of(
    table: pd.DataFrame, rows: Rows, encoder: Encoder, generous: bool = False
) -> Candidates | None:
    """``rows`` are those of ``table``, with y standardised. None if they are too few.

    With ``generous``, a column of a few common labels may name units too.
    """
    # Copies of a row stay together already, and would look like a unit.
    distinct = np.arange(len(rows))
    if not rows.scheme.declared:
        distinct = np.sort(np.unique(rows.scheme.units, return_index=True)[1])
    most = np.clip(_MOST_CELLS // table.shape[1], _FEWEST_SAMPLED, _MOST_ROWS)
    if len(sample := distinct[sample_rows(len(distinct), most)]) < blocked.MIN_ROWS:
        return None
    y = rows.y[sample]
    return Candidates(
        rows.features[sample], y, *_candidates(table.iloc[sample], y, encoder, generous)
    )


def _candidates(
    table: pd.DataFrame, y: np.ndarray, encoder: Encoder, generous: bool
) -> tuple[list[Candidate], list[Candidate]]:
    """The columns that may name units, and those that may tell the time; the likeliest first."""
    read = {column.name: column for column in encoder.columns}
    units: list[tuple[Any, Candidate]] = []
    moments: list[tuple[Any, Candidate]] = []
    parsed, days = list(_parsed(table, encoder)), {}
    measures = {
        name: values.to_numpy(float) for name, kind, values in parsed if kind == Number.kind
    }
    for name, kind, values in parsed:
        inputs = encoder.inputs_of(name) if name in read else range(0)
        named = bool(_UNIT_NAME.search(name))
        if isinstance(read.get(name), Text) and Text.is_prose(values):
            continue  # Errors cluster by it only since the check's small booster reads no words.
        if kind == Category.kind:
            codes = _number_units(np.where(values.isna(), np.nan, factorize(values)[0]))
        else:
            numbers = (Date if kind == Date.kind else Number).numbers(values)[0]
            if tells_time(name, kind, np.nanmin(numbers), np.nanmax(numbers)):
                rank: tuple[int, ...] = kind != Date.kind, -values.nunique()
                moments.append((rank, Candidate(name, numbers, inputs)))
                days[name] = in_days(numbers, kind)
                continue
            if kind == Date.kind or (numbers % 1 > 0).any():
                continue
            codes = _number_units(numbers)
        if not may_be_units(codes, _FEWEST_EVIDENT_UNITS):
            continue
        # Thirty makes of forty cars each will recur. Patients are many, or have their own traits.
        many = may_be_units(codes, max(_FEWEST_UNITS, int(len(codes) ** 0.5)))
        many |= generous and kind == Category.kind and may_be_units(codes, _FEWEST_LABELS)
        traits = (_is_trait(own, codes) for other, own in measures.items() if other != name)
        if not (named or many or any(traits)):
            continue
        labelled = named or kind == Category.kind
        if labelled or not blocked.is_smooth(numbers, y):
            rank = not named, kind != Category.kind, -int(codes.max())
            units.append((rank, Candidate(name, codes, inputs, labelled)))
    origins = {name for name in days if any(is_origin(days[name], own) for own in days.values())}
    return _ranked(units), [each for each in _ranked(moments) if each.name not in origins]


def _is_trait(values: np.ndarray, units: np.ndarray) -> bool:
    """Whether each unit has one value, and most have their own."""
    n_units, own = units.max() + 1, np.empty(units.max() + 1)
    own[units] = values
    return np.array_equal(own[units], values, equal_nan=True) and len(np.unique(own)) > n_units / 2


def _ranked(pairs: list[tuple[Any, Candidate]]) -> list[Candidate]:
    return [candidate for _, candidate in sorted(pairs, key=lambda pair: pair[0])]


def _parsed(table: pd.DataFrame, encoder: Encoder) -> Iterator[tuple[str, str, pd.Series]]:
    """The name, kind and values of the columns worth a look, whether the model reads them."""
    reader, read = encoder.reader(table.columns), {c.name: c for c in encoder.columns}

    def unlikely(name: str) -> tuple[bool, bool]:
        column = read.get(name)
        telling = column is None or time_range(column) or _UNIT_NAME.search(name)
        return not telling, isinstance(column, Number)

    names = table.columns.difference(list(encoder.rules.roles(table).values()), sort=False)
    for name in sorted(names, key=unlikely)[:_MOST_COLUMNS]:
        try:
            kind = read[name].kind if name in read else reader.kind(table[name])
            values = reader.parse(table, {name: kind})[name]
        except CaNetError:  # Perhaps the very reason why it was dropped.
            continue
        if KINDS[kind] in (Category, Date, Number) and values.count() > len(values) / 2:
            yield name, kind, values


def _number_units(values: np.ndarray) -> np.ndarray:
    """A row with a blank is a unit of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def may_be_units(units: np.ndarray, fewest: int) -> bool:
    sizes = np.bincount(units)
    # Common makes or countries hold most rows, however many rare ones there are.
    effective = sizes.sum() ** 2 / (sizes**2).sum()
    shared = sizes[sizes > 1].sum()
    return bool(effective >= 0.95 * fewest and shared >= min(len(units) / 2, 1_000))
