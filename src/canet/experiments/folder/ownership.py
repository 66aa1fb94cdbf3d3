"""Which files in a folder a run or a sweep made. It replaces no others.

Each keeps a ledger of its files' digests, so a file that the user adds or edits is the user's.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from canet.errors import CaNetError
from canet.experiments.folder.migration.ledgers import made_by_run, made_by_sweep
from canet.saving.files import read_json, scratch_folder, write_json

RECORD = "job.json"
PROGRESS = "progress.js"  # what a sweep's page reads while the sweep runs
RANKINGS = ("ranks.csv", "ranks.tex", "pairwise.csv", "critical_difference.pdf")
LISTED_ROWS = "listed_rows.parquet"  # which task=report has yet to explain
_SWEEP_OUTPUTS = (
    *("summary.csv", "ensembles.csv", "ensembles", "report.html"),
    *("comparison.csv", "comparison.tex", *RANKINGS, PROGRESS),
)


def not_ours(path: Path) -> CaNetError:
    return CaNetError(
        f"{path} is in the way, and this run did not make it or it has changed since; "
        "move it, or choose a new folder"
    )


def file_digest(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


@dataclass(frozen=True)
class Ledger:
    folder: Path
    owner: Literal["run", "sweep"]

    @property
    def path(self) -> Path:
        return self.folder / f".canet-{self.owner}.json"

    def require_free(self, names: Iterable[str]) -> None:
        """Each name is unused, or holds only what the owner wrote."""
        made = self._read()
        for name in names:
            for file in _files(self.folder, name):
                path = self.folder / file
                if not path.is_file() or file_digest(path) not in made.get(file, []):
                    raise not_ours(path)

    def remove(self, name: str) -> None:
        """Only if it is as the owner wrote it."""
        path = self.folder / name
        if path.is_file() and file_digest(path) in self._read().get(name, []):
            path.unlink()

    def start(self) -> None:
        write_json(self.path, self._read())

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Yield a scratch folder whose files move into the folder if the block finishes."""
        with scratch_folder(self.folder) as scratch:
            yield scratch
            files = _files(scratch, ".")
            self.require_free(files)
            made = self._read()
            for file in files:
                # The old digest stays too, in case the process dies before the file has moved.
                old = [file_digest(path)] if (path := self.folder / file).exists() else []
                made[file] = [file_digest(scratch / file), *old]
            write_json(self.path, made)
            for file in sorted(files, key=lambda file: file == "metrics.json"):
                (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
                os.replace(scratch / file, self.folder / file)

    def _read(self) -> dict[str, list[str]]:
        if not self.path.exists():
            names = made_by_run(self.folder) if self.owner == "run" else made_by_sweep(self.folder)
            files = (file for name in names for file in _files(self.folder, name))
            return {file: [file_digest(self.folder / file)] for file in files}
        with suppress(ValueError):
            if isinstance(made := read_json(self.path), dict):
                return made
        raise not_ours(self.path)


def sweep_outputs(experiment: str | None) -> tuple[str, ...]:
    own = [f"{experiment}.{kind}" for kind in ("csv", "tex", "png")] if experiment else []
    return (*_SWEEP_OUTPUTS, *own)


def _files(folder: Path, name: str) -> list[str]:
    """The files at or under a name, relative to ``folder``."""
    top = folder / name
    paths = sorted(top.rglob("*")) if top.is_dir() and not top.suffix else [top]
    return [
        path.relative_to(folder).as_posix()
        for path in paths
        if os.path.lexists(path) and (path == top or not path.is_dir())
    ]
