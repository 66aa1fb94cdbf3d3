"""task=assess: a run folder for intervals that another tool made."""

from typing import Any

from canet.datasets.table import load_intervals
from canet.diagnostics.findings import check_audit
from canet.estimators.assessor import CoverageAssessor
from canet.metrics.intervals import hits
from canet.runs.scoring import numbered, scored_rows
from canet.runs.workspace import Workspace


def assess_run(
    assessor: CoverageAssessor, table: dict[str, Any], level: float, workspace: Workspace
) -> None:
    """``level`` is the coverage that the intervals claim."""
    with workspace.watching() as monitor:
        data, lower, upper = load_intervals(**table)
        check_audit(data.features, data.columns, workspace.audit)
        assessor.columns = data.columns
        rows = assessor.fit(data.features, data.target, lower, upper, monitor=monitor).validation_
        assessor.claim_level(level)
        rows, scoring = scored_rows(rows, data), workspace.scoring(level)
        metrics = scoring.metrics(assessor, rows, data)
        if metrics["iw"] is None:  # One-sided intervals have no midpoint to score.
            metrics |= dict.fromkeys(("mae", "rmse", "bias"))
        facts = {
            "level": level,
            "constant": float(hits(rows).mean()),
            "train_rows": len(rows),
            "test_rows": len(rows),
            "scored_on": f"{len(rows):,} out-of-fold rows",
            "validation": metrics,
            "notes": data.notes + assessor.describe(),
        }
        tables = {"predictions": numbered(rows, data)} | scoring.tables(assessor, rows, data)
        workspace.publish(assessor, data, monitor, facts, metrics, tables)
