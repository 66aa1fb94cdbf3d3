"""The batches that a model has seen, as a file and a page in a run's folder."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from canet.estimators.interface import IntervalMethod
from canet.report.batch_page import BATCHES, write_batch_page
from canet.saving.files import write_json


def write_batches(model: IntervalMethod[Any], origin: dict[str, Any], folder: Path) -> None:
    """``folder`` must hold the task's other results."""
    content = {
        "model": model.kind,
        "target": model.schema_.target,
        "origin": {key: value for key, value in origin.items() if key != "settings"},
        "batches": [asdict(batch) for batch in model.batches_],
    }
    write_json(folder / BATCHES, content)
    if origin.get("report", True):
        write_batch_page(folder)
