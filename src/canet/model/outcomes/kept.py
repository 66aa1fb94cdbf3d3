"""The source of a table that holds another model's prediction, which must come back as it is.

The distribution is learnt as around a forecast: the column is a feature and one of the blend's
learners, so bounds and probabilities make up for the errors that the features foretell.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from canet.data.inputs import Inputs
from canet.data.tables.novelty import Novelty
from canet.data.tables.roles import predictions
from canet.data.tables.rules import find_column
from canet.model.outcomes.amounts import AmountSource
from canet.model.source import Own, Source
from canet.saving.format import record


@record("kept source")
@dataclass(frozen=True)
class KeptSource(Source):
    blended = "The prediction is kept as given. The centre of the bounds"

    @property
    def kept_column(self) -> str:
        return self.encoder.rules.roles(self.encoder.names)["prediction"]

    def _kept(self, table: pd.DataFrame) -> np.ndarray:
        """With every digit, which a feature does not keep."""
        return predictions(table[find_column(self.kept_column, table)], self.encoder.reader(table))

    def with_outcomes(self, rows: Own, table: pd.DataFrame) -> Own:
        return replace(super().with_outcomes(rows, table), kept=self._kept(table))

    def read(self, table: pd.DataFrame, novelty: Novelty) -> Inputs:
        return replace(super().read(table, novelty), kept=self._kept(table))


@record("kept amount source")
@dataclass(frozen=True)
class KeptAmountSource(KeptSource, AmountSource):
    """Of outcomes that are often zero."""
