"""Putting one folder in another's place, so that a whole one can be read at every moment."""

import ctypes
import glob
import os
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

_PREVIOUS = ".previous-canet-"
_ATTEMPTS = 200  # Each one that fails means that another process has just succeeded.
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_Result = TypeVar("_Result")


def swap_in(new: Path, path: Path, trash: Path) -> None:
    """Move the folder ``new`` to ``path``. What was there ends up in the folder ``trash``."""
    stale = _set_aside(path)
    if not _exchanged(new, path):
        _rename_in_two_steps(new, path, stale)
    for previous in stale:
        with suppress(FileNotFoundError):  # Another process has cleared it away.
            previous.rename(trash / previous.name)


def _exchanged(new: Path, path: Path) -> bool:
    """In one step, which only Linux offers, and not on every file system."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    names = _AT_FDCWD, os.fsencode(new), _AT_FDCWD, os.fsencode(path)
    return rename is not None and path.is_dir() and rename(*names, _RENAME_EXCHANGE) == 0


def _rename_in_two_steps(new: Path, path: Path, stale: list[Path]) -> None:
    """Between them the old folder stands beside ``path``. Its name is added to ``stale``."""
    for attempt in range(_ATTEMPTS):
        previous = path.with_name(f"{_PREVIOUS}{uuid.uuid4().hex[:8]}-{path.name}")
        stale.append(previous)
        try:
            if path.is_dir():
                path.rename(previous)
            new.rename(path)
            return
        except BaseException as error:
            if not path.exists():
                with suppress(OSError):
                    previous.rename(path)
            if not isinstance(error, OSError) or attempt == _ATTEMPTS - 1:
                raise


def _set_aside(path: Path) -> list[Path]:
    return list(path.parent.glob(f"{_PREVIOUS}{'?' * 8}-{glob.escape(path.name)}"))


def read_whole(path: Path, read: Callable[[Path], _Result]) -> _Result:
    """``read`` of the folder, again if it was swapped meanwhile.

    After a kill between two renames, that is the folder which was set aside.
    """
    for _ in range(_ATTEMPTS):
        found = _standing(path)
        try:
            result = read(found[0])
        except Exception:
            if _standing(path) == found:
                raise
        else:
            if _standing(path) == found:
                return result
    return read(path)


def _standing(path: Path) -> tuple[Path, tuple[int, int]]:
    """The folder to read, and a mark that changes when it is swapped."""
    if mark := _mark(path):
        return path, mark
    marked = {each: mark for each in _set_aside(path.resolve()) if (mark := _mark(each))}
    if marked:
        return max(marked.items(), key=lambda item: item[1])
    return path, _mark(path.parent) or (0, 0)


def _mark(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_ino
