"""The source files of a package or module, as this process would import it."""

import hashlib
from importlib.util import find_spec
from pathlib import Path


def location(name: str) -> Path | None:
    """Of a top-level package's folder or module's file."""
    if (spec := find_spec(name)) is None:
        return None
    return Path(next(iter(spec.submodule_search_locations or []), spec.origin or ""))


def source_files(place: Path) -> dict[str, Path]:
    """By their paths from the folder that holds ``place``."""
    files = sorted(place.rglob("*.py")) if place.is_dir() else [place]
    return {file.relative_to(place.parent).as_posix(): file for file in files if file.is_file()}


def source_digest(place: Path) -> str:
    digest = hashlib.sha256()
    for name, file in source_files(place).items():
        # By lines, so that a change of line ends is no change.
        digest.update(repr((name, file.read_bytes().splitlines())).encode())
    return digest.hexdigest()
