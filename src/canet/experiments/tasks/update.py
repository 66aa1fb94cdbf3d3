"""task=update: a verdict on new rows with outcomes, and a model that has learnt from them."""

import copy
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from canet.errors import CaNetWarning
from canet.estimators.base import TableEstimator
from canet.estimators.interface import IntervalMethod
from canet.experiments.batches import write_batches
from canet.experiments.folder.ownership import Ledger
from canet.experiments.folder.results import PREDICTION_COLUMNS, write_summary_csv
from canet.experiments.outcomes import read_outcomes, require_intervals
from canet.experiments.scoring.rows import evaluation_of
from canet.metrics.calibration import Binning
from canet.monitoring.updating import Update, learn_outcomes, tracked_level
from canet.report.headline import failures_in_words
from canet.saving.files import write_json


def update_run(
    saved: TableEstimator[Any],
    source: Path,
    level: float | None,
    settings: dict[str, Any],
    folder: Path,
    binning: Binning,
    audit: list[str],
    origin: dict[str, Any],
) -> None:
    """``settings`` are the keys of ``conf/data/table.yaml``."""
    model = require_intervals(saved)
    level = tracked_level(model, level)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CaNetWarning)
        data = read_outcomes(model, source, settings)
        model = copy.copy(model)
        model.shaping_ = data.shaping
        if not len(data.target):
            _keep_waiting(model, [str(each.message) for each in caught], folder)
            return
        positions = data.target.index.to_numpy()
        table = model.new_table(data.features)
        update = learn_outcomes(model, table, data.target, level, positions=positions, scored=True)
        new = np.searchsorted(positions, update.rows.index)
        model, watch = model.with_update(update, table.iloc[new], data.name)
    read = [str(each.message) for each in caught if issubclass(each.category, CaNetWarning)]
    messages = list(dict.fromkeys([*update.warnings, *read, *filter(None, [model.disclosure()])]))

    if not (len(update.rows) and update.updates):
        _write_correction(model, update, messages, folder)
        return
    adaptation, test = update.updates.adaptation, update.verdict.test
    rows = update.rows.set_axis(new)  # the very rows that the verdict is on
    evaluation = evaluation_of(model, rows, data, level, binning, audit)
    watched = watch.result(update.level)
    facts = {
        "level": update.level,
        "rows": len(update.rows),
        "verdict": update.verdict.lines + (data.shaping.waiting() if data.shaping else []),
        "failures": failures_in_words(evaluation, evaluation.findings),
        "drift": test.alarm,
        "drift_began": test.onset if test.alarm else None,
        "updates": update.updates.count,
        "shift": adaptation.shift,
        "factor": adaptation.factor,
        "warnings": messages,
        "shift_verdict": watched["verdict"][0],
        **{k: v for k, v in watched.items() if k.startswith(("shifted", "columns", "expected"))},
    }
    predictions = rows.filter([*PREDICTION_COLUMNS, "step"]).set_axis(update.rows.index)
    with Ledger(folder, "run").staged() as scratch:
        model.write(scratch / "model")
        predictions.to_csv(scratch / "predictions.csv", index_label="row")
        write_summary_csv(evaluation.findings, scratch / "findings.csv")
        write_json(scratch / "update.json", facts)
        write_json(scratch / "metrics.json", evaluation.metrics)
        write_batches(model, origin, scratch)


def _keep_waiting(model: TableEstimator[Any], messages: list[str], folder: Path) -> None:
    """Rows that finish no period cannot be scored yet, but the new model holds their sums."""
    assert model.shaping_
    verdict = ["These rows finish no period, so none is scored.", *model.shaping_.waiting()]
    facts = {"rows": 0, "verdict": verdict, "drift": False, "warnings": messages}
    with Ledger(folder, "run").staged() as scratch:
        model.write(scratch / "model")
        write_json(scratch / "update.json", facts)
        write_json(scratch / "metrics.json", {})


def _write_correction(
    model: IntervalMethod[Any], update: Update, messages: list[str], folder: Path
) -> None:
    """Of rows that only mend a history."""
    updates = update.updates
    facts = {
        "level": update.level,
        "rows": 0,
        "verdict": ["The history is corrected. There are no later rows to score."],
        "failures": [],
        "drift": False,
        "drift_began": None,
        "updates": updates.count if updates else 0,
        "shift": updates.adaptation.shift if updates else 0.0,
        "factor": updates.adaptation.factor if updates else 1.0,
        "warnings": messages,
    }
    with Ledger(folder, "run").staged() as scratch:
        model.write(scratch / "model")
        write_json(scratch / "update.json", facts)
        write_json(scratch / "metrics.json", {})
