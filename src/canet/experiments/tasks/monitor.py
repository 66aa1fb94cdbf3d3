"""task=monitor: a verdict on new rows that have no outcomes yet, read a chunk at a time."""

from pathlib import Path
from typing import Any

from canet.data.sets.table import open_table
from canet.data.tables.novelty import Novelty
from canet.data.tables.roles import checked_weights
from canet.errors import CaNetError
from canet.estimators.base import TableEstimator
from canet.experiments.batches import write_batches
from canet.experiments.caught import caught_warnings
from canet.experiments.folder.ownership import Ledger
from canet.experiments.outcomes import read_features, require_intervals
from canet.monitoring.batches import with_batch
from canet.monitoring.counting import role_column
from canet.monitoring.watch import Watch, absent_columns, monitored_level
from canet.observer import Observer
from canet.saving.files import write_json


def monitor_run(
    saved: TableEstimator[Any],
    source: Path,
    level: float | None,
    settings: dict[str, Any],
    folder: Path,
    origin: dict[str, Any],
    progress: bool | None,
) -> None:
    """``settings`` are the keys of ``conf/data/table.yaml``."""
    model = require_intervals(saved)
    level, encoder = monitored_level(model, level), model.schema_.encoder
    file, rules = open_table(source, settings)
    watch, novelty, reader = Watch(model), Novelty(), None
    with caught_warnings() as said, Observer(progress).bar("monitoring", 100, "%") as bar:
        for chunk in file.chunks():
            if model.schema_.named:
                watch.absent = absent_columns(encoder, chunk.columns)
                chunk = chunk.assign(**dict.fromkeys(watch.absent, ""))
            reader = reader or encoder.reader(chunk.columns, rules, file.separator == ";")
            features = read_features(model, chunk, file, reader)
            group, weight = (role_column(model.schema_, r, chunk) for r in ("group", "weight"))
            with file.named_in_errors():
                weights = checked_weights(reader.numbers(chunk[weight])) if weight else None
                groups = chunk[group] if group else None
                watch.predict_and_add(features, level, groups, weights, novelty)
            bar.update(round(100 * file.progress) - bar.n)
    if not watch.rows:
        raise CaNetError(f"every weight in {file.path.name} is zero; give some rows a weight")
    messages = novelty.messages() + (reader.messages() if reader else []) + said
    messages += filter(None, [model.disclosure()])
    result = watch.result(level) | {"warnings": list(dict.fromkeys(messages))}
    model.batches_ = with_batch(model.batches_, watch.batch(level, file.path.name))
    with Ledger(folder, "run").staged() as scratch:
        model.write(scratch / "model")
        write_json(scratch / "monitor.json", result)
        write_batches(model, origin, scratch)
