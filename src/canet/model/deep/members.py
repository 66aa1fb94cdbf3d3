"""What an ensemble says of a row: its centre, and signs of how far off that may be.

Members' hidden layers are not comparable, so each learns the size of its own errors, on the rows
that it held out, and only the results are averaged.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from canet.data.rows import Rows
from canet.model.learners.trees import Trees
from canet.paper.ensemble import ordered_bounds
from canet.saving.format import record
from canet.training.network import Network

_AT_ONCE = 2_048  # rows, whose hidden layers are in memory together
_TREES, _LEAF_ROWS, _MOST_ROWS = 20, 5, 10_000  # for each of five inner folds
_LEAST = 1e-3  # of the target's standard deviation


class Readings(NamedTuple):
    """For each row, in standard deviations of the target."""

    centre: np.ndarray
    log_size: np.ndarray  # of the error, by a forest on the last layer
    log_width: np.ndarray  # by the interval head
    logit: np.ndarray  # by the coverage head


@record("members")
@dataclass(frozen=True)
class Members:
    network: Network
    forests: list[Trees]  # one for each member

    def read(self, features: np.ndarray) -> Readings:
        parts = [np.empty((len(Readings._fields), 0))]
        for start in range(0, len(features), _AT_ONCE):
            layers = self.network.last_layer(features[start : start + _AT_ONCE])
            own = zip(layers, self.network.outputs_from(layers), self.forests, strict=True)
            each = [
                _readings(out, forest.predict(_inputs(h, out)).mean(0)) for h, out, forest in own
            ]
            parts.append(np.mean(each, axis=0))
        return Readings(*np.concatenate(parts, axis=1))


def _inputs(layer: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return np.column_stack([layer, outputs[:2].mean(0)]).astype(np.float32)


def _readings(outputs: np.ndarray, size: np.ndarray) -> Readings:
    lower, upper = ordered_bounds(outputs[0], outputs[1])
    log_size, log_width = np.log(np.array([size, upper - lower]) + _LEAST)
    return Readings(outputs[:2].mean(0), log_size, log_width, outputs[2] - outputs[3])


def learn_errors(
    layer: np.ndarray, outputs: np.ndarray, rows: Rows, seed: int
) -> tuple[Trees, Readings]:
    """From one member's held-out rows, with y standardised. Also those rows' own readings.

    Each of them is judged by the trees that saw neither it nor its unit.
    """
    from sklearn.ensemble import ExtraTreesRegressor

    inputs, errors = _inputs(layer, outputs), np.abs(rows.y - outputs[:2].mean(0))
    errors = errors.clip(max=3 * np.quantile(errors, 0.98))  # One wild outcome would fill a leaf.
    sizes, trees = np.empty(len(rows)), []
    for number, (train, held_out) in enumerate(rows.scheme.inner_folds(seed=seed).pairs):
        train = train if len(train) else held_out  # The member held out a single unit.
        train = train[:: len(train) // _MOST_ROWS + 1]
        forest = ExtraTreesRegressor(
            _TREES,
            min_samples_leaf=_LEAF_ROWS,
            max_features=min(max(inputs.shape[1] // 3, 1), 50),
            random_state=(seed + number) % 2**32,
        )
        forest.fit(inputs[train], errors[train], rows.weights[train])
        sizes[held_out] = forest.predict(inputs[held_out])
        trees += [each.tree_ for each in forest.estimators_]
    exported = Trees.export(trees, [tree.value.ravel() for tree in trees])
    return exported, _readings(outputs, sizes)
