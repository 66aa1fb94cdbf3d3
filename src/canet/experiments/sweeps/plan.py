"""The jobs that a sweep set out to run. Its folder keeps them until all have been tried."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from canet.errors import CaNetError
from canet.experiments.folder.record import Record
from canet.saving.files import read_json, write_json

_FILE = ".canet-plan.json"


@dataclass(frozen=True)
class Plan:
    jobs: list[dict[str, str]] = field(default_factory=list)  # a grid's, as their overrides
    # For each of those, its identity if the folder may know it by other overrides, or else nothing.
    identities: list[str] = field(default_factory=list)
    trials: int = 0  # a search's, whose overrides are not known ahead
    earlier_jobs: int = 0  # in the folder when it began
    stopped: bool = False  # False while it runs, and after a kill

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        try:
            return cls(**read_json(folder / _FILE))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError) as error:
            raise CaNetError(f"{folder / _FILE} is damaged; remove it") from error

    def write(self, folder: Path) -> None:
        write_json(folder / _FILE, asdict(self))

    @staticmethod
    def remove(folder: Path) -> None:
        (folder / _FILE).unlink(missing_ok=True)

    def matched(self, records: dict[Path, Record]) -> list[Path | None]:
        """The folder of each job of the grid, if it has one."""
        by_identity = {record.identity: job for job, record in records.items() if record.identity}
        by_overrides = {as_key(record.overrides): job for job, record in records.items()}
        return [
            by_identity.get(identity) if identity else by_overrides.get(as_key(overrides))
            for overrides, identity in zip(self.jobs, self.identities, strict=True)
        ]

    def not_started(self, records: dict[Path, Record]) -> int:
        if self.trials:
            return max(self.earlier_jobs + self.trials - len(records), 0)
        return self.matched(records).count(None)


def as_key(overrides: dict[str, str]) -> frozenset[tuple[str, str]]:
    return frozenset(overrides.items())
