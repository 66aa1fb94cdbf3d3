"""task=assess: a run folder for a coverage estimate, on intervals that something else fixed."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from canet.assessors.inputs import midpoints
from canet.data.sets.dataset import Dataset
from canet.data.tables.novelty import Novelty
from canet.estimators.assessor import CoverageAssessor
from canet.estimators.scoring import without_open_midpoints
from canet.evaluation.findings import check_audit
from canet.experiments.scoring import numbered, scored_rows, with_exact_coverage
from canet.experiments.workspace import Workspace
from canet.metrics.intervals import hits

# The rows; and for each its lower bound, its upper bound, and perhaps another tool's estimate.
Intervals = tuple[Dataset, list[pd.Series]]


def with_one_width(data: Dataset, level: float) -> Intervals:
    bounds = data.one_width(level)
    data.notes.append(
        f"The intervals have one width around the true mean, and hold {level:.1%} of the "
        "training rows."
    )
    return data, [pd.Series(values) for values in bounds]


def assess_run(
    assessor: CoverageAssessor, load: Callable[[], Intervals], level: float, workspace: Workspace
) -> None:
    """``level`` is the coverage that the intervals claim.

    A generator has test rows. A table has none, and all its rows are scored out of fold.
    """
    with workspace.watching() as observer:
        data, columns = load()
        check_audit(data.features, data.columns, workspace.audit)
        assessor.columns, started = data.columns, time.process_time()
        X, y, lower, upper, *given = (
            each.iloc[data.train] for each in (data.features, data.target, *columns)
        )
        if given:
            assessor.adopt(X, y, lower, upper, given[0])
        else:
            assessor.fit(X, y, lower, upper, observer=observer)
        assessor.claim_level(level)
        seconds, scoring = time.process_time() - started, workspace.scoring(level)
        rows = _scored(assessor.validation_.set_axis(data.train[assessor.validation_.index]), data)
        facts: dict[str, Any] = {
            "level": level,
            "constant": float(hits(rows).mean()),
            "train_rows": len(rows),
            "fit_cpu_seconds": round(seconds, 2),
            "notes": data.notes + assessor.describe(),
        }
        tables, kind = {}, "rows" if given else "out-of-fold rows"
        if len(data.test):
            facts |= {"split": data.split, "validation": scoring.metrics(assessor, rows)}
            tables["validation"], kind = numbered(rows, data), "test rows"
            rows = _scored(_test_rows(assessor, data, columns), data)
        metrics = without_open_midpoints(scoring.metrics(assessor, rows, data))
        facts.setdefault("validation", metrics)
        facts |= {"test_rows": len(rows), "scored_on": f"{len(rows):,} {kind}"}
        if why := assessor.state_.why_unsaved():
            facts["unsaved"] = why
            facts["notes"].append(f"There is no model/ folder: {why}.")
        tables |= {"predictions": numbered(rows, data)} | scoring.tables(assessor, rows, data)
        workspace.publish(assessor, data, observer, facts, metrics, tables)


def _scored(rows: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    rows = scored_rows(rows, data)
    return with_exact_coverage(rows, data.features.iloc[rows.index], data)


def _test_rows(assessor: CoverageAssessor, data: Dataset, bounds: list[pd.Series]) -> pd.DataFrame:
    lower, upper = (np.asarray(each)[data.test] for each in bounds)
    coverage = assessor.predict(data.features.iloc[data.test], lower, upper, novelty=Novelty())
    middle = midpoints(lower, upper, assessor.schema_.scale)
    columns = {"lower": lower, "upper": upper, "prediction": middle, "coverage": coverage}
    return pd.DataFrame(columns, index=data.test)
