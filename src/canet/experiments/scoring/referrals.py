"""Which rows are referred, as tables for a run's folder."""

import numpy as np
import pandas as pd

from canet.data.schemes import sample_rows
from canet.data.sets.dataset import Dataset
from canet.data.tables.encoding import Encoder
from canet.evaluation.variables import in_words, output_variables, partition, table_variables
from canet.metrics.clusters import Clusters
from canet.metrics.verdict import Observed

_MOST_ROWS, _LEAST_ROWS, _MOST_CATEGORIES = 20_000, 5, 200
_EXAMPLES, _EXAMPLE_COLUMNS = 10, 12
_COLUMNS = ["column", "group", "rows", "referred", "referred_low", "referred_high"]


def referral_tables(encoder: Encoder, data: Dataset, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """``rows`` are scored rows with the column ``accepted``."""
    some = rows.iloc[sample_rows(len(rows), _MOST_ROWS)]
    return {"referrals": _by_group(encoder, data, some), "referred_rows": _least_sure(data, rows)}


def _by_group(encoder: Encoder, data: Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    """The share referred in each category, and in each fifth of a column of numbers."""
    referred, clusters, lines = ~rows["accepted"].to_numpy(bool), Clusters.of(rows), []
    prediction, _ = output_variables(rows)
    for variable in (*table_variables(data.features.iloc[rows.index], encoder), prediction):
        if len(variable.labels or ()) > _MOST_CATEGORIES:
            continue
        for condition in partition(variable, 5):
            if _LEAST_ROWS <= (count := int((own := condition.holds()).sum())) < len(rows):
                share = Observed.of(referred[own], clusters.take(own))[:3]
                lines.append((variable.name, in_words(condition), count, *share))
    # By the lower limit, or a few rows that all happen to be referred would come first.
    table = pd.DataFrame(lines, columns=_COLUMNS)
    return table.sort_values("referred_low", ascending=False, kind="stable")


def _least_sure(data: Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    """With their first columns, and their places in the table."""
    rows = rows[~rows["accepted"].to_numpy(bool)].nsmallest(_EXAMPLES, "coverage")
    figures = {
        "(row)": np.asarray(data.target.index[rows.index]),
        "(coverage)": rows["coverage"].to_numpy(),
        "(prediction)": rows["prediction"].to_numpy(),
        "(outcome)": rows["y"].to_numpy(),
    }
    shown = data.features.iloc[rows.index].dropna(axis=1, how="all").iloc[:, :_EXAMPLE_COLUMNS]
    return pd.concat([pd.DataFrame(figures), shown.reset_index(drop=True)], axis=1)
