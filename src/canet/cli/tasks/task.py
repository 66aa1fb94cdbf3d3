"""What a task is, and the job that it is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from canet.errors import CaNetError


@dataclass(frozen=True)
class Outputs:
    """What a task writes into its job's folder."""

    # A user's file under one of these names stops the job before its work, and not after it.
    files: tuple[str, ...] = ()
    # What a finished job has; the first holds its facts. A task with none runs again each time.
    results: tuple[str, ...] = ()
    default_output: str | None = None  # a further file, unless ``output`` names another place


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    run: Callable[["Job"], None]

    # A key that some task lists is refused by the tasks that do not.
    keys: tuple[str, ...]
    refusals: Mapping[str, str] = field(default_factory=dict)  # by key, a way out of its own
    defaults: Mapping[str, str] = field(default_factory=dict)  # overrides, unless they are typed
    needs_one_of: tuple[str, ...] = ()  # overrides, each with an example of its value
    builds: tuple[str, ...] = ()  # which of model, trainer and callbacks

    inputs: tuple[Literal["table", "model"], ...] = ()  # whose content tells one job from another
    outputs: Outputs | None  # None if it has no folder
    fits: bool = False  # If so, it keeps checkpoints, and gives a sweeper its ``objective``.
    objective: str = "interval_score"
    follows_code: bool = False  # whether ``on_change`` applies to a finished job

    # Is told the folder and whether the job had finished before. Returns whether there is an alarm.
    show: Callable[[Path, bool], bool] | None = None
    shown_in_sweep: tuple[str, ...] = ("cp", "iw_std", "accepted_share", "accepted_cp")
    redraw: Callable[["Job", Path], None] | None = None  # for task=report, whose job it is given


@dataclass(frozen=True)
class Job:
    settings: dict[str, Any]  # the config, as plain values
    tasks: Mapping[str, Task]  # all of them, by name
    folder: Path
    name: str
    sweep: Path | None
    import_paths: list[str]
    run_id: str = ""
    origin: dict[str, Any] = field(default_factory=dict)  # what a run records of its making
    unread: Sequence[str] = ()  # keys that are set, and that nothing reads

    @property
    def task(self) -> Task:
        return self.tasks[self.settings["task"]]

    @property
    def reads_table(self) -> bool:
        return bool(self.settings["data"].get("_target_") == "canet.data.sets.table.load_table")

    def path(self, key: str) -> Path | None:
        return Path(str(self.settings[key])).expanduser() if self.settings[key] else None

    def required_path(self, key: str, example: str) -> Path:
        if (path := self.path(key)) is None:
            raise CaNetError(f"task={self.task.name} needs {key}={example}")
        return path

    def names(self, key: str) -> list[str]:
        return [str(name) for name in as_list(self.settings[key])]

    def table_settings(self) -> dict[str, Any]:
        """How to read ``input``."""
        if "path" not in self.settings["data"]:
            raise CaNetError(f"task={self.task.name} reads input=FILE and needs data=table")
        return {key: value for key, value in self.settings["data"].items() if key != "_target_"}


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
