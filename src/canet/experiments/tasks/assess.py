"""task=assess: a run folder for a coverage estimate, on intervals that something else fixed."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from canet.assessors.inputs import midpoints
from canet.data.sets.dataset import Dataset
from canet.data.tables.novelty import Novelty
from canet.estimators.assessor import CoverageAssessor
from canet.estimators.scoring import without_open_midpoints
from canet.evaluation.evaluation import TableEvaluation
from canet.experiments.scoring.rows import held_out_rows, numbered, scored_rows, with_exact_coverage
from canet.experiments.scoring.run import Contents, Run, unsaved
from canet.experiments.workspace import Workspace
from canet.observer import Observer

# The rows; and for each its lower bound, its upper bound, and perhaps another tool's estimate.
GivenIntervals = tuple[Dataset, list[pd.Series]]


def with_one_width(data: Dataset, level: float) -> GivenIntervals:
    bounds = data.one_width(level)
    data.notes.append(
        f"The intervals have one width around the true mean, and hold {level:.1%} of the "
        "training rows."
    )
    return data, [pd.Series(values) for values in bounds]


def assess_run(
    assessor: CoverageAssessor,
    load: Callable[[], GivenIntervals],
    level: float,
    workspace: Workspace,
) -> None:
    """``level`` is the coverage that the intervals claim.

    A generator has test rows. A table has none, and all its rows are scored out of fold.
    """
    with workspace.watching() as observer:
        data, columns = load()
        workspace.check(data)
        contents = _fit(assessor, data, columns, level, observer)
        contents.facts["data_digest"], data = data.digest(), workspace.disclosed(data, assessor)

        def evaluated(rows: pd.DataFrame) -> TableEvaluation:
            rows = with_exact_coverage(rows, data.features.iloc[rows.index], data)
            return workspace.evaluation(assessor, rows, data, level)

        shown = held_out = evaluated(held_out_rows(assessor.validation_, data))
        kind = "rows" if len(columns) > 2 else "out-of-fold rows"
        if len(data.test):
            contents.facts["split"] = data.split
            contents.tables["validation"] = numbered(held_out.rows, data)
            shown, kind = evaluated(_test_rows(assessor, data, columns)), "test rows"
        contents.metrics = without_open_midpoints(shown.metrics | shown.conditional_metrics)
        contents.validation = held_out.metrics if len(data.test) else contents.metrics
        contents.tables["predictions"] = numbered(shown.rows, data)
        contents.facts |= {
            "constant": held_out.coverage.share,
            "train_rows": len(held_out),
            "test_rows": len(shown),
            "scored_on": f"{len(shown):,} {kind}",
        }
        workspace.publish(Run(assessor, data, shown, contents), observer)


def _fit(
    assessor: CoverageAssessor,
    data: Dataset,
    columns: list[pd.Series],
    level: float,
    observer: Observer,
) -> Contents:
    assessor.columns, started = data.columns, time.process_time()
    X, y, lower, upper, *given = (
        each.iloc[data.train] for each in (data.features, data.target, *columns)
    )
    if given:
        assessor.adopt(X, y, lower, upper, given[0])
    else:
        assessor.fit(X, y, lower, upper, observer=observer)
    assessor.claim_level(level)
    facts = {"fit_cpu_seconds": round(time.process_time() - started, 2)}
    found = Contents(facts, notes=data.notes + assessor.describe())
    return found | unsaved(assessor.state_.why_unsaved())


def _test_rows(assessor: CoverageAssessor, data: Dataset, bounds: list[pd.Series]) -> pd.DataFrame:
    lower, upper = (np.asarray(each)[data.test] for each in bounds)
    coverage = assessor.predict(data.features.iloc[data.test], lower, upper, novelty=Novelty())
    middle = midpoints(lower, upper, assessor.schema_.scale)
    columns = {"lower": lower, "upper": upper, "prediction": middle, "coverage": coverage}
    return scored_rows(pd.DataFrame(columns, index=data.test), data)
