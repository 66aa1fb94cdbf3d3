"""task=train and task=tune: load the data, fit, evaluate on the test rows, and publish."""

import time
from typing import Any

from canet.estimators.interface import IntervalMethod
from canet.experiments.evaluate import evaluate
from canet.experiments.scoring.rows import held_out_rows, numbered
from canet.experiments.scoring.run import Contents, unsaved
from canet.experiments.workspace import Workspace
from canet.observer import Observer
from canet.paper.datamodule import DatasetModule, Split


def train_run(
    method: IntervalMethod[Any],
    datamodule: DatasetModule,
    workspace: Workspace,
    epsilon: float | None = None,
) -> None:
    """With ``epsilon``, tune before the fit."""
    workspace.asked.check(method)
    with workspace.watching() as observer:
        datamodule.setup("fit")
        data = datamodule.dataset
        workspace.check(data)
        # The built-in sets keep their published splits, in which copies cross to the test rows.
        method.columns = data.columns or {"copies": False}
        workspace.asked.check(method)  # Some answers depend on the columns' roles.
        fit = _fit(method, datamodule, observer, epsilon)

        held_out = held_out_rows(method.validation_, data)
        validation = workspace.evaluation(method, held_out, data, method.level)
        fit.validation, fit.tables["validation"] = validation.metrics, numbered(held_out, data)
        workspace.publish(
            evaluate(method, data, method.level, workspace, fit, validation), observer
        )


def _fit(
    method: IntervalMethod[Any],
    datamodule: DatasetModule,
    observer: Observer,
    epsilon: float | None,
) -> Contents:
    data, (features, target) = datamodule.dataset, datamodule.train
    method.on_published_set, observer.checks_dependence = data.published, not data.published
    observer.has_shaped_rows = True
    found = Contents({"train_rows": len(target), "tuned_overrides": []}, notes=data.notes)
    started = time.process_time()
    if epsilon is not None:
        found |= _tune(method, datamodule.train, observer, epsilon)
    method.fit(features, target, observer=observer)
    method.shaping_ = data.shaping
    found.facts["fit_cpu_seconds"] = round(time.process_time() - started, 2)
    notes = method.schema_.encoder.notes() + method.describe()
    return found | Contents(notes=notes) | unsaved(method.why_unsaved())


def _tune(
    method: IntervalMethod[Any], train: Split, observer: Observer, epsilon: float
) -> Contents:
    if not (tuning := method.tune(*train, epsilon, observer)):
        return Contents(notes=[f"{method.kind} has nothing for task=tune to find."])
    method.set_params(**tuning.settings)
    return Contents(
        {"tuned_overrides": [f"model.{key}={value:g}" for key, value in tuning.settings.items()]},
        {"tuning": tuning.trace},
        notes=[tuning.note],
        warnings=tuning.unmet,
    )
