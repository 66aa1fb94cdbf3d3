"""task=test: a saved model's figures and report, on other rows."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from canet.data.sets.dataset import Dataset
from canet.errors import CaNetError
from canet.estimators.base import TableEstimator
from canet.experiments.evaluate import evaluate
from canet.experiments.outcomes import require_intervals
from canet.experiments.scoring.run import Contents
from canet.experiments.scoring.unseen import unseen_rows
from canet.experiments.workspace import Workspace
from canet.saving.files import read_json


def as_trained(model: TableEstimator[Any], settings: dict[str, Any]) -> dict[str, Any]:
    """A table's keys, with those left open as they were in training."""
    rules = vars(model.schema_.encoder.rules) | {"target": model.schema_.target}
    rules["target"] = model.schema_.encoder.rules.target or rules["target"]
    left_open = [key for key, value in settings.items() if value in (None, []) and key in rules]
    return settings | {key: rules[key] for key in left_open}


def score_saved_model(
    saved: TableEstimator[Any],
    folder: Path,
    load_data: Callable[[], Dataset],
    level: float | None,
    workspace: Workspace,
) -> None:
    model = require_intervals(saved)
    level = model.level if level is None else level
    model.check_level(level)
    workspace.asked.check(model)
    trained = read_json(path) if (path := folder.parent / "run.json").is_file() else {}
    with workspace.watching() as observer:
        data = load_data()
        if not len(data.target):
            raise CaNetError(f"the rows of {data.name} finish no period; give later rows too")
        if not len(data.test):
            raise CaNetError("there are no test rows; raise data.test_share, or give input=FILE")
        source, data, skipped = model.source_.before_test(data)
        model = model.with_source(source)
        own_table = trained.get("data_digest") == data.digest()
        data, seen = unseen_rows(data, model, folder.parent, trained)
        workspace.warnings += skipped + seen
        known = Contents(
            {"train_rows": trained.get("train_rows", 0), "tested_model": str(folder)},
            validation=trained.get("validation", {}),
            notes=[f"The model was loaded from {folder}.", *data.notes, *model.describe()],
        )
        known.facts["tested_on_own_table"] = own_table
        if origin := trained.get("origin"):  # for advice that needs another fit
            keys = "overrides", "config_dirs"
            known.facts["trained_by"] = {key: origin.get(key, []) for key in keys}
        workspace.publish(evaluate(model, data, level, workspace, known), observer)
