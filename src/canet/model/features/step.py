"""What the pipeline asks of a feature step."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from canet.data.rows import Rows
from canet.data.tables.encoding import Encoder

StepValues = dict[tuple[str, str], Any]  # what each step has read, by its key


class FeatureStep:
    """Inputs that are learnt from outcomes. A subclass is a record with a ``column``.

    It gives ``for_table``, ``fit_transform`` and ``transform``. Each fold fits a step of its own on
    its training rows, and one that was fitted on all rows serves new rows.
    """

    column: str

    @property
    def key(self) -> tuple[str, str]:
        """Steps with one key read the same values."""
        return type(self).__name__, self.column

    @classmethod
    def for_table(cls, encoder: Encoder) -> list[Self]:
        """An unfitted step for each column that calls for one."""
        raise NotImplementedError

    def read(self, table: pd.DataFrame, encoder: Encoder) -> Any:
        """An array with an entry for each row: the ``values`` of the methods below."""
        return encoder.values(table, self.column).to_numpy()

    def trial_rows(self, rows: Rows, table: pd.DataFrame, encoder: Encoder) -> Rows:
        """With the scheme whose folds show whether the step helps."""
        return rows

    def chosen(self, values: Any, rows: Rows) -> Self | None:
        """With the settings that all folds will share; or None if the step would not help."""
        return self

    def transform(self, values: Any) -> np.ndarray:
        """``(rows, inputs)``, each with a spread of about one or less."""
        raise NotImplementedError

    def fit_transform(self, values: Any, rows: Rows) -> tuple[Self, np.ndarray]:
        """The fitted step, and the inputs of these rows, whose ``y`` is standardised.

        Each row's are learnt without it, or learners would trust them too much.
        """
        raise NotImplementedError


def choose_steps(
    kinds: Sequence[type[FeatureStep]],
    table: pd.DataFrame,
    encoder: Encoder,
    rows: Rows,
    seen: np.ndarray,
) -> tuple[list[FeatureStep], StepValues]:
    """The steps that help on the rows ``seen``, and what each has read from the whole table."""
    steps, kept = [], {}
    for step in (each for kind in kinds for each in kind.for_table(encoder)):
        values = step.read(table, encoder)
        tried = step.trial_rows(rows, table, encoder).take(seen).for_learning()
        if chosen := step.chosen(values[seen], tried):
            steps.append(chosen)
            kept[chosen.key] = values
    return steps, kept


def joined(features: np.ndarray, more: Sequence[np.ndarray]) -> np.ndarray:
    return np.hstack([features, *more], dtype=np.float32) if more else features
