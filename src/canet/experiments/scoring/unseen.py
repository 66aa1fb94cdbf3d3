"""For task=test: a model is not scored on the rows that it was trained on."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.data.tables.strings import read_csv
from canet.errors import CaNetError, setting
from canet.estimators.interface import IntervalMethod
from canet.monitoring.repeats import among_training_rows

_LEAST_COMPARED = 5
_MOSTLY = 0.9  # A few outcomes may have been corrected since.


def unseen_rows(
    data: Dataset, model: IntervalMethod[Any], run: Path, trained: dict[str, Any]
) -> tuple[Dataset, list[str]]:
    """``run`` is the folder that trained the model, and ``trained`` its facts. Also any warning."""
    if (unseen := _by_the_run(data, run, trained)) is None:
        table, y = model.new_table(data.features.iloc[data.test]), data.target.to_numpy(float)
        unseen = ~among_training_rows(model, table, y[data.test])
    if not unseen.any():
        raise CaNetError(
            f"the model was trained on all these rows of {data.name}; give other rows as "
            f"input=FILE, or the {setting('data.split')} and {setting('data.test_share')} that "
            "it was trained with"
        )
    skipped = f"{(~unseen).sum():,} of {len(unseen):,} rows trained the model, and are not scored"
    return replace(data, test=data.test[unseen]), [] if unseen.all() else [skipped]


def _by_the_run(data: Dataset, run: Path, trained: dict[str, Any]) -> np.ndarray | None:
    """A mask, if it is the run's table: by any name, it has the run's outcomes in its rows."""
    files = run / "predictions.csv", run / "validation.csv"
    if not trained or not all(file.is_file() for file in files):
        return None
    tested, validated = (read_csv(file, usecols=["row", "y"]) for file in files)
    known = pd.concat([tested, validated]).set_index("row")["y"].astype(float)
    now = data.target[data.target.index.isin(known.index)]
    before = known[~known.index.duplicated()][now.index]
    # The commonest outcome, such as a zero, would often agree by chance.
    same = (now == before.to_numpy())[before.to_numpy() != known.mode().max()]
    if len(same) < _LEAST_COMPARED or same.mean() < _MOSTLY:
        return None
    numbers = data.target.index[data.test]
    added = ~numbers.isin(known.index) & (data.test >= trained["train_rows"] + len(tested))
    return np.asarray(numbers.isin(tested["row"]) | added)
