"""The source of rows that only a backbone can read."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from canet.data.inputs import Inputs
from canet.data.items.item import COLUMN
from canet.data.sets.dataset import Dataset
from canet.data.tables.novelty import Novelty
from canet.model.additions import Additions
from canet.model.recipe import Recipe
from canet.model.source import Predict, Source
from canet.saving.format import record


@record("item source")
@dataclass(frozen=True)
class ItemSource(Source):
    is_table = False

    def network(self, recipe: Recipe, soft: bool) -> dict[str, Any]:
        return recipe.item_network

    def read(self, table: pd.DataFrame, novelty: Novelty) -> Inputs:
        return Inputs(table[[COLUMN]].to_numpy())

    def additions(
        self,
        after: Self,
        data: Dataset,
        test: pd.DataFrame,
        level: float,
        predict: Predict,
        trained: bool,
    ) -> Additions:
        advice = "Next, open the model with canet.load, and give predict_interval your new batches."
        return Additions(advice=advice, any_row=False)
