"""``job.json``: which job a folder belongs to, and how it ended."""

import hashlib
import itertools
import json
import uuid
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from canet.errors import CaNetError
from canet.experiments.folder.locks import is_users_file, locked
from canet.experiments.folder.migration.records import todays_record
from canet.experiments.folder.ownership import RECORD, Ledger, file_digest, not_ours
from canet.experiments.folder.provenance import changes
from canet.saving.files import read_json, remove_scratch, write_json
from canet.saving.format import MANIFEST

CHECKPOINTS = "checkpoints"
ARTIFACTS = "lightning"  # what the user's callbacks and profiler write
SUPERSEDED = "superseded"
FIGURES = ("run.json", "metrics.json", "predictions.csv")  # what any summary of a run reads


@dataclass
class Record:
    overrides: dict[str, str]
    identity: str
    ensemble: str  # shared by jobs that differ only in the seed
    status: str = "unfinished"  # or done, or failed
    reason: str = ""
    device: str | None = None  # the job's CUDA_VISIBLE_DEVICES
    task: str = ""
    has_checkpoints: bool = True  # False once it is known that the job left none
    provenance: dict[str, Any] = field(default_factory=dict)  # empty if it has no results
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])  # on a dashboard
    report: bool = True  # False if the job left its page to task=report
    results: list[str] = field(default_factory=list)  # with none, a finished job runs again
    redrawable: bool = True  # False if the folder never held what a page is drawn from

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls(**todays_record(read_json(folder / RECORD), folder))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise CaNetError(
                f"{folder / RECORD} is damaged or is not CaNet's; move it, or choose a new folder"
            ) from error

    def missing(self, folder: Path) -> list[str]:
        """The results that a finished run has lost since."""
        if self.status != "done":
            return []
        made = [name for name in self.results if self.report or name != "report.html"]
        lost = [name for name in made if not (folder / name).exists()]
        if "model" in lost and (folder / "run.json").is_file():
            with suppress(ValueError):
                if "unsaved" in read_json(folder / "run.json"):  # It never had one.
                    lost.remove("model")
        return lost


def job_records(sweep: Path) -> dict[Path, Record]:
    """By job folder. Another tool's ``job.json`` in a subfolder is passed over."""
    records = {}
    for job in (path.parent for path in sweep.glob(f"*/{RECORD}")):
        try:
            records[job] = Record.read(job)
        except CaNetError:
            if Ledger(job, "run").path.exists():
                records[job] = Record({}, "", "", "failed", f"{RECORD} is damaged")
    return records


def distinct_jobs(records: dict[Path, Record]) -> dict[Path, Record]:
    """Of several folders that hold one job, the first that has finished."""
    first: dict[str | Path, Path] = {}
    for job in sorted(records, key=lambda job: (records[job].status != "done", job)):
        first.setdefault(records[job].identity or job, job)
    return {job: records[job] for job in sorted(first.values())}


def fingerprint(settings: Any) -> str:
    # Whole numbers are read back as floats, so that lambda1=4 and lambda1=4.0 are one job.
    alike = json.loads(json.dumps(settings, default=str), parse_int=float)
    return hashlib.sha256(json.dumps(alike, sort_keys=True).encode()).hexdigest()


def table_digest(path: Path) -> str | None:
    """Of a file, or of a folder's Parquet parts with their paths, which may hold a column."""
    if not path.is_dir():
        return file_digest(path) if path.is_file() else None
    parts = filter(_is_parquet, path.rglob("*"))
    return fingerprint({part.relative_to(path).as_posix(): file_digest(part) for part in parts})


def model_digest(folder: Path) -> str | None:
    """The manifest holds the checksum of the arrays."""
    return file_digest(folder / MANIFEST) if (folder / MANIFEST).is_file() else None


def _is_parquet(path: Path) -> bool:
    """By content, as Hive and Athena give their parts no extension."""
    if not path.is_file():
        return False
    with path.open("rb") as content:
        return content.read(4) == b"PAR1"


def _admit(folder: Path, record: Record, outputs: Iterable[str]) -> Record | None:
    """Refuse a folder in which the job would replace another's files. Returns its record."""
    earlier = Record.read(folder) if (folder / RECORD).exists() else None
    if earlier and earlier.status == "done":
        if earlier.identity != record.identity:
            raise CaNetError(
                f"{folder} holds a finished run with other settings or data; choose a new folder"
            )
        if record.results:
            return earlier
    Ledger(folder, "run").require_free(outputs)
    resumable = earlier is not None and earlier.has_checkpoints
    if record.has_checkpoints and not resumable and (folder / CHECKPOINTS).exists():
        raise not_ours(folder / CHECKPOINTS)
    if is_users_file(lock := folder / ".lock"):
        raise not_ours(lock)
    return earlier


def _continues(earlier: Record, record: Record) -> bool:
    same = earlier.identity == record.identity and bool(earlier.provenance and record.provenance)
    return same and not changes(earlier.provenance, record.provenance)


def _move_aside(folder: Path, outputs: Iterable[str]) -> None:
    ledger = Ledger(folder, "run")
    ledger.require_free([*outputs, "figures"])
    # Lightning writes these itself, so they are known by their content.
    signs = {ARTIFACTS: ("**/*.ckpt", "fit-*"), "tensorboard": ("events.out.tfevents.*",)}
    logs = [name for name, own in signs.items() if any(any((folder / name).glob(p)) for p in own)]
    places = (folder / SUPERSEDED / str(number) for number in itertools.count(1))
    place = next(each for each in places if not each.exists())
    place.mkdir(parents=True)
    for name in (*outputs, "figures", *logs, ledger.path.name, RECORD):
        if (folder / name).exists():
            (folder / name).rename(place / name)


@contextmanager
def claimed(
    folder: Path, record: Record, outputs: Iterable[str], reusable: Callable[[Record], bool]
) -> Iterator[bool]:
    """Hold ``folder`` for one job, and record its end. Yields whether it has finished before.

    A finished job that is not ``reusable`` is moved aside.
    """
    _admit(folder, record, outputs)  # before the lock as well, which is itself a file
    with locked(folder / ".lock"):
        earlier = _admit(folder, record, outputs)
        if earlier and earlier.status == "done":
            if reusable(earlier):
                yield True
                return
            _move_aside(folder, outputs)
            earlier = None
        remove_scratch(folder)
        if earlier and _continues(earlier, record):
            record.run_id = earlier.run_id
        elif earlier and earlier.has_checkpoints:
            remove_checkpoints(folder / CHECKPOINTS)
        Ledger(folder, "run").start()
        write_json(folder / RECORD, asdict(record))
        try:
            yield False
            record.status = "done"
        except Exception as error:
            first_line = (str(error).splitlines() or [type(error).__name__])[0]
            record.status, record.reason = "failed", first_line
            raise
        finally:
            record.has_checkpoints &= (folder / CHECKPOINTS).exists()
            write_json(folder / RECORD, asdict(record))
        if record.has_checkpoints:
            remove_checkpoints(folder / CHECKPOINTS)


def remove_checkpoints(folder: Path) -> None:
    """Lightning writes them, so they are known by their content."""
    remove_scratch(folder)
    for path in filter(_is_ours, list(folder.glob("*.ckpt"))):
        path.unlink()
    with suppress(OSError):  # It is absent, or holds other files.
        folder.rmdir()


def _is_ours(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        pickles = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        return any(b"EpochLog" in archive.read(name) for name in pickles)
    return False
