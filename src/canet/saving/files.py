"""Writing files and folders all or nothing."""

import json
import os
import platform
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from canet.saving.swapping import swap_in

_SCRATCH = ".partial-canet-"
_DAY = 86_400


def _machine() -> str:
    """Tells apart the places in which one process number means different processes."""
    name = platform.node()
    with suppress(OSError):
        name += os.readlink("/proc/self/ns/pid")  # Containers may share a host's name.
    return f"{zlib.crc32(name.encode()):08x}"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f"{_SCRATCH}{_machine()}-{os.getpid()}-", dir=parent))
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove_scratch(parent: Path) -> None:
    """Remove the scratch folders that a killed process left."""
    for leftover in parent.glob(f"{_SCRATCH}*"):
        shutil.rmtree(leftover, ignore_errors=True)


def remove_abandoned(parent: Path) -> None:
    """As ``remove_scratch``, in a folder where other processes may be writing."""
    for leftover in parent.glob(f"{_SCRATCH}*"):
        with suppress(OSError):  # Its owner has just finished.
            if not _in_use(leftover):
                shutil.rmtree(leftover, ignore_errors=True)


def _in_use(scratch: Path) -> bool:
    import psutil

    if not (owner := re.match(rf"{_SCRATCH}(\w{{8}})-(\d{{1,9}})-", scratch.name)):
        return False  # An earlier release left it.
    if owner[1] == _machine():
        return psutil.pid_exists(int(owner[2]))
    # Another machine's processes cannot be seen, so only a long silence shows their end.
    return any(time.time() - path.stat().st_mtime < _DAY for path in (scratch, *scratch.rglob("*")))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes ``path`` only if the block finishes."""
    with scratch_folder(path.parent) as scratch:
        yield scratch / path.name
        if (scratch / path.name).is_dir():
            swap_in(scratch / path.name, path, trash=scratch)
        else:
            os.replace(scratch / path.name, path)


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as scratch:
        text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
        scratch.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
