"""The members are folds, so that every row is held out once for the cost of one ensemble."""

import math
from typing import Any

import numpy as np

from canet.data.rows import Rows
from canet.data.schemes import Fold, fold_of
from canet.model.deep.members import Members, Readings, learn_errors
from canet.observer import Training

_PARTS = 4  # of each fold, of which the member before it holds out one too


def training_share(members: int) -> float:
    return 1 - (1 + 1 / _PARTS) / members


def fit_members(
    rows: Rows, members: int, training: Training, settings: dict[str, Any]
) -> tuple[Members, Readings]:
    """Also each row's readings out of fold. ``rows.y`` is standardised."""
    from canet.paper.module import CaNetModule
    from canet.training.fitting import fit_network

    parts = rows.scheme.parts(_PARTS * members, training.seed)
    own, second = parts % members, np.where(parts < members, (parts - 1) % members, -1)
    folds: list[Fold] = [fold_of((own == at) | (second == at)) for at in range(members)]
    network = fit_network(CaNetModule, rows, folds, training, **settings)

    forests, found = [], np.empty((len(Readings._fields), len(rows)))
    second_centre = np.full(len(rows), np.nan)
    for at, (_, held_out) in enumerate(folds):
        member = network.select([at])
        layer = member.last_layer(rows.features[held_out])
        outputs = member.outputs_from(layer)[0]
        forest, readings = learn_errors(layer[0], outputs, rows.take(held_out), training.seed + at)
        first = own[held_out] == at
        found[:, held_out[first]] = np.array(readings)[:, first]
        second_centre[held_out[~first]] = readings.centre[~first]
        forests.append(forest)
    readings, twice = Readings(*found), second >= 0
    errors = np.array([readings.centre, second_centre])[:, twice] - rows.y[twice]
    centre = rows.y + ensemble_gain(errors, members) * (readings.centre - rows.y)
    return Members(network, forests), readings._replace(centre=centre)


def ensemble_gain(errors: np.ndarray, members: int) -> float:
    """The error of the mean of all members, as a share of one member's.

    ``errors`` are ``(2, rows)``, of two members that held those rows out. With bias b and variance
    v, a mean of m members has the squared error b + v / m, and two m's give the third.
    """
    single, paired = np.abs(errors).mean(), np.abs(errors.mean(0)).mean()
    if not paired:
        return 1.0
    excess = min((single / paired) ** 2 - 1, 1)  # v / 2, where b + v / 2 is 1
    return math.sqrt((1 - excess + 2 * excess / members) / (1 + excess))
