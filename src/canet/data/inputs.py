"""New rows as a model reads them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from canet.saving.format import record

_CHUNK = 16_384  # rows predicted at a time, which bounds the memory that prediction needs

# A row's kind is a sum of these. With neither, it is of a known unit and of the training times.
KNOWN, NEW, LATER = 0, 1, 2


@record("frame")
@dataclass(frozen=True)
class Frame:
    """Each row's own scale. The learners predict ``(y - offset) / scale``."""

    offset: np.ndarray
    scale: np.ndarray
    untested: np.ndarray  # an error that no held-out row has shown, in multiples of ``scale``

    @classmethod
    def plain(cls, n_rows: int) -> Self:
        return cls(np.zeros(n_rows), np.ones(n_rows), np.zeros(n_rows))

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.offset[rows], self.scale[rows], self.untested[rows])

    def relative(self, values: np.ndarray) -> np.ndarray:
        return (values - self.offset) / self.scale

    def absolute(self, values: np.ndarray) -> np.ndarray:
        return self.offset + self.scale * values


@record("inputs")
@dataclass(frozen=True)
class Inputs:
    features: np.ndarray  # the encoder's, then the source's, then the feature steps'
    stratum: np.ndarray | None = None  # each row's group of ``model.by``, from 1; 0 for a new one
    frame: Frame | None = None
    kind: np.ndarray | None = None  # for a model that tells kinds of rows apart
    kept: np.ndarray | None = None  # another model's prediction, which comes back as it is

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        stratum, kind, kept = (
            None if each is None else each[rows] for each in (self.stratum, self.kind, self.kept)
        )
        return type(self)(self.features[rows], stratum, self.frame and self.frame[rows], kind, kept)

    def as_matrix(self) -> np.ndarray:
        """All values side by side, for what mixes the columns of different rows."""
        parts = [self.features]
        if self.stratum is not None:
            parts.append(self.stratum[:, None].astype(self.features.dtype))
        if self.frame:
            parts.append(
                np.column_stack([self.frame.offset, self.frame.scale, self.frame.untested])
            )
        if self.kind is not None:
            parts.append((self.kind[:, None] & [NEW, LATER]).astype(self.features.dtype))
        if self.kept is not None:
            parts.append(self.kept[:, None])
        return np.hstack(parts)

    def from_matrix(self, matrix: np.ndarray) -> Self:
        """Other rows of the same form, from what ``as_matrix`` gives."""
        features, rest = np.hsplit(matrix, [self.features.shape[1]])
        columns = iter(rest.T)
        return type(self)(
            features.astype(self.features.dtype, copy=False),
            None if self.stratum is None else next(columns).astype(int),
            self.frame and Frame(next(columns), next(columns), next(columns)),
            None if self.kind is None else (next(columns) + next(columns)).astype(int),
            None if self.kept is None else next(columns),
        )


def chunks(n_rows: int) -> Iterator[slice]:
    """At least one, so that no rows give an empty answer of the usual form."""
    return (slice(start, start + _CHUNK) for start in range(0, max(n_rows, 1), _CHUNK))
