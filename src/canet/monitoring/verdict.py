"""The verdict on new rows with outcomes: coverage, drift, and whether to refit."""

import math
from dataclasses import dataclass

import numpy as np

from canet.data.tables.encoding import Schema
from canet.evaluation.evaluation import Evaluation
from canet.evaluation.words import coverage_in_words, skill_in_words
from canet.monitoring.counting import spelt_moment, time_column
from canet.monitoring.drift import DriftTest


@dataclass(frozen=True)
class DriftVerdict:
    evaluation: Evaluation
    drift: str
    test: DriftTest

    @property
    def coverage(self) -> str:
        count = len(self.evaluation)
        return coverage_in_words(self.evaluation, f"{count:,} new {'rows' if count > 1 else 'row'}")

    @property
    def lines(self) -> list[str]:
        return [self.coverage, self.drift, skill_in_words(self.evaluation)]


def judge_drift(
    evaluation: Evaluation, schema: Schema, test: DriftTest, tracked: float, source: str
) -> DriftVerdict:
    """The rows are as they were predicted, by their position in ``source``.

    Updates would hide a drift by making up for it, so the test reads ``fitted_hit``: whether the
    interval at the ``tracked`` level would have held without them.
    """
    rows, level, clusters = evaluation.rows, evaluation.level, evaluation.clusters
    missed = ~rows["fitted_hit"].to_numpy(bool)

    def name(step: int) -> str:
        first = int(np.argmax(clusters.index == step))
        if not (clusters.in_time and (time := time_column(schema.encoder))):
            return f"row {rows.index[first] + 1:,} of {source}"
        return spelt_moment(time, rows["moment"].iloc[first])

    sizes = np.bincount(clusters.index)
    test = test.after(clusters.means(missed), sizes, tracked, clusters.in_time, name)
    if test.alarm:
        drift = f"Drift: the model as fitted has missed too often since about {test.onset}. "
        nearly_held = evaluation.coverage.share >= level - (1 - level) / 2
        made_up = nearly_held and clusters.mean(missed) > 1.5 * (1 - level)
        drift += (
            "Updates are making up for it; refit on recent rows when you can."
            if made_up and level == tracked
            else "Refit on recent rows; until then, updates adapt the intervals."
        )
    elif evaluation.verdict == "short" or _many(missed, tracked) or _many(~evaluation.hit, level):
        drift = "No drift is established yet. Keep updating, and refit if the shortfall lasts."
    elif test.ever_alarmed:
        drift = "These rows no longer show the earlier drift. Keep updating; refit if it returns."
    elif test.steps < 10:
        drift = f"No drift is established, but there are too few {clusters.counted} so far to tell."
    else:
        drift = "No drift was found, so there is no need to refit."
    return DriftVerdict(evaluation, drift, test)


def _many(missed: np.ndarray, level: float) -> bool:
    """Whether the misses would be too many, were the rows independent."""
    return bool(missed.mean() > 1 - level + 2 * math.sqrt(level * (1 - level) / len(missed)))
