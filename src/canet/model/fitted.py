"""What explanations, monitoring and updates need of a fitted estimator."""

from typing import Any, Protocol, Self

import pandas as pd

from canet.data.inputs import Inputs
from canet.data.tables.novelty import Novelty
from canet.model.ownership import Ownership
from canet.model.source import Source
from canet.predictions.predictions import Predictions


class FittedModel(Protocol):
    level: float
    source_: Source
    typical_: Inputs | None  # a few rows, with which a new one is compared

    def check_level(self, level: float) -> None: ...
    def with_source(self, source: Source) -> Self: ...
    def new_table(self, X: Any) -> pd.DataFrame: ...
    def read(self, table: pd.DataFrame, novelty: Novelty | None = None) -> Inputs: ...
    def predictions_of(self, inputs: Inputs) -> Predictions: ...
    def ownership(self, table: pd.DataFrame, like: Inputs) -> Ownership: ...
