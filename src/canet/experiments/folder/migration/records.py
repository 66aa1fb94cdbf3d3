"""``job.json``, ``run.json`` and ``update.json``, with every entry that today's have."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from canet.experiments.folder.migration.configs import todays_targets
from canet.saving.files import read_json

_SCORED = ["run.json", "metrics.json", "predictions.csv"]
# By task, for the records that do not list their own.
_RESULTS = {
    **dict.fromkeys(("train", "tune", "assess"), (*_SCORED, "model", "report.html")),
    "test": (*_SCORED, "report.html"),
    "update": ("update.json", "metrics.json", "model"),
    "monitor": ("monitor.json", "model"),
}


def todays_record(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    record = {"task": stored["overrides"].get("task", "train")} | stored
    if "provenance" not in record:
        record["provenance"] = {
            "versions": {"canet": "0.1.0"},
            "git": {},
            "code": {"canet": "unrecorded"},
            "settings": _saved_settings(folder),
            "content": None,
        }
    record["provenance"] = todays_targets(record["provenance"])
    if "results" not in record:
        record["results"] = list(_RESULTS.get(record["task"], ()))
        # An update of version 0.2.0 kept nothing from which to draw a page.
        record["redrawable"] = record["task"] != "update" or (folder / "batches.json").exists()
    return record


def read_run(folder: Path) -> dict[str, Any]:
    run: dict[str, Any] = read_json(folder / "run.json")
    return {"verdict": [], "next": None, "leading_warnings": []} | run


def read_update(folder: Path) -> dict[str, Any]:
    update: dict[str, Any] = read_json(folder / "update.json")
    unchecked = "This update did not check its rows for a shift."
    return {"shift_verdict": unchecked, "shifted": False, "columns": {}} | update


def _saved_settings(folder: Path) -> dict[str, Any]:
    """By dotted key. The saved config is unresolved, so an interpolation's value is not known."""
    flat: dict[str, Any] = {}
    with suppress(OSError, yaml.YAMLError, AttributeError):
        for name, value in yaml.safe_load((folder / ".hydra/config.yaml").read_bytes()).items():
            if name in ("data", "model", "trainer"):
                flat |= {f"{name}.{key}": own for key, own in value.items() if key != "paper"}
            elif name in ("task", "level", "seed", "input", "epsilon", "rung"):
                flat[name] = value
    return {k: value for k, value in flat.items() if value is not None and "${" not in str(value)}
