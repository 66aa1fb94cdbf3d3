"""The verdict of task=predict on those of a file's rows that already have an outcome."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from canet.errors import CaNetError
from canet.evaluation.evaluation import Evaluation, Metrics
from canet.experiments.outcomes import target_column, with_outcomes
from canet.experiments.predicting.answers import Answers, Chunk
from canet.experiments.predicting.request import Request
from canet.experiments.scoring.tolerances import accepted_metrics
from canet.monitoring.drift import DriftTest
from canet.monitoring.verdict import DriftVerdict, judge_drift
from canet.predictions.intervals import Intervals

_MOST_ROWS = 5_000_000


class Judged(NamedTuple):
    rows: pd.DataFrame | None = None
    metrics: Metrics | None = None
    verdict: DriftVerdict | None = None


@dataclass
class KnownOutcomes:
    answers: Answers
    target: str | None  # None: the column that the model was trained on, if the file has it
    count: int = 0
    refusal: str = ""  # The intervals are still written if the outcomes cannot be read.
    warnings: set[str] = field(default_factory=set)
    parts: list[pd.DataFrame] = field(default_factory=list)

    def add(self, chunk: Chunk, rows: pd.DataFrame, start: int) -> None:
        """``start`` is the position in the file of the chunk's first row."""
        if self.refusal or self.count >= _MOST_ROWS:
            return
        try:
            known = self._known(chunk, rows)
        except CaNetError as error:
            self.refusal = f"the file was not scored: {error}"
        else:
            self.parts.append(known.set_axis(start + known.index))
            self.count += len(known)

    def _known(self, chunk: Chunk, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows that can be judged, by their position in the chunk."""
        model, (cells, features, reader) = self.answers.model, chunk
        target = target_column(model, cells, self.target)
        y = reader.numbers(cells[target]) if target else pd.Series(np.nan, cells.index)
        known = np.flatnonzero(y.notna() & rows["lower"].notna() & rows["upper"].notna())
        if not len(known):
            return rows[:0].filter(Intervals._fields).reset_index(drop=True)
        model.source_.require_seen_outcomes("scores here", "use task=test")
        cells, features, y = cells.iloc[known], features.iloc[known], y.iloc[known]
        data = with_outcomes(model, "", cells, features, y, reader)
        rows = rows.iloc[known].filter([*Intervals._fields, "accepted"]).reset_index(drop=True)
        rows = self.answers.scored(rows, data)
        return rows.set_axis(known[rows.index]).dropna(subset=rows.columns.intersection(["moment"]))

    def judged(self, request: Request, name: str) -> Judged:
        """As an update would judge them, but the drift test's new state is not kept."""
        if self.refusal or not self.count:
            return Judged()
        model, level = self.answers.model, self.answers.level
        rows = pd.concat([part for part in self.parts if len(part)])
        self.parts.clear()
        evaluation = Evaluation(rows, level, model.schema_.target_sd, request.binning)
        metrics = evaluation.metrics | accepted_metrics(evaluation)
        if request.side != "both":
            metrics |= dict.fromkeys(("iw", "iw_std", "interval_score"))
        if request.within is not None:  # These bounds were not made for the level.
            return Judged(rows, metrics | dict.fromkeys(("interval_score", "brier_skill_level")))
        updates = model.updates_
        test, tracked = (
            (updates.drift, updates.adaptation.level) if updates else (DriftTest(), level)
        )
        verdict = judge_drift(evaluation, model.schema_, test, tracked, name)
        return Judged(rows, metrics, self.answers.advised(verdict))
