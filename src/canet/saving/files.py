"""Writing files and folders all or nothing."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_SCRATCH = ".partial-canet-"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=parent))
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove_scratch(parent: Path) -> None:
    """Remove the scratch folders that a killed process left."""
    for leftover in parent.glob(f"{_SCRATCH}*"):
        shutil.rmtree(leftover, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes ``path`` only if the block finishes."""
    with scratch_folder(path.parent) as scratch:
        yield scratch / path.name
        if path.is_dir() and (scratch / path.name).is_dir():
            path.rename(scratch / f"old-{path.name}")
        os.replace(scratch / path.name, path)


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as scratch:
        text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
        scratch.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
