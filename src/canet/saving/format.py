"""The saved format: versioned JSON and safetensors in a folder. Nothing in it is executed.

A record is a dataclass, saved by its fields' names. A key that a file lacks takes the field's
default, so a new option is a new field whose default gives the old behaviour.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy

from canet.errors import CaNetError
from canet.saving.files import read_json, remove_abandoned, replacing, write_json
from canet.saving.swapping import read_whole

FORMAT_VERSION = 4
MANIFEST = "model.json"
ARRAYS = "arrays.safetensors"
TYPE_KEY = "$type"
_ARRAY_KEY = "$array"
_MANIFEST_START = re.compile(rb'\s*{\s*"format_version":\s*\d+,\s*"sha256":\s*"\w{64}",\s*"model"')

UNSAVED = {"saved": False}  # the metadata of a record's field that lives only in memory
RECORDS: dict[str, type] = {}
_Class = TypeVar("_Class", bound=type)


def record(name: str) -> Callable[[_Class], _Class]:
    """Let a dataclass be saved under this name. Its module must be imported before loading."""

    def register(record_type: _Class) -> _Class:
        RECORDS[name] = record_type
        return record_type

    return register


def saved_keys(record_type: Any) -> list[str]:
    return [each.name for each in fields(record_type) if each.init and each.metadata != UNSAVED]


def write_model(folder: Path, content: dict[str, Any]) -> None:
    """Save records, dicts and lists of primitives and arrays. Only a model is ever replaced."""
    if not read_whole(folder, _is_replaceable):
        raise CaNetError(f"{folder} exists and is not a saved model; choose a new folder")
    arrays: dict[str, np.ndarray] = {}
    names = {record_type: name for name, record_type in RECORDS.items()}

    def plain(value: Any) -> Any:
        if is_dataclass(value):  # One with no name is a method's state; see ``state_type``.
            name = {TYPE_KEY: names[type(value)]} if type(value) in names else {}
            return name | {key: plain(getattr(value, key)) for key in saved_keys(value)}
        if isinstance(value, dict):
            # A user's column may be named like one of the format's own keys.
            return {re.sub(r"^\$", "$$", str(key)): plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        if isinstance(value, np.ndarray):
            arrays[key := str(len(arrays))] = np.ascontiguousarray(value)
            return {_ARRAY_KEY: key}
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, str | int | float | None):
            raise CaNetError(f"a setting of type {type(value).__name__} cannot be saved")
        return value

    model, blob = plain(content), safetensors.numpy.save(arrays)
    manifest = {"format_version": FORMAT_VERSION, "sha256": _digest(model, blob), "model": model}
    remove_abandoned(folder.resolve().parent)
    with replacing(folder.resolve()) as scratch:
        write_json(scratch / MANIFEST, manifest)
        (scratch / ARRAYS).write_bytes(blob)


def _is_replaceable(folder: Path) -> bool:
    """Absent, empty or a model of ours. Only its start is read, so a damaged one still counts."""
    if not folder.exists():
        return True
    if folder.is_file() or (names := set(os.listdir(folder))) - {MANIFEST, ARRAYS}:
        return False
    if not (folder / MANIFEST).is_file():
        return not names
    with (folder / MANIFEST).open("rb") as manifest:
        return bool(_MANIFEST_START.match(manifest.read(256)))


def read_model(folder: Path) -> tuple[dict[str, Any], int]:
    """The content as dicts and arrays, and the version of the format."""
    return read_whole(folder, _read_model)


def _read_model(folder: Path) -> tuple[dict[str, Any], int]:
    if not (folder / MANIFEST).is_file():
        hint = f"; try {folder / 'model'}" if (folder / "model" / MANIFEST).is_file() else ""
        raise CaNetError(f"{folder} is not a saved model: it has no {MANIFEST}{hint}")
    try:
        manifest = read_json(folder / MANIFEST)
        newer = manifest["format_version"] > FORMAT_VERSION
        blob = b"" if newer else (folder / ARRAYS).read_bytes()
        intact = newer or manifest["sha256"] == _digest(manifest["model"], blob)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        newer = intact = False
    if newer:
        raise CaNetError(
            f"{folder} has format version {manifest['format_version']} and this CaNet reads up to "
            f"{FORMAT_VERSION}; upgrade CaNet"
        )
    if not intact:
        raise CaNetError(f"{folder} is damaged: a file is missing or changed; copy or fit it again")
    arrays = safetensors.numpy.load(blob)
    content: dict[str, Any] = json.loads(
        json.dumps(manifest["model"]),
        object_hook=lambda node: arrays[node[_ARRAY_KEY]] if _ARRAY_KEY in node else node,
    )
    return content, manifest["format_version"]


def with_records(value: Any, folder: Path) -> Any:
    """``value``, as ``read_model`` gave it, with each record built."""
    if isinstance(value, list):
        return [with_records(item, folder) for item in value]
    if not isinstance(value, dict):
        return value
    name = value.get(TYPE_KEY)
    items = {
        re.sub(r"^\$\$", "$", key): with_records(item, folder)
        for key, item in value.items()
        if key != TYPE_KEY
    }
    if name is None:
        return items
    if name not in RECORDS:
        raise CaNetError(f"{folder} holds a {name!r}; import the module that defines it")
    if unknown := sorted(items.keys() - set(saved_keys(RECORDS[name]))):
        raise CaNetError(
            f"{folder} has a {name!r} with the unknown key {unknown[0]!r}; upgrade CaNet"
        )
    return RECORDS[name](**items)


def _digest(plain: Any, blob: bytes) -> str:
    # Of the parsed JSON, so that a change of line ends or indentation is not damage.
    digest = hashlib.sha256(json.dumps(plain, sort_keys=True).encode())
    digest.update(blob)
    return digest.hexdigest()
