"""task=train and task=tune: from a data set and a method to a run folder."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from canet.data.schemes import sample_rows
from canet.data.sets.dataset import Dataset
from canet.data.tables.novelty import Novelty
from canet.estimators.interface import IntervalMethod
from canet.evaluation.findings import check_audit
from canet.experiments.levels import level_results
from canet.experiments.row_details import row_details
from canet.experiments.scoring import (
    after_test,
    numbered,
    predicted_rows,
    scored_rows,
    with_exact_coverage,
)
from canet.experiments.tolerances import tolerance_results
from canet.experiments.workspace import Workspace
from canet.observer import Observer


def train_run(
    method: IntervalMethod[Any],
    load_data: Callable[[], Dataset],
    workspace: Workspace,
    epsilon: float | None = None,
) -> None:
    """Fit on the training rows and score on the test rows. With ``epsilon``, tune first."""
    workspace.asked.check(method)
    with workspace.watching() as observer:
        data = load_data()
        workspace.asked.distances(data)
        check_audit(data.features, data.columns, workspace.audit)
        # The built-in sets keep their published splits, in which copies cross to the test rows.
        method.columns = data.columns or {"copies": False}
        method.on_published_set, observer.checks_dependence = data.published, not data.published
        features, target = data.features.iloc[data.train], data.target.iloc[data.train]
        started = time.process_time()
        notes, tables, chosen = list(data.notes), {}, {}
        if epsilon is not None:
            if tuning := method.tune(features, target, epsilon, observer):
                chosen, tables["tuning"] = tuning.settings, tuning.trace
                method.set_params(**chosen)
                notes.append(tuning.note)
                workspace.warnings += tuning.unmet
            else:
                notes.append(f"{method.kind} has nothing for task=tune to find.")
        method.fit(features, target, observer=observer)
        seconds = time.process_time() - started

        validation = method.validation_.set_axis(data.train[method.validation_.index])
        validation = scored_rows(validation, data)
        facts: dict[str, Any] = {
            "train_rows": len(target),
            "validation": workspace.scoring(method.level).metrics(method, validation),
            "tuned_overrides": [f"model.{key}={value:g}" for key, value in chosen.items()],
            "fit_cpu_seconds": round(seconds, 2),
            "notes": notes + method.describe(),
        }
        if why := method.why_unsaved():
            facts["unsaved"] = why
            facts["notes"].append(f"There is no model/ folder: {why}.")
        tables["validation"] = numbered(validation, data)
        scored_run(method, data, method.level, facts, tables, workspace, observer, validation)


def scored_run(
    method: IntervalMethod[Any],
    data: Dataset,
    level: float,
    facts: dict[str, Any],
    tables: dict[str, pd.DataFrame],
    workspace: Workspace,
    observer: Observer,
    validation: pd.DataFrame | None = None,
) -> None:
    """Score a fitted method on the test rows, and publish that with what is known already."""
    novelty, scoring = Novelty(), workspace.scoring(level)
    at_tolerance: dict[str, float | None] = {}
    if workspace.asked.given:
        found = tolerance_results(method, data, level, workspace.asked, workspace.binning)
        facts["tolerance"], at_tolerance = found.facts, found.metrics
        tables |= found.tables
        workspace.warnings += found.warnings
        if not len(data.test):  # metrics.json holds test figures only.
            facts["validation"] |= at_tolerance
            at_tolerance = dict.fromkeys(at_tolerance)
    test = predicted_rows(method, data, level, novelty)
    workspace.warnings += [f"of the test rows, {message}" for message in novelty.messages()]
    by_level, left_out = level_results(method, data, test, scoring, workspace.levels)
    tables |= by_level
    workspace.warnings += left_out
    shown = test if len(test) or validation is None else validation
    tables |= {"predictions": numbered(test, data)} | scoring.tables(method, shown, data)
    after, trained = after_test(method, data), "tested_model" not in facts
    predict = partial(after.predict_interval, level=level, novelty=Novelty())
    own = method.source_.findings(after.source_, data, test, level, predict, trained)
    facts |= own.facts | {"notes": facts["notes"] + own.notes}
    tables |= own.tables
    if not own.tables and (band := _band(method, data, level)) is not None:
        tables["band"], tables["points"] = band, _points(data, shown)
    facts |= {
        "split": data.split,
        "level": level,
        "constant": level,
        "test_rows": len(test),
        "scored_on": f"{len(shown):,} {'test' if len(test) else 'training'} rows",
    }
    metrics = scoring.metrics(method, test, data) | at_tolerance
    listed, details = row_details(method, data, test, level, explains=workspace.report)
    if listed and after.source_ is not method.source_:
        listed["row_details"]["lost"] = "they need the model's history from before the test"
    workspace.publish(after, data, observer, facts | listed, metrics, tables | details)


def _band(method: IntervalMethod[Any], data: Dataset, level: float) -> pd.DataFrame | None:
    """Intervals along the only feature, if there is only one."""
    x = data.features.iloc[data.train if len(data.train) else data.test, 0]
    if data.features.shape[1] > 1 or not pd.api.types.is_float_dtype(x):
        return None
    grid = pd.Series(np.linspace(x.min(), x.max(), 400), name=x.name)
    rows = method.predict_interval(grid.to_frame(), level, novelty=Novelty())
    return with_exact_coverage(rows, grid.to_frame(), data).assign(x=grid)


def _points(data: Dataset, shown: pd.DataFrame) -> pd.DataFrame:
    some = shown.iloc[sample_rows(len(shown), 2000)]
    return some[["y", "lower", "upper"]].assign(x=data.features.iloc[some.index, 0].to_numpy())
