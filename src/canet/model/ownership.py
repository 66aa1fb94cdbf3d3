"""Which of the user's columns each of a model's inputs comes from."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from canet.data.inputs import LATER, NEW, Inputs
from canet.model.calibration.strata import Strata
from canet.model.source import Source


def unused_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


@dataclass(frozen=True)
class Ownership:
    names: list[str]  # of all columns that get a share, though some may have no input
    owners: list[str]  # one for each column of ``Inputs.as_matrix`` but the stratum
    strata: Strata | None = None
    stratum_at: int = 0

    @classmethod
    def of(cls, source: Source, stepped: list[str], like: Inputs) -> Self:
        """``stepped`` names the column behind each input that feature steps add."""
        names = source.encoder.names
        owners = [c.name for c in source.encoder.columns for _ in range(c.n_inputs)]
        own = [unused_name(source.own_inputs, names)] if source.own_inputs else []
        owners += own * (like.features.shape[1] - len(owners) - len(stepped)) + stepped
        frame = [source.frame_column or own[0]] * len(fields(like.frame)) if like.frame else []
        kinds = []
        if told := source.kinds:
            kinds = [unused_name(told.name(kind), names) for kind in (NEW, LATER)]
            own += compress(kinds, (told.units, told.time))
        kept = [source.kept_column] if source.kept_column else []
        return cls(names + own, owners + frame + kinds + kept, source.strata, len(owners))

    @property
    def columns(self) -> list[str]:
        """The owner of each input that ``apart`` gives."""
        return self.owners + (self.strata.names if self.strata else [])

    def blocks(self) -> np.ndarray:
        """A number for each input, shared by those that must stay together in a real row."""
        owners = self.owners
        if self.strata:
            first, *others = self.strata.names
            owners = [first if name in others else name for name in owners]
            owners.insert(self.stratum_at, first)
        return pd.factorize(np.array(owners, dtype=object))[0]

    def _combinations(self) -> np.ndarray:
        assert self.strata
        return np.array([[-2] * len(self.strata.names), *self.strata.combinations])

    def apart(self, features: np.ndarray) -> np.ndarray:
        """A stratum comes from several columns, so it becomes a last input for each."""
        if not self.strata:
            return features
        labels = self._combinations()[features[:, self.stratum_at].astype(int)]
        return np.hstack([np.delete(features, self.stratum_at, 1), labels], dtype=features.dtype)

    def together(self, inputs: np.ndarray) -> np.ndarray:
        """The reverse. A combination that training never showed is stratum 0, as for a new row."""
        if not self.strata:
            return inputs
        features, labels = np.hsplit(inputs, [len(self.owners)])
        known = pd.MultiIndex.from_arrays(list(self._combinations().T))
        numbers = known.get_indexer(pd.MultiIndex.from_arrays(list(labels.astype(int).T)))
        return np.insert(features, self.stratum_at, numbers.clip(0), 1)
