"""task=update: a verdict on new rows with outcomes, and a model that has learnt from them."""

import copy
from pathlib import Path
from typing import Any

import numpy as np

from canet.estimators.base import TableEstimator
from canet.estimators.interface import IntervalMethod
from canet.experiments.batches import write_batches
from canet.experiments.caught import caught_warnings
from canet.experiments.folder.ownership import Ledger
from canet.experiments.folder.results import PREDICTION_COLUMNS, write_summary_csv
from canet.experiments.outcomes import read_outcomes, require_intervals
from canet.experiments.scoring.rows import evaluation_of
from canet.metrics.calibration import Binning
from canet.monitoring.updates import tracked_level
from canet.monitoring.updating import check_updatable, learn_outcomes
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
    check_updatable(model)
    level = tracked_level(model, level)
    with caught_warnings() as said:
        data = read_outcomes(model, source, settings)
    model = copy.copy(model)
    model.shaping_ = data.shaping
    if not len(data.target):
        assert data.shaping  # The new model holds the rows' sums.
        verdict = ["These rows finish no period, so none is scored.", *data.shaping.waiting()]
        _write_unscored(model, level, verdict, said, folder)
        return
    with caught_warnings() as later:
        positions = data.target.index.to_numpy()
        table = model.new_table(data.features)
        update = learn_outcomes(model, table, data.target, level, positions=positions, scored=True)
        new = np.searchsorted(positions, update.rows.index)
        model, watch = model.with_update(update, table.iloc[new], data.name)
    said += [*later, *filter(None, [model.disclosure()])]
    messages = list(dict.fromkeys(update.warnings + said))

    if not (len(update.rows) and update.updates):
        verdict = ["The history is corrected. There are no later rows to score."]
        _write_unscored(model, update.level, verdict, messages, folder)
        return
    test = update.verdict.test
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
        "warnings": messages,
        "shift_verdict": watched["verdict"][0],
        **{k: v for k, v in watched.items() if k.startswith(("shifted", "columns", "expected"))},
    }
    predictions = rows.filter([*PREDICTION_COLUMNS, "step"]).set_axis(update.rows.index)
    with Ledger(folder, "run").staged() as scratch:
        _write(model, facts, evaluation.metrics, scratch)
        predictions.to_csv(scratch / "predictions.csv", index_label="row")
        write_summary_csv(evaluation.findings, scratch / "findings.csv")
        write_batches(model, origin, scratch)


def _write(
    model: IntervalMethod[Any], facts: dict[str, Any], metrics: dict[str, Any], folder: Path
) -> None:
    """``update.json`` has the same entries whether or not any row was scored."""
    updates = model.updates_
    unscored = {
        "rows": 0,
        "failures": [],
        "drift": False,
        "drift_began": None,
        "updates": updates.count if updates else 0,
        "shift": updates.adaptation.shift if updates else 0.0,
        "factor": updates.adaptation.factor if updates else 1.0,
        "shift_verdict": "No row was checked for a shift.",
        "shifted": False,
        "columns": {},
    }
    if updates and model.source_.has_rate:
        facts = facts | {"rate": updates.adaptation.rate}
    model.write(folder / "model")
    write_json(folder / "update.json", unscored | facts)
    write_json(folder / "metrics.json", metrics)


def _write_unscored(
    model: IntervalMethod[Any], level: float, verdict: list[str], messages: list[str], folder: Path
) -> None:
    with Ledger(folder, "run").staged() as scratch:
        _write(model, {"level": level, "verdict": verdict, "warnings": messages}, {}, scratch)
