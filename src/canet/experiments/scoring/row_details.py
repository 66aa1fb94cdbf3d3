"""The test rows that a run's page lists, with reasons for the first of them."""

import itertools
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.data.tables.novelty import Novelty
from canet.data.tables.strings import TEXT
from canet.errors import CaNetError, CaNetWarning
from canet.estimators.interface import IntervalMethod
from canet.evaluation.explanations import TYPICAL, explain_rows, reasons
from canet.experiments.scoring.run import Contents

_MOST_ROWS, _MOST_COLUMNS, _LONGEST = 2_000, 12, 80
_EXTREMES = 10  # So many of the widest intervals, and of the furthest misses, are explained early.
_COMPARED = 4  # typical rows, each of which gives two permutations
_PREDICTIONS = 12_000  # that a run spends on reasons, which is about a tenth of a small fit's time
_LEAST_EXPLAINED = 10


def row_details(
    method: IntervalMethod[Any], data: Dataset, test: pd.DataFrame, level: float, explains: bool
) -> Contents:
    if not len(test) or "censored" in test or not np.isfinite(test["upper"] - test["lower"]).all():
        return Contents()
    order, extremes = _order(test)
    parts: list[pd.DataFrame] = []
    # Scoring has warned of these rows already, and a finished fit must not be lost to a refusal.
    with suppress(CaNetError), warnings.catch_warnings(action="ignore", category=CaNetWarning):
        if explains and method.typical_:
            parts.append(_shares(method, data, order, level))
    rows, features = test.loc[order], data.features.iloc[order].set_axis(order)
    ours = rows[["y", "lower", "upper", "prediction", "coverage"]].rename(columns={"y": "outcome"})
    ours = ours.assign(typical_width=np.nan, why="")
    ours.insert(0, "row", data.target.index[order])
    facts: dict[str, Any] = {"has_background": bool(method.typical_)}
    tables, names = {}, list(features.columns[features.notna().any()])
    if parts:
        shares = pd.concat(parts)
        ours["typical_width"] = shares[TYPICAL]
        ours["why"] = reasons(shares, features.loc[shares.index])
        # The extremes would tilt the mean of a sample.
        drawn = shares.drop(extremes, errors="ignore") if len(shares) < len(test) else shares
        sizes = (drawn if len(drawn) else shares).drop(columns=TYPICAL).abs().mean()
        sizes = sizes.sort_values(ascending=False, kind="stable")
        tables["shares"] = sizes.rename_axis("column").reset_index(name="mean_absolute")
        facts["averaged_rows"] = len(drawn) or len(shares)
        names.sort(key=lambda name: -sizes.get(name, 0))
    shown = features[[name for name in features if name in names[:_MOST_COLUMNS]]]
    shown = pd.DataFrame({name: _short(cells) for name, cells in shown.items()}, order)
    facts["numbers"] = [pd.api.types.is_numeric_dtype(kind) for kind in shown.dtypes]
    table = pd.concat([ours.rename(columns="({})".format), shown], axis=1)
    # A page that cannot hold all rows keeps the first.
    tables["row_details"] = table.iloc[np.argsort(ours["typical_width"].isna(), kind="stable")]
    return Contents({"row_details": facts}, tables)


def _order(test: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """The rows to list, with random ones and extremes in turn at first; and those extremes."""
    outside = np.maximum(test["lower"] - test["y"], test["y"] - test["upper"])
    widest = (test["upper"] - test["lower"]).nlargest(_EXTREMES).index
    furthest = outside[outside > 0].nlargest(_EXTREMES).index
    drawn = np.random.default_rng(0).permutation(test.index)[:_MOST_ROWS]
    turns = itertools.zip_longest(drawn[::2], widest, drawn[1::2], furthest)
    order = dict.fromkeys(at for turn in turns for at in turn if at is not None)
    return pd.Index(list(order)[:_MOST_ROWS]), widest.union(furthest)


def _shares(
    method: IntervalMethod[Any], data: Dataset, order: pd.Index, level: float
) -> pd.DataFrame:
    assert method.typical_
    each = 2 * _COMPARED * (len(method.schema_.encoder.columns) + 1)
    explained = order[: max(_PREDICTIONS // each, _LEAST_EXPLAINED)]
    table = method.new_table(data.features.iloc[explained]).set_axis(explained)
    inputs, compared = method.read(table, Novelty()), method.typical_[:_COMPARED]
    return explain_rows(method, table, inputs, compared, "width", level)


def _short(cells: pd.Series) -> pd.Series:
    is_flag = pd.api.types.is_bool_dtype(cells)
    if pd.api.types.is_numeric_dtype(cells) and not is_flag:
        return cells
    texts = cells.astype(TEXT).str.lower() if is_flag else cells.astype(TEXT)
    texts = texts.where(cells.notna(), "")
    texts = texts.where(texts.str.len() <= _LONGEST, texts.str[: _LONGEST - 1] + "…")
    return texts.str.replace(r"[\x00-\x1f]+", " ", regex=True)
