"""The few training rows with which an explained row is compared."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from canet.saving.format import record

BACKGROUND_ROWS = 16
_DRAWN_ROWS = 400


def draw(weights: np.ndarray) -> np.ndarray:
    """The places of some rows, each drawn as often as its weight says."""
    order = np.random.default_rng(0).permutation(len(weights))
    totals = np.cumsum(weights[order], dtype=float)
    return order[np.searchsorted(totals, (np.arange(_DRAWN_ROWS) + 0.5) / _DRAWN_ROWS * totals[-1])]


@record("background")
@dataclass(frozen=True)
class Background:
    features: np.ndarray  # as the model reads them, so no cell is kept as it was written

    def narrowed(self, answers: np.ndarray) -> Self:
        """The rows that are together most like all, in their inputs and the model's ``answers``.

        So few rows drawn at random would shift every share. They are chosen one by one (herding),
        so the first ones serve a smaller effort.
        """
        inputs, answers = _marks(self.features), np.nan_to_num(answers, posinf=0, neginf=0)
        sizes = (answers - answers.mean(0)) / (answers.std(0) + 1e-300)
        # The answers weigh as much as all inputs, which makes the typical value the mean one.
        outputs = np.hstack([_marks(answers), sizes / 2]) * np.sqrt(inputs.shape[1] / 8)
        marks = np.hstack([inputs, outputs])
        lengths, total, chosen = (marks**2).sum(1), np.zeros(marks.shape[1]), []
        for _ in range(BACKGROUND_ROWS):
            chosen.append(int((lengths + 2 * marks @ total).argmin()))
            total += marks[chosen[-1]]
        return type(self)(self.features[chosen])


def _marks(values: np.ndarray) -> np.ndarray:
    """Whether each value is above each quartile of its column, centred."""
    above = np.hstack([values > quartile for quartile in np.quantile(values, [0.25, 0.5, 0.75], 0)])
    marks: np.ndarray = above - above.mean(0)
    return marks
