"""The rows that a model learns from."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from canet.data.inputs import Frame
from canet.data.sampling import sample_rows
from canet.data.schemes import Scheme

_MOST_RELATIVE = 40


@dataclass(frozen=True)
class Rows:
    """Encoded rows, with all that belongs to each."""

    features: np.ndarray
    y: np.ndarray
    scheme: Scheme
    weight: np.ndarray | None = None
    stratum: np.ndarray | None = None  # the number of the row's group of ``model.by``
    step_values: tuple[Any, ...] = ()  # what each feature step has read from the table
    frame: Frame | None = None
    censored: np.ndarray | None = None  # a mask of the outcomes that are only known to be greater
    kept: np.ndarray | None = None  # as in ``Inputs``

    def __len__(self) -> int:
        return len(self.y)

    def take(self, indices: np.ndarray) -> Self:
        if len(indices) == len(self) and (indices == np.arange(len(self))).all():
            return self  # A copy of a large table may not fit in memory.
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        arrays: dict[str, Any] = {
            k: v[indices] for k, v in values.items() if isinstance(v, np.ndarray | Frame)
        }
        step_values = tuple(each[indices] for each in self.step_values)
        return replace(self, scheme=self.scheme.take(indices), step_values=step_values, **arrays)

    def sample(self, most: int) -> Self:
        return self.take(sample_rows(len(self), most))

    def relative(self) -> Self:
        """With outcomes on each row's own scale, where a jump counts as a large step at most."""
        if self.frame is None:
            return self
        return replace(self, y=self.frame.relative(self.y).clip(-_MOST_RELATIVE, _MOST_RELATIVE))

    def absolute(self, values: np.ndarray) -> np.ndarray:
        """Values on each row's own scale, in the target's units."""
        return values if self.frame is None else self.frame.absolute(values)

    def for_learning(self) -> Self:
        return replace(self, weight=self.scheme.learning_weights(self.weight))

    def calibration_count(self) -> tuple[int, str]:
        """How many independent rows these are worth to a calibration, and a name for them."""
        scheme = self.scheme
        count = scheme.effective_units(scheme.calibration_weights(self.weight))
        if count < scheme.n_units:
            return count, f"{scheme.counted} (as counted under their weights)"
        return count, scheme.counted

    @property
    def weights(self) -> np.ndarray:
        """With a mean of one, also where the rows have none."""
        return np.ones(len(self)) if self.weight is None else self.weight / self.weight.mean()

    @property
    def evidence(self) -> np.ndarray:
        """What each row counts for, where an independent row of the usual weight counts 1."""
        evidence: np.ndarray = self.scheme.evidence * self.weights / np.mean(self.weights**2)
        return evidence
