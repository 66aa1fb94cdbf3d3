"""Units that have no id, and show as columns that are constant together."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from canet.data.sampling import sample_rows
from canet.data.tables.encoding import Encoder
from canet.dependence.blocked import Candidate
from canet.dependence.candidates import may_be_units

_MOST_ROWS, _MOST_COLUMNS, _MOST_STARTS = 10_000, 40, 4
_FEWEST_UNITS = 10
# Of the pairs of rows that agree on the other traits, the share that a trait adds to chance:
_HINT, _FIXED = 0.05, 0.75


def trait_candidates(
    features: np.ndarray, encoder: Encoder, times: Collection[str]
) -> list[Candidate]:
    """Each set of columns whose values come together, again and again."""
    sample = features[sample_rows(len(features), _MOST_ROWS)]
    inputs = {c.name: list(encoder.inputs_of(c.name)) for c in encoder.columns if c.n_inputs}
    codes = {name: _numbered(sample[:, own]) for name, own in list(inputs.items())[:_MOST_COLUMNS]}
    starts = [n for n in codes if n not in times and _mostly_shared(codes[n])]
    starts = [name for name in starts if may_be_units(codes[name], _FEWEST_UNITS // 2)]
    found: list[Candidate] = []
    for start in sorted(starts, key=lambda name: _pairs(codes[name]))[:_MOST_STARTS]:
        if any(start in each.traits for each in found):
            continue
        traits = _traits_with(start, codes)
        own = [at for name in traits for at in inputs[name]]
        units = _numbered(features[:, own])
        # What is constant at each time belongs to the time, and a lone column must be a measure.
        lone_label = len(traits) == 1 and not may_be_units(units, int(len(units) ** 0.5))
        if not set(traits) & set(times) and not lone_label and may_be_units(units, _FEWEST_UNITS):
            found.append(Candidate(start, units, own, traits=tuple(traits)))
    return found


def _traits_with(start: str, codes: dict[str, np.ndarray]) -> list[str]:
    """Columns join best first. Those that vary within the units of the others then leave."""
    traits, least = [start], _HINT
    while rest := [name for name in codes if name not in traits]:
        groups = _crossed([codes[name] for name in traits])
        fixedness = {name: _fixedness(codes[name], groups) for name in rest}
        best = max(rest, key=fixedness.__getitem__)
        # A measurement goes with the units too, but would split them.
        if fixedness[best] < least or not _mostly_shared(_crossed([groups, codes[best]])):
            break
        traits.append(best)
        least = _FIXED if fixedness[best] >= _FIXED else least  # The units are told apart now.
    for name in reversed(traits[1:]):
        others = _crossed([codes[other] for other in traits if other != name])
        if _fixedness(codes[name], others) < _FIXED:
            traits.remove(name)
    return traits


def _mostly_shared(groups: np.ndarray) -> bool:
    return bool(np.mean(np.bincount(groups)[groups] > 1) >= 0.6)


def _fixedness(column: np.ndarray, groups: np.ndarray) -> float:
    """1 if the column is constant in each group, and 0 if its values agree only by chance."""
    chance = _pairs(column) / _pairs(np.zeros_like(column))
    if not (pairs := _pairs(groups)) or chance > 0.95:
        return 0.0
    return (_pairs(_crossed([groups, column])) / pairs - chance) / (1 - chance)


def _pairs(groups: np.ndarray) -> float:
    sizes = np.bincount(groups).astype(float)
    return float(sizes @ (sizes - 1))


def _numbered(values: np.ndarray) -> np.ndarray:
    numbers: np.ndarray = pd.factorize(
        pd.util.hash_pandas_object(pd.DataFrame(values), index=False)
    )[0]
    return numbers


def _crossed(columns: list[np.ndarray]) -> np.ndarray:
    numbers = columns[0]
    for column in columns[1:]:
        numbers = pd.factorize(numbers * (column.max() + 1) + column)[0]
    return numbers
