"""How far a model's intervals move when one column takes other values."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from canet.data.inputs import Inputs
from canet.model.ownership import Ownership
from canet.predictions.intervals import Intervals

_DONORS = 4  # for each typical row


class Reliance(NamedTuple):
    """The mean move of the bounds, in mean widths, plus that of the coverage estimate."""

    usual: float  # with the values of other typical rows
    here: float  # with those of the new rows, which may be ones that typical rows seldom have


def reliances(
    predict: Callable[[Inputs], Intervals],
    typical: Inputs,
    new: np.ndarray,
    ownership: Ownership,
    names: list[str],
) -> dict[str, Reliance]:
    """``new`` has the leading inputs of some new rows: those that need no more than the encoder."""
    owners = np.array(ownership.columns)
    inputs, places = ownership.apart(typical.as_matrix()), np.arange(len(typical))
    rows = np.tile(inputs, (2 * _DONORS, 1))
    donors = inputs[np.concatenate([np.roll(places, 1 + at) for at in range(2 * _DONORS)])]
    half = len(rows) // 2
    donors[half:, : new.shape[1]] = new[np.arange(half) % len(new)]
    before = Intervals(*(np.tile(each, 2 * _DONORS) for each in predict(typical)))
    found = {}
    with np.errstate(all="ignore"):
        width = np.mean(before.upper - before.lower)
        for name in names:
            mixed = ownership.together(np.where(owners == name, donors, rows))
            after = predict(typical.from_matrix(mixed))
            moves = (np.abs(after.lower - before.lower) + np.abs(after.upper - before.upper)) / 2
            # Without a finite width, nothing shows that a column is ignored.
            moves = np.nan_to_num(moves / width, nan=1, posinf=1)
            moves += np.nan_to_num(np.abs(after.coverage - before.coverage))
            found[name] = Reliance(float(moves[:half].mean()), float(moves[half:].mean()))
    return found
