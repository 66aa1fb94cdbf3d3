"""Scoring a fitted method on the test rows, for task=train and task=test alike."""

from dataclasses import replace
from functools import partial
from typing import Any

from canet.data.sets.dataset import Dataset
from canet.data.tables.novelty import Novelty
from canet.estimators.interface import IntervalMethod
from canet.evaluation.evaluation import TableEvaluation
from canet.evaluation.too_good import too_good
from canet.experiments.scoring.band import along_the_feature
from canet.experiments.scoring.levels import at_levels
from canet.experiments.scoring.own_metrics import own_metrics
from canet.experiments.scoring.pictures import pictures
from canet.experiments.scoring.row_details import row_details
from canet.experiments.scoring.rows import after_test, before_test, numbered, predicted_rows
from canet.experiments.scoring.run import Contents, Run
from canet.experiments.scoring.series import by_series
from canet.experiments.scoring.survival import survival
from canet.experiments.scoring.tolerances import at_tolerance
from canet.experiments.workspace import Workspace


def evaluate(
    method: IntervalMethod[Any],
    data: Dataset,
    level: float,
    workspace: Workspace,
    known: Contents,
    validation: TableEvaluation | None = None,
) -> Run:
    """``known`` is of the fit. Only a method that this run has fitted has a ``validation``."""
    digest, data = data.digest(), workspace.disclosed(data, method)
    method = before_test(method, data) if validation is not None else method
    tolerance = at_tolerance(method, data, level, workspace.asked, workspace.binning)
    novelty = Novelty()
    test = workspace.evaluation(method, predicted_rows(method, data, level, novelty), data, level)
    shown, kind = (test, "test") if len(test) or validation is None else (validation, "training")
    contents = known | Contents(
        facts={
            "data_digest": digest,
            "split": data.split,
            "constant": level,
            "test_rows": len(test),
            "scored_on": f"{len(shown):,} {kind} rows",
        },
        tables={"predictions": numbered(test.given, data)},
        metrics=test.metrics | test.conditional_metrics,
    )
    contents |= tolerance | _forecast_in_doubt(method, data)
    contents.warnings += [f"of the test rows, {message}" for message in novelty.messages()]
    contents |= at_levels(method, data, test, workspace.levels)
    contents |= own_metrics(workspace.metrics, test.rows) | pictures(data, test.rows)

    after, trained = after_test(method, data), validation is not None
    predict = partial(after.predict_interval, level=level, novelty=Novelty())
    additions = method.source_.additions(after.source_, data, test.rows, level, predict, trained)
    contents |= Contents(additions.facts, additions.tables, notes=additions.notes)
    series, lines = by_series(test)
    curves, on_curves = survival(method, data, test, validation)
    contents |= series | curves
    additions = replace(additions, verdict=additions.verdict + lines + on_curves)
    if additions.any_row:
        contents |= along_the_feature(method, data, shown)

    listed = row_details(method, data, test.rows, level, explains=workspace.report)
    if listed.facts and additions.why_not_later:
        listed.facts["row_details"]["lost"] = additions.why_not_later
    return Run(after, data, shown, contents | listed, additions)


def _forecast_in_doubt(method: IntervalMethod[Any], data: Dataset) -> Contents:
    rows = data.train if len(data.train) else data.test
    table = method.new_table(data.features.iloc[rows])
    if not (found := too_good(method.schema_.encoder, table, data.target.to_numpy(float)[rows])):
        return Contents()
    return Contents({"too_good": found._asdict() | {"words": str(found)}})
