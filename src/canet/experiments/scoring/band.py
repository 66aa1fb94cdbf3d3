"""Intervals along a table's only feature, as the paper draws them."""

from typing import Any

import numpy as np
import pandas as pd

from canet.data.sampling import sample_rows
from canet.data.sets.dataset import Dataset
from canet.data.tables.novelty import Novelty
from canet.estimators.interface import IntervalMethod
from canet.evaluation.evaluation import Evaluation
from canet.experiments.scoring.rows import with_exact_coverage
from canet.experiments.scoring.run import Contents

_GRID, _MOST_POINTS = 400, 2_000


def along_the_feature(method: IntervalMethod[Any], data: Dataset, shown: Evaluation) -> Contents:
    """Nothing if there are several."""
    x = data.features.iloc[data.train if len(data.train) else data.test, 0]
    if data.features.shape[1] > 1 or not pd.api.types.is_float_dtype(x):
        return Contents()
    grid = pd.Series(np.linspace(x.min(), x.max(), _GRID), name=x.name)
    band = method.predict_interval(grid.to_frame(), shown.level, novelty=Novelty())
    band = with_exact_coverage(band, grid.to_frame(), data).assign(x=grid)
    some = shown.rows.iloc[sample_rows(len(shown), _MOST_POINTS)]
    points = some[["y", "lower", "upper"]].assign(x=data.features.iloc[some.index, 0].to_numpy())
    return Contents(tables={"band": band, "points": points})
