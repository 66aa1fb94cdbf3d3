"""The batches that a model has seen, as a file and a page in a run's folder."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from canet.data.tables.rules import ColumnRules
from canet.estimators.interface import IntervalMethod
from canet.report.batch_page import BATCHES, write_batch_page
from canet.report.commands import typed
from canet.saving.files import write_json


def write_batches(model: IntervalMethod[Any], origin: dict[str, Any], folder: Path) -> None:
    """``folder`` must hold the task's other results."""
    content = {
        "model": model.kind,
        "target": model.schema_.target,
        "fit": _fit_overrides(model),
        "origin": {key: value for key, value in origin.items() if key != "settings"},
        "batches": [asdict(batch) for batch in model.batches_],
    }
    write_json(folder / BATCHES, content)
    if origin.get("report", True):
        write_batch_page(folder)


def _fit_overrides(model: IntervalMethod[Any]) -> list[str]:
    """Those that fit a model of this kind, level and groups to a table with the same columns."""
    given, unset = asdict(ColumnRules.parse(model.columns)), asdict(ColumnRules())
    del given["notations"]  # They are read from the file again.
    keys: dict[str, Any] = {"data.target": model.schema_.target}
    keys |= {f"data.{key}": value for key, value in given.items() if value != unset[key]}
    keys |= {"model": model.kind, "level": model.level}
    keys |= {f"model.{key}": getattr(model, key, None) for key in ("by", "shape", "effort")}
    return [f"{key}={_written(value)}" for key, value in keys.items() if value is not None]


def _written(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_written, value))}]"
    return typed(value) if isinstance(value, str) else json.dumps(value)
