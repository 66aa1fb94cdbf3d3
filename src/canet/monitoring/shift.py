"""Whether a column of new rows differs from the training rows by more than chance, and how.

Every test compares two shares of rows, each counted as the independent rows that it is worth.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from canet.data.schemes import Scheme
from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Boolean, Category, Column, Date, Text, Time
from canet.evaluation.explanations import written
from canet.monitoring.counting import spelt_moment, time_column
from canet.monitoring.profile import (
    LENGTHS,
    VALUES,
    ColumnProfile,
    Profile,
    as_numbers,
    parsed_columns,
    size_and_spread,
    typical_size,
)

ABSENT, BLANKS, STUCK = "absent column", "more blanks", "stuck value"
UNITS, NEW, OUTSIDE = "other units", "new categories", "out of range"
OTHER_WORDS, MOVED = "other words", "moved distribution"

LEAST_ROWS = 10
FALSE_ALARMS = 0.05
_TESTS = 20  # for each column: it has more, but they overlap
_LEAST_SIZE = 0.1  # the share of rows that must have moved
_LEAST_VARIETY = 0.03  # the share of other values, without which a column was as good as stuck
_WHOLLY = 0.95
_MOSTLY = 0.5
_FACTOR, _SURE_FACTOR = math.log(1.4), math.log(7)


class Shift(NamedTuple):
    name: str
    how: str
    size: float  # the share of the rows that it touches
    description: str  # what follows the column's name in a sentence


def find_shifts(
    profile: Profile, encoder: Encoder, table: pd.DataFrame, scheme: Scheme
) -> list[Shift]:
    """At most one for each column."""
    if len(table) < LEAST_ROWS or not profile.columns:
        return []
    clustered = typical_size(scheme.clusters)
    # Where a stretch of rows leans one way, all of a batch does.
    together = len(table) if scheme.errors_lean else clustered
    bar = math.log(_TESTS * len(profile.columns) / FALSE_ALARMS)
    parsed = {column.name: (column, values) for column, values in parsed_columns(encoder, table)}
    found: dict[str, Shift] = {}
    elapsed = _elapsed(encoder, scheme)
    for own in profile.columns:
        column, values = parsed[own.name]
        if own.advances and elapsed is not None:
            own = _advanced(own, column, elapsed)
        numbers = as_numbers(own, column, values)
        present = ~np.isnan(numbers)
        rows = np.array([[len(table)], [profile.rows]])
        sizes = np.array([[together, clustered], [profile.block_rows, profile.cluster_rows]])
        blanks, _ = (rows / (1 + (sizes - 1) * own.blank_likeness)).T
        filled = rows * [[present.mean()], [1 - own.blank]]
        usual, strange = (filled / (1 + (sizes - 1) * own.likeness)).T
        tests = (_Test(new, training, bar) for new, training in (blanks, usual, strange))
        compared = _Comparison(own, column, values[present], numbers[present], *tests)
        if own.name not in found and (shift := compared.shift(1 - float(present.mean()))):
            found[own.name] = shift
    return list(found.values())


def _elapsed(encoder: Encoder, scheme: Scheme) -> float | None:
    """How far the rows reach beyond the training rows' times, in lengths of those."""
    time, times = time_column(encoder), scheme.key[np.isfinite(scheme.key)]
    if not (time and (span := time.scales[0]) and len(times)):
        return None
    return float(max(times.max() - span.high, span.low - times.min(), 0) / (span.high - span.low))


def _advanced(profile: ColumnProfile, column: Column, elapsed: float) -> ColumnProfile:
    """With fences where the column could be by now, at twice its pace in training."""
    if isinstance(column, Date) or len(profile.edges) < 2 or not profile.fences:
        return profile
    low, high = profile.edges[[0, -1]]
    reach = (0.5 + 2 * elapsed) * (high - low) + np.diff(profile.edges).min()
    return replace(profile, fences=[low - reach, high + reach])


