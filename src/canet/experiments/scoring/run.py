"""What a run has found, on its way to the run's folder."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.estimators.base import TableEstimator
from canet.evaluation.evaluation import Metrics, TableEvaluation
from canet.model.additions import Additions


@dataclass
class Contents:
    """Each step of a run adds its part."""

    facts: dict[str, Any] = field(default_factory=dict)  # for run.json
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # by the name of their file
    metrics: Metrics = field(default_factory=dict)  # of the test rows only
    validation: Metrics = field(default_factory=dict)  # of the held-out training rows
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __or__(self, later: "Contents") -> "Contents":
        return Contents(
            self.facts | later.facts,
            self.tables | later.tables,
            self.metrics | later.metrics,
            self.validation | later.validation,
            self.notes + later.notes,
            self.warnings + later.warnings,
        )


def unsaved(why: str) -> Contents:
    """Nothing, unless there is a reason why the model cannot be saved."""
    if not why:
        return Contents()
    return Contents({"unsaved": why}, notes=[f"There is no model/ folder: {why}."])


@dataclass(frozen=True)
class Run:
    model: TableEstimator[Any]
    data: Dataset
    evaluation: TableEvaluation  # of the test rows, or else of the held-out training rows
    contents: Contents
    additions: Additions = field(default_factory=Additions)  # the source's own
