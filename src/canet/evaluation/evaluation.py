"""How predictions fared against their outcomes. The terminal, the files and the page all show this.

Each answer is computed when it is first asked for, and kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from canet.data.sampling import sample_rows
from canet.data.tables.encoding import Encoder
from canet.errors import CaNetError
from canet.evaluation.findings import diagnose, worst_rows
from canet.evaluation.variables import TableVariable, series_variable
from canet.metrics.calibration import Binning, auroc, skill_over_constants
from canet.metrics.censoring import judged_rows
from canet.metrics.clusters import Clusters
from canet.metrics.conditional import CONDITIONAL_METRICS, MOST_GROUPED_ROWS, conditional_scores
from canet.metrics.groups import by_group
from canet.metrics.intervals import hits, score
from canet.metrics.verdict import Observed, Verdict

Metrics = dict[str, float | None]  # None stands for a figure that is undefined.
_FORESEEN = 0.01  # how far coverage may clearly lie above its mean estimate
_LEAST_OF_EACH = 5  # hits and misses, on which to judge the estimate


class Skill(NamedTuple):
    """Whether the coverage estimate tells safe intervals from risky ones."""

    verdict: Literal[
        "absent", "constant", "few outcomes", "few clusters", "better", "worse", "unclear"
    ]
    brier: float = np.nan  # the skill over the best one figure for all rows
    margin: float = np.nan  # of its 95% limits


@dataclass(frozen=True, eq=False)
class Evaluation:
    """``given`` has ``y``, ``lower``, ``upper`` and ``coverage``, and any columns rows count by."""

    given: pd.DataFrame
    level: float
    target_sd: float = 0.0
    binning: Binning | None = None

    def __len__(self) -> int:
        return len(self.given)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Those whose hit is known. Where outcomes are censored, they are weighted to make up."""
        rows = judged_rows(self.given)
        if len(self.given) and not len(rows):
            raise CaNetError(
                "no row was followed long enough to tell whether its interval held; score more "
                "rows, or wait for more outcomes"
            )
        return rows

    @cached_property
    def hit(self) -> np.ndarray:
        return hits(self.rows)

    @cached_property
    def clusters(self) -> Clusters:
        return Clusters.of(self.rows)

    @cached_property
    def coverage(self) -> Observed:
        return Observed.of(self.hit, self.clusters)

    @property
    def verdict(self) -> Verdict:
        return self.coverage.verdict(self.level)

    @cached_property
    def excess_cause(self) -> Literal["", "unbounded", "tied"]:
        """Why more than the level is held, if the model foresaw it and the outcomes force it."""
        rows, mean, low = self.rows, self.clusters.mean, self.coverage.low
        if self.verdict != "over" or low > mean(rows["coverage"]) + _FORESEEN:
            return ""
        if "censored" in rows and np.isinf(rows["upper"]).any():
            return "unbounded"
        tied = mean((rows["y"] == rows["lower"]) | (rows["y"] == rows["upper"]))
        return "tied" if mean(self.hit) - tied <= self.level else ""

    @cached_property
    def metrics(self) -> Metrics:
        return score(self.given, self.level, self.target_sd, self.binning)

    @cached_property
    def skill(self) -> Skill:
        estimate, hit = self.rows["coverage"].to_numpy(float), self.hit
        if np.isnan(estimate).any():
            return Skill("absent")
        if len(self) > 1 and np.ptp(estimate) < 1e-9:
            return Skill("constant")
        if min(hit.sum(), (~hit).sum()) < _LEAST_OF_EACH:
            return Skill("few outcomes")
        if self.clusters.too_few:
            return Skill("few clusters")
        brier, error = skill_over_constants(estimate, hit, self.clusters)
        margin = 1.96 * error
        if brier > margin and auroc(estimate, hit, self.clusters.weight) > 0.5:
            return Skill("better", brier, margin)
        return Skill("worse" if brier < -margin else "unclear", brier, margin)


@dataclass(frozen=True, eq=False, kw_only=True)
class TableEvaluation(Evaluation):
    """With the table that the rows are from, it also says in which rows the intervals fail."""

    features: pd.DataFrame  # The index of ``rows`` holds positions in it.
    encoder: Encoder
    audit: Sequence[str] = ()
    most_miss: float = 1.0  # how many times the level's share of misses the model may plan

    @cached_property
    def conditional_metrics(self) -> Metrics:
        """How coverage varies with the features, which has no weighted form."""
        if "weight" in self.rows or not len(self) or not self.encoder.columns:
            return dict.fromkeys(CONDITIONAL_METRICS)
        some = sample_rows(len(self), MOST_GROUPED_ROWS)
        rows = self.rows.iloc[some]
        inputs = self.encoder.transform(self.features.iloc[rows.index])[0]
        widths = (rows["upper"] - rows["lower"]).to_numpy()
        return conditional_scores(inputs, widths, self.hit[some], self.level)

    @cached_property
    def _diagnosis(self) -> dict[str, pd.DataFrame]:
        own = self.features.iloc[self.rows.index]
        return diagnose(self.encoder, own, self.rows, self.level, self.audit, self.most_miss)

    @property
    def findings(self) -> pd.DataFrame:
        """The groups of rows that fall short, and those that were audited."""
        return self._diagnosis["findings"]

    @cached_property
    def series(self) -> TableVariable | None:
        """Each row's, if columns name them."""
        if not (self.encoder.rules.series and len(self)):
            return None
        return series_variable(self.features.iloc[self.rows.index], self.encoder)

    def tables(self, numbers: pd.Index) -> dict[str, pd.DataFrame]:
        """Where the intervals hold and fail. ``numbers`` name the rows of ``features``."""
        rows, own = self.rows, self.features.iloc[self.rows.index]
        step = len(rows) // MOST_GROUPED_ROWS + 1
        return self._diagnosis | {
            "groups": by_group(rows[::step], self.encoder.groupings(own[::step]), self.level),
            "worst_rows": worst_rows(own, rows, numbers[rows.index]),
        }