class _Test(NamedTuple):
    new_rows: float
    training_rows: float
    bar: float

    def differs(self, new: Any, training: Any) -> Any:
        """By the likelihood ratio, with one more training row on the side of the new ones."""
        new, m, n = np.clip(new, 0, 1), self.new_rows, self.training_rows + 1
        training = np.clip((self.training_rows * training + (new > training)) / n, 0, 1)
        both = np.clip((m * new + n * training) / (m + n), 1e-12, 1 - 1e-12)
        ratio = sum(
            count * (rel_entr(share, both) + rel_entr(1 - share, 1 - both))
            for count, share in ((m, new), (n, training))
        )
        return ratio > self.bar

    def exceeds(self, new: float, training: float) -> bool:
        return new - training >= _LEAST_SIZE and bool(self.differs(new, training))


@dataclass(frozen=True)
class _Comparison:
    profile: ColumnProfile
    column: Column
    values: pd.Series  # those that are not blank
    numbers: np.ndarray
    of_blanks: _Test
    of_values: _Test
    # For what no season of the training rows did. Here only a moment's rows count as one.
    of_unseen: _Test

    def shift(self, blank: float) -> Shift | None:
        own, plain = self.profile, self.profile.aspect == VALUES
        if plain and self.of_blanks.exceeds(blank, own.blank):
            return self._found(BLANKS, "is blank", blank, own.blank)
        if len(self.numbers) < LEAST_ROWS or own.blank == 1:
            return None
        if not plain:
            return None if own.advances else self._other_texts()
        if own.advances:
            far = self._strange() if own.fences else None
            return far and (self._other_units(differs=True) or far)
        strange, moved = self._strange(), self._moved()
        stuck, units = self._stuck(), self._other_units(differs=bool(strange or moved))
        if stuck and stuck.size >= _WHOLLY:
            return stuck
        found = units or stuck or strange or (moved and (self._outside() or moved))
        if not found and self.of_blanks.exceeds(1 - blank, 1 - own.blank):
            return self._found(MOVED, "is filled in", 1 - blank, 1 - own.blank)
        return found

    def _found(self, how: str, what: str, new: float, training: float) -> Shift:
        words = f"{what} in {new:.0%} of the rows, against {training:.0%} in training"
        return Shift(self.profile.name, how, float(abs(new - training)), words)

    def _stuck(self) -> Shift | None:
        own, test = self.profile, self.of_values
        distinct, first, counts = np.unique(self.numbers, return_index=True, return_counts=True)
        top = int(counts.argmax())
        share = tested = counts[top] / len(self.numbers)
        usual = own.shares[at] if (at := own.bins(distinct[[top]])[0]) % 2 else own.peak
        if share == 1 and len(self.numbers) > 2 * own.longest_run:
            test = self.of_unseen
        if not at % 2:  # Some value is the commonest, so its first row or unit says nothing.
            rows = max(test.new_rows - 1, 1e-9)
            tested, test = (share * test.new_rows - 1) / rows, test._replace(new_rows=rows)
        size = (share - usual) / max(1 - usual, _LEAST_VARIETY)
        # A label or a flag may well become commoner, but hardly one number or text of many.
        many = len(own.edges) > 5 if own.fences else isinstance(self.column, Text)
        piled = many and usual < 0.05 and own.likeness < 0.5
        enough = size >= (_LEAST_SIZE if piled else _WHOLLY)
        if not (enough and tested > usual and test.differs(tested, usual)):
            return None
        value = _quoted(self.column, self.values.iloc[first[top]])
        words = f"is stuck at {value} in {share:.0%} of the rows; "
        before = f"{usual:.0%}" if at % 2 else f"at most {math.ceil(100 * usual)}%"
        words += f"in training it had that value in {before}"
        return Shift(own.name, STUCK, float(size), words)

    def _strange(self) -> Shift | None:
        own, strange = self.profile, self.profile.is_strange(self.numbers)
        share, test = float(strange.mean()), self.of_unseen if own.fences else self.of_values
        # Rows of a few days or units are too few for the test, but this needs none.
        plain = bool(own.fences) and share - own.strange >= _MOSTLY
        if isinstance(self.column, Text) or not (plain or test.exceeds(share, own.strange)):
            return None
        example = _quoted(self.column, self.values[strange].mode().iloc[0])
        if own.fences:
            what = f"lies far outside its training range, at values such as {example},"
            return self._found(OUTSIDE, what, share, own.strange)
        words = f"has new categories, such as {example}, in {share:.0%} of the rows"
        return Shift(own.name, NEW, share - own.strange, words)

    def _outside_share(self) -> float:
        return float(self.profile.bin_shares(self.numbers)[[0, -1]].sum())

    def _outside(self) -> Shift | None:
        if not self.profile.fences or (share := self._outside_share()) < _LEAST_SIZE:
            return None
        low, high = map(self._spelt, self.profile.edges[[0, -1]])
        words = f"lies outside its training range, {low} to {high}, in {share:.0%} of the rows"
        return Shift(self.profile.name, OUTSIDE, share, words)

    def _other_units(self, differs: bool) -> Shift | None:
        """The size and the spread changed alike. ``differs`` is whether another test has fired."""
        own = self.profile
        if isinstance(self.column, Date | Boolean) or not (own.size and self.numbers.any()):
            return None
        factors = np.log(size_and_spread(self.numbers)) - np.log([own.size, own.spread])
        change, outside = max(factors.min(), -factors.max()), self._outside_share()
        # A part of the training range can look like a small factor.
        if change < (_FACTOR if differs and outside >= 0.02 else _SURE_FACTOR):
            return None
        first, last = own.bins(np.array([self.numbers.min(), self.numbers.max()]))
        inside = self.of_values._replace(new_rows=max(self.of_values.new_rows - 2, 1e-9))
        squeezed = inside.exceeds(1, own.shares[first : last + 1].sum())
        if not (differs or squeezed or self.of_unseen.exceeds(outside, 0)):
            return None
        factor = math.exp(abs(factors[0]))
        times = f"{float(f'{factor:.2g}'):,.10g} times {'larger' if factors[0] > 0 else 'smaller'}"
        words = f"may be in other units: its values are about {times} than in training"
        return Shift(own.name, UNITS, 1.0, words)

    def _moved(self) -> Shift | None:
        """The largest gap between the cumulative shares, or between those of one value."""
        own, shares = self.profile, self.profile.bin_shares(self.numbers)
        new, training = (np.append(s.cumsum()[:-1], s[1::2]) for s in (shares, own.shares))
        gaps = np.abs(new - training) * self.of_values.differs(new, training)
        if gaps.max(initial=0) < _LEAST_SIZE:
            return None
        if isinstance(self.column, Boolean) or not own.fences:
            at = int(np.abs(shares - own.shares).argmax())
            value = self._spelt(own.edges[at // 2]) if at % 2 else "one of its rarer values"
            found = self._found(MOVED, f"is {value}", shares[at], own.shares[at])
        else:
            at = int(np.abs(new - training)[: len(shares) - 1].argmax())
            what = f"is {'at most' if at % 2 else 'below'} {self._spelt(own.edges[at // 2])}"
            what = what.replace("is", "has a length", 1) if own.aspect == LENGTHS else what
            found = self._found(MOVED, what, new[at], training[at])
        return found._replace(size=float(gaps.max()))

    def _other_texts(self) -> Shift | None:
        own, moved = self.profile, self._moved()
        if not moved or own.aspect == LENGTHS:
            return moved
        new = float(np.median(self.numbers))
        usual = own.edges[np.searchsorted(own.shares.cumsum(), 0.5) // 2]
        words = f"has other words: {new:.0%} of a typical text's were common in training, "
        how = OTHER_WORDS if new < usual / 2 else MOVED
        return moved._replace(how=how, description=f"{words}against {usual:.0%} then")

    def _spelt(self, number: float) -> str:
        column = self.column
        if isinstance(column, Category) and self.profile.aspect == VALUES:
            return _quoted(column, column.categories[int(number)])
        if isinstance(column, Date):
            return spelt_moment(column, number)
        if isinstance(column, Time):
            return column.spell(pd.Timedelta(hours=number))
        return written(bool(number) if isinstance(column, Boolean) else float(number))


def _quoted(column: Column, cell: Any) -> str:
    return repr(written(cell)) if isinstance(column, Category) else written(cell)
