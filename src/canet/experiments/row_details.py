"""The test rows that a run's page lists, with reasons for as many as the run can afford."""

import itertools
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.data.tables.strings import TEXT
from canet.errors import CaNetError, CaNetWarning
from canet.estimators.interface import IntervalMethod
from canet.evaluation.explanations import TYPICAL, reasons

_MOST_ROWS, _MOST_COLUMNS, _LONGEST = 2_000, 12, 80
_EXTREMES = 10  # So many of the widest intervals, and of the furthest misses, are explained early.
_PERMUTATIONS = 8
# Of the run's CPU time so far. The limit is a fifth of all, and the table and estimates need some.
_TIME_SHARE = 0.15
_MOST_STARTUP = 3.0
_runs = itertools.count()


def run_start() -> float:
    """In CPU seconds. Starting Python is part of a process's first run."""
    now = time.process_time()
    return now if next(_runs) else max(now - _MOST_STARTUP, 0)


@dataclass
class Allowance:
    """The time for explaining. It is measured, as methods differ a thousandfold in speed."""

    until: float  # in CPU seconds
    row_seconds: float

    @classmethod
    def after(cls, started: float, prediction_seconds: float, columns: int) -> "Allowance":
        """``prediction_seconds`` is what one test row took."""
        now = time.process_time()
        row_seconds = prediction_seconds * _PERMUTATIONS * (columns + 1)
        return cls(now + _TIME_SHARE * (now - started), row_seconds)

    def rows(self) -> int:
        """How many to explain next. Half of the time is kept, in case the estimate is too low."""
        return int((self.until - time.process_time()) / 2 / max(self.row_seconds, 1e-6))


def row_details(
    method: IntervalMethod[Any],
    data: Dataset,
    test: pd.DataFrame,
    level: float,
    allowance: Allowance,
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """Facts and tables. ``method`` is a copy from before the ``test`` rows were scored."""
    if not len(test) or not np.isfinite(test["upper"] - test["lower"]).all():
        return {}, {}
    order, extremes = _order(test)
    parts: list[pd.DataFrame] = []
    # Scoring has warned of these rows already, and a finished fit must not be lost to a refusal.
    with suppress(CaNetError), warnings.catch_warnings(action="ignore", category=CaNetWarning):
        for part in _shares(method, data, order, level, allowance) if method._background() else ():
            parts.append(part)
    rows, features = test.loc[order], data.features.iloc[order].set_axis(order)
    ours = rows[["y", "lower", "upper", "prediction", "coverage"]].rename(columns={"y": "outcome"})
    ours = ours.assign(typical_width=np.nan, why="")
    ours.insert(0, "row", data.target.index[order])
    facts: dict[str, Any] = {"has_background": bool(method._background())}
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
    return {"row_details": facts}, tables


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
    method: IntervalMethod[Any], data: Dataset, order: pd.Index, level: float, allowance: Allowance
) -> Iterator[pd.DataFrame]:
    """A forecaster goes through the test rows again, so that each has the history that it had."""
    if allowance.rows() < 1:
        return
    for window in method._windows(data.features.iloc[data.test]):
        own = data.test[window]
        left = order[order.isin(own)]
        while len(left) and (count := allowance.rows()) > 0:
            some, left, started = left[:count], left[count:], time.process_time()
            shares = method._explained(data.features.iloc[some], "width", level, _PERMUTATIONS)
            allowance.row_seconds = (time.process_time() - started) / len(some)
            yield shares.set_axis(some)
        if allowance.rows() < 1 or len(own) == len(data.test):
            return
        method._with_history(data.features.iloc[own], data.target.to_numpy(float)[own])


def _short(cells: pd.Series) -> pd.Series:
    is_flag = pd.api.types.is_bool_dtype(cells)
    if pd.api.types.is_numeric_dtype(cells) and not is_flag:
        return cells
    texts = cells.astype(TEXT).str.lower() if is_flag else cells.astype(TEXT)
    texts = texts.where(cells.notna(), "")
    texts = texts.where(texts.str.len() <= _LONGEST, texts.str[: _LONGEST - 1] + "…")
    return texts.str.replace(r"[\x00-\x1f]+", " ", regex=True)
