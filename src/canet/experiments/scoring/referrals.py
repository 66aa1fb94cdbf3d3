"""Which rows are referred, as tables for a run's folder."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from canet.data.sampling import sample_rows
from canet.data.sets.dataset import Dataset
from canet.data.tables.encoding import Encoder
from canet.evaluation.failures import Condition, find_failures
from canet.evaluation.phrases import telling_phrases
from canet.evaluation.variables import in_words, output_variables, partition, table_variables
from canet.metrics.clusters import Clusters
from canet.metrics.verdict import Observed

_MOST_ROWS, _LEAST_ROWS, _MOST_CATEGORIES = 20_000, 5, 200
_EXAMPLES, _EXAMPLE_COLUMNS = 10, 12
_COLUMNS = ["column", "group", "rows", "referred", "referred_low", "referred_high", "searched"]
_ANY_SHARE = 0.999  # As a level, it leaves each group to be compared with the remaining rows.


def referral_tables(encoder: Encoder, data: Dataset, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """``rows`` are scored rows with the column ``accepted``."""
    some = rows.iloc[sample_rows(len(rows), _MOST_ROWS)]
    return {"referrals": _by_group(encoder, data, some), "referred_rows": _least_sure(data, rows)}


def _by_group(encoder: Encoder, data: Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    """The groups that a search finds, and then each category, phrase, and fifth of a number.

    Each that is found stands without the rows of those before it, and so is no mere echo of them.
    """
    referred, clusters = ~rows["accepted"].to_numpy(bool), Clusters.of(rows)
    table = data.features.iloc[rows.index]
    columns, phrases = table_variables(table, encoder), telling_phrases(table, encoder, referred)

    def lines(groups: Iterable[Condition], searched: bool) -> Iterator[tuple[Any, ...]]:
        for group in groups:
            if _LEAST_ROWS <= (count := int((own := group.holds()).sum())) < len(rows):
                share = Observed.of(referred[own], clusters.take(own))[:3]
                yield group.variable.name, in_words(group), count, *share, searched

    # A referral follows from the row's cells, so rows of one unit are no less evidence.
    singly = Clusters(np.arange(len(rows)), "rows", clusters.weight)
    found = find_failures([*phrases, *columns], ~referred, _ANY_SHARE, singly, pairs=False)
    prediction, _ = output_variables(rows)
    listed = (each for each in (*columns, prediction) if len(each.labels or ()) <= _MOST_CATEGORIES)
    plain = [each for variable in listed for each in partition(variable, 5)]
    plain += [Condition(phrase, 0, 1) for phrase in phrases]
    # By the lower limit, or a few rows that all happen to be referred would come first.
    others = sorted(lines(plain, False), key=lambda line: -line[_COLUMNS.index("referred_low")])
    causes = lines((each.conditions[0] for each in found), True)
    return pd.DataFrame([*causes, *others], columns=_COLUMNS).drop_duplicates("group")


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
