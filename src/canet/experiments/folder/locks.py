"""File locks, also on shared file systems that have no ``flock``."""

import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

_PATIENCE = 10  # seconds, after which a wait is explained


def file_lock(path: Path) -> BaseFileLock:
    """Without ``flock``, the lock is a file that exists while it is held and names its holder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform != "win32":
        import fcntl

        with tempfile.TemporaryFile(dir=path.parent) as probe:
            try:
                fcntl.flock(probe.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:  # filelock knows ENOSYS, but NFS says ENOLCK or EOPNOTSUPP.
                return SoftFileLock(path)
    return FileLock(path)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    lock = file_lock(path)
    try:
        held = lock.acquire(timeout=_PATIENCE)
    except Timeout:
        # A soft lock outlives a job that was killed on another machine.
        soft = isinstance(lock, SoftFileLock)
        way_out = "; if that job has ended, remove the file" if soft else ""
        print(f"waiting for the job that holds {path}{way_out}", file=sys.stderr, flush=True)
        held = lock.acquire()
    with held:
        yield


def is_users_file(path: Path) -> bool:
    """A lock is empty, or holds a process's number, its host and perhaps its start."""
    try:
        with path.open("rb") as file:
            return not re.fullmatch(rb"(\d+\n\S+\n(\d+\n)?)?", file.read(1024))
    except FileNotFoundError:
        return False
    except OSError:
        return path.is_dir()
