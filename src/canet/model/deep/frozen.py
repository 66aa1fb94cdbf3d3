"""A trained network as an ensemble of one, which has held out all the rows that it is given."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from canet.data.rows import Rows
from canet.data.tables.scaling import Scale
from canet.model.deep.members import Members, Readings, learn_errors

if TYPE_CHECKING:
    from canet.training.frozen import FrozenNetwork

_PENALTIES = np.logspace(-3, 1.5, 10)  # of the ridge, for each row


def fit_frozen(
    network: "FrozenNetwork", rows: Rows, scale: Scale, seed: int
) -> tuple[Members, Readings, bool]:
    """Also the rows' readings, and whether their centre is the network's own prediction."""
    layer = network.layers(rows.features)
    predicts, layer = not np.isnan(layer[0, -1]), np.nan_to_num(layer)
    if predicts:
        weights, bias = np.zeros(layer.shape[1]), -scale.mean / scale.sd
        weights[-1] = 1 / scale.sd
        centre = layer @ weights + bias
    else:
        weights, bias, centre = _ridge(layer, rows, seed)
    # It has no heads of its own: both bounds' outputs are the centre, and the other two are zero.
    head = np.array([1.0, 1, 0, 0])
    network = replace(
        network, weights=[weights[None, :, None] * head], biases=[bias * head[None, None]]
    )
    forest, readings = learn_errors(layer, head[:, None] * centre, rows, seed)
    return Members(network, [forest]), readings, predicts


def _ridge(layer: np.ndarray, rows: Rows, seed: int) -> tuple[np.ndarray, float, np.ndarray]:
    """Its weights and bias on all rows, and its predictions out of fold."""
    from sklearn.linear_model import Ridge

    sd = layer.std(0) + 0.1 * layer.std(0).mean() + 1e-12
    inputs = layer / sd

    def fitted(own: np.ndarray) -> Ridge:
        """With an output for each penalty."""
        outcomes = np.tile(rows.y[own, None], len(_PENALTIES))
        return Ridge(_PENALTIES * len(own), solver="svd").fit(
            inputs[own], outcomes, rows.weights[own]
        )

    centres = np.empty((len(rows), len(_PENALTIES)))
    for train, held_out in rows.scheme.inner_folds(seed=seed).pairs:
        centres[held_out] = fitted(train).predict(inputs[held_out])
    best = int((rows.weights @ np.abs(centres - rows.y[:, None])).argmin())
    ridge = fitted(np.arange(len(rows)))
    return ridge.coef_[best] / sd, float(ridge.intercept_[best]), centres[:, best]
