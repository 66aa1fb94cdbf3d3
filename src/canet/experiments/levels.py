"""``levels``: one fit, scored at further levels."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.data.tables.novelty import Novelty
from canet.errors import CaNetError
from canet.estimators.interface import IntervalMethod
from canet.experiments.scoring import Scoring, in_turn, scored_rows
from canet.metrics.clusters import Clusters
from canet.metrics.intervals import hits, score
from canet.metrics.verdict import Observed

_FIGURES = ("iw", "iw_std", "interval_score", "ac", "ece1")


def level_results(
    method: IntervalMethod[Any],
    data: Dataset,
    test: pd.DataFrame,
    scoring: Scoring,
    levels: Sequence[float],
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Tables and warnings."""
    if not levels:
        return {}, []
    if not len(test):
        return {}, ["levels are scored on test rows, and there are none; raise data.test_share"]
    lines = [_figures(method, test, scoring)]
    refused: dict[str, list[str]] = {}
    for level in sorted(set(levels) - {scoring.level}):
        try:
            method.check_level(level)
            rows = _test_rows(method, data, level)
        except CaNetError as error:
            refused.setdefault(str(error), []).append(f"{level:g}")
        else:
            lines.append(_figures(method, rows, scoring._replace(level=level)))
    warnings = [f"levels.csv leaves out {', '.join(own)}: {why}" for why, own in refused.items()]
    return {"levels": pd.DataFrame(lines).sort_values("level")}, warnings


def _test_rows(method: IntervalMethod[Any], data: Dataset, level: float) -> pd.DataFrame:
    parts = [
        model.predict_interval(data.features.iloc[own], level, novelty=Novelty()).set_axis(own)
        for own, model in in_turn(method, data)
    ]
    return scored_rows(pd.concat(parts), data)


def _figures(method: IntervalMethod[Any], rows: pd.DataFrame, scoring: Scoring) -> dict[str, Any]:
    held = Observed.of(hits(rows), Clusters.of(rows))
    scores = score(rows, scoring.level, method.schema_.target_sd, scoring.binning)
    line = {"level": scoring.level, "cp": held.share, "cp_low": held.low, "cp_high": held.high}
    return line | {name: scores[name] for name in _FIGURES}
