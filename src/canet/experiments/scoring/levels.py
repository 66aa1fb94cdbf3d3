"""``levels``: one fit, scored at further levels."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.data.tables.novelty import Novelty
from canet.errors import CaNetError
from canet.estimators.interface import IntervalMethod
from canet.evaluation.evaluation import Evaluation
from canet.experiments.scoring.rows import scored_rows
from canet.experiments.scoring.run import Contents

_FIGURES = ("iw", "iw_std", "interval_score", "ac", "ece1")


def at_levels(
    method: IntervalMethod[Any], data: Dataset, test: Evaluation, levels: Sequence[float]
) -> Contents:
    if not levels:
        return Contents()
    if not len(test):
        why = "levels are scored on test rows, and there are none; raise data.test_share"
        return Contents(warnings=[why])
    lines = [_figures(test)]
    refused: dict[str, list[str]] = {}
    for level in sorted(set(levels) - {test.level}):
        try:
            method.check_level(level)
            rows = _test_rows(method, data, level)
        except CaNetError as error:
            refused.setdefault(str(error), []).append(f"{level:g}")
        else:
            lines.append(_figures(Evaluation(rows, level, test.target_sd, test.binning)))
    warnings = [f"levels.csv leaves out {', '.join(own)}: {why}" for why, own in refused.items()]
    return Contents(tables={"levels": pd.DataFrame(lines).sort_values("level")}, warnings=warnings)


def _test_rows(method: IntervalMethod[Any], data: Dataset, level: float) -> pd.DataFrame:
    rows = method.predict_interval(data.features.iloc[data.test], level, novelty=Novelty())
    return scored_rows(rows.set_axis(data.test), data)


def _figures(evaluation: Evaluation) -> dict[str, float | None]:
    held = evaluation.coverage
    line = {"level": evaluation.level, "cp": held.share, "cp_low": held.low, "cp_high": held.high}
    return line | {name: evaluation.metrics[name] for name in _FIGURES}
