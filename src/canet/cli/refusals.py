"""A job that stops on an error for which its folder has no record, such as a folder in use.

Hydra adds lines of its own to any error that a job raises. So a single job exits, and a sweep's
job leaves a note, which reaches the sweep's own process under any launcher.
"""

import sys
from pathlib import Path

from canet.cli.launch import Launch
from canet.cli.messages import explain, stop
from canet.experiments.folder.ownership import Ledger

_NOTES = ".refused"


def refuse(launch: Launch, error: Exception) -> None:
    reason = explain(error)
    if launch.sweep is None:
        stop(reason)
    print(f"refused  {launch.name}: {reason}", file=sys.stderr, flush=True)
    if not Ledger(launch.sweep, "sweep").path.exists():
        raise error  # Nothing watches this folder, so only Hydra can make the command fail.
    (launch.sweep / _NOTES).mkdir(exist_ok=True)
    (launch.sweep / _NOTES / launch.folder.name).write_text(reason, encoding="utf-8")


def refusal_notes(sweep: Path) -> set[tuple[Path, int]]:
    """Each with the time at which it was written."""
    return {(note, note.stat().st_mtime_ns) for note in sweep.glob(f"{_NOTES}/*")}
