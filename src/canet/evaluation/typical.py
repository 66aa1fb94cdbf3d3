"""The few typical rows with which an explained row is compared."""

from dataclasses import replace

import numpy as np

from canet.data.inputs import Inputs
from canet.predictions.predictions import Predictions

TYPICAL_ROWS = 16
_DRAWN_ROWS = 400
_HALVINGS = 4  # into groups of 25 similar rows


def draw(weights: np.ndarray) -> np.ndarray:
    """The places of some rows, each drawn as often as its weight says."""
    order = np.random.default_rng(0).permutation(len(weights))
    totals = np.cumsum(weights[order], dtype=float)
    return order[np.searchsorted(totals, (np.arange(_DRAWN_ROWS) + 0.5) / _DRAWN_ROWS * totals[-1])]


def recombined(rows: Inputs, blocks: np.ndarray) -> Inputs:
    """With each block of inputs shuffled among similar rows.

    A model is surer of its own training rows than of new ones. Every column, used or not, would get
    a share of that difference. And a saved model must hold no real row.
    """
    kept = None if rows.kept is None else _without_lone_values(rows.kept[:, None])[:, 0]
    matrix = replace(rows, features=_without_lone_values(rows.features), kept=kept).as_matrix()
    marks, groups = _marks(matrix), [np.arange(len(rows))]
    for _ in range(_HALVINGS):
        groups = [half for own in groups for half in _halves(own, marks[own])]
    rng, mixed = np.random.default_rng(0), matrix.copy()
    for own in groups:
        donors = rng.permuted(np.tile(own, (blocks.max() + 1, 1)), axis=1)[blocks].T
        mixed[own] = np.take_along_axis(matrix, donors, 0)
    real = set(map(bytes, matrix))
    new = np.array([bytes(row) not in real for row in mixed])
    # With one column, or a few categories, every mixture is some row.
    return rows.from_matrix(mixed[new] if new.sum() >= 2 * TYPICAL_ROWS else mixed)


def _without_lone_values(features: np.ndarray) -> np.ndarray:
    """A number that one row alone has moves half-way to the next, towards the middle."""
    distinct, moved = np.unique(features, axis=0), features.copy()
    for column, seen in zip(moved.T, distinct.T, strict=True):
        values, counts = np.unique(seen, return_counts=True)
        if len(values) > 2:  # An indicator has nothing in between.
            own = np.searchsorted(values, column)
            neighbour = own + np.where(own < len(values) / 2, 1, -1)
            column[:] = np.where(counts[own] == 1, (column + values[neighbour]) / 2, column)
    return moved


def most_typical(drawn: Predictions, level: float) -> Inputs:
    """The rows that are together most like all, in their inputs and the model's answers.

    So few rows drawn at random would shift every share. The first ones serve a smaller effort.
    """
    found = drawn.intervals(level)
    answers = np.column_stack([found.upper - found.lower, found.prediction])
    inputs, answers = _marks(drawn.inputs.as_matrix()), np.nan_to_num(answers, posinf=0, neginf=0)
    sizes = (answers - answers.mean(0)) / (answers.std(0) + 1e-300)
    # An input counts as far as the answers follow it.
    inputs *= np.abs(inputs.T @ sizes).max(1) / len(sizes)
    inputs /= np.sqrt(inputs.var(0).sum()) + 1e-300
    marks = np.hstack([inputs, _marks(answers) / 2, sizes])
    chosen = _balanced(marks, passes=4)
    return drawn.inputs[chosen[_balanced(marks[chosen], passes=1)]]


def _halves(rows: np.ndarray, marks: np.ndarray) -> list[np.ndarray]:
    """Cut across the direction in which they differ most, found by power iteration."""
    marks = marks - marks.mean(0)
    scores = marks @ marks[0]
    for _ in range(8):
        scores = marks @ (scores @ marks) / (np.abs(scores).max() + 1e-300)
    return np.array_split(rows[np.argsort(scores, kind="stable")], 2)


def _balanced(marks: np.ndarray, passes: int) -> np.ndarray:
    """Rows whose marks sum to nearly nothing: chosen one by one, then each chosen again."""
    lengths, total = (marks**2).sum(1), np.zeros(marks.shape[1])
    chosen, free = np.full(TYPICAL_ROWS, -1), np.ones(len(marks), bool)
    for place in np.tile(np.arange(TYPICAL_ROWS), passes):
        if (old := chosen[place]) >= 0:
            total, free[old] = total - marks[old], True
        new = chosen[place] = np.where(free, lengths + 2 * marks @ total, np.inf).argmin()
        total, free[new] = total + marks[new], False
    return chosen


def _marks(values: np.ndarray) -> np.ndarray:
    """Whether each value is above each quartile of its column, centred."""
    above = np.hstack([values > quartile for quartile in np.quantile(values, [0.25, 0.5, 0.75], 0)])
    marks: np.ndarray = above - above.mean(0)
    return marks
