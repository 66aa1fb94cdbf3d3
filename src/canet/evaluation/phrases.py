"""The words of a table's texts that go with some of its rows."""

import math

import numpy as np
import pandas as pd

from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Text
from canet.evaluation.failures import FALSE_ALARMS, log_tail
from canet.evaluation.variables import TableVariable

_LONGEST, _LEAST_ROWS, _MOST_TRIED, _MOST_KEPT = 4, 5, 2_000, 5  # The first is in words.
_MOST_CHARACTERS = 500  # of a text


def telling_phrases(table: pd.DataFrame, encoder: Encoder, rows: np.ndarray) -> list[TableVariable]:
    """Those that are clearly more common in ``rows``, which is a mask. A value of 1 has one."""
    texts = (each.name for each in encoder.columns if isinstance(each, Text) and each.read)
    return [each for name in texts for each in _phrases(name, encoder.values(table, name), rows)]


def _phrases(name: str, cells: pd.Series, rows: np.ndarray) -> list[TableVariable]:
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(
        token_pattern=r"\w+",
        ngram_range=(1, _LONGEST),
        min_df=_LEAST_ROWS,
        max_features=_MOST_TRIED,
        binary=True,
    )
    texts = ("" if pd.isna(cell) else str(cell)[:_MOST_CHARACTERS] for cell in cells)
    try:
        has = counter.fit_transform(texts).tocsc()
    except ValueError:  # No word is common enough.
        return []
    phrases, left = counter.get_feature_names_out(), np.ones(len(rows))
    found: list[TableVariable] = []
    # Each must stand without the rows of those before it, or parts of one would fill the list.
    while len(found) < _MOST_KEPT and 0 < left @ rows < left.sum():
        logs = log_tail(has.T @ left, has.T @ (left * rows), left @ rows / left.sum(), too_often=1)
        # Of phrases that are in the very same rows, the longest says most.
        best = min(range(len(phrases)), key=lambda at: (logs[at], -len(phrases[at])))
        if logs[best] >= math.log(FALSE_ALARMS / len(phrases)):
            break
        values, quoted = has[:, best].toarray().ravel(), f"“{phrases[best]}”"
        found.append(TableVariable(name, 1.0 * values, [f"no {quoted}", quoted], verb="has"))
        left[values > 0] = 0
    return found
