"""The digests of an export's files, so that one which the user has changed is never replaced."""

from pathlib import Path

from canet.experiments.folder.ownership import file_digest
from canet.saving.files import read_json, write_json

_DIGESTS = "canet_digests.json"


def record_contents(folder: Path) -> None:
    write_json(folder / _DIGESTS, {name: file_digest(folder / name) for name in _files(folder)})


def is_replaceable(folder: Path) -> bool:
    """Empty, or an export in which nobody has added or edited a file."""
    try:
        if not any(folder.iterdir()):
            return True
        made = dict(read_json(folder / _DIGESTS))
        return all(made[name] == file_digest(folder / name) for name in _files(folder))
    except (OSError, ValueError, TypeError, KeyError):
        return False


def _files(folder: Path) -> list[str]:
    """Without the bytecode that loading the export leaves."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_symlink() or not path.is_dir())
    names = (path.relative_to(folder).as_posix() for path in paths if path.suffix != ".pyc")
    return [name for name in names if name != _DIGESTS]
