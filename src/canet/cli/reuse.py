"""Whether a finished job may stand for the one that is asked for now."""

from canet.cli import console
from canet.cli.building import load_data
from canet.cli.tasks.task import Job
from canet.errors import CaNetError, require_choice
from canet.experiments.folder.provenance import changes
from canet.experiments.folder.record import Record
from canet.saving.files import read_json


def reusable(earlier: Record, record: Record, job: Job) -> bool:
    policy = job.settings["on_change"] or "stop"
    require_choice("on_change", policy, ("stop", "rerun", "keep"))
    if not job.task.follows_code:
        return True
    found = changes(earlier.provenance, record.provenance) or _data_changes(job)
    if not found:
        return True
    reason = f"{job.folder.name} is finished, but {' and '.join(found)}"
    if policy == "stop":
        raise CaNetError(
            f"{reason}; add on_change=rerun to move it aside and run it again, or on_change=keep"
        )
    console.warn(f"{reason}; it is {'kept' if policy == 'keep' else 'moved aside and run again'}")
    return policy == "keep"


def _data_changes(job: Job) -> list[str]:
    # A table's content is part of the job's identity already.
    if job.reads_table or not (job.folder / "run.json").is_file():
        return []
    same = read_json(job.folder / "run.json")["data_digest"] == load_data(job.settings).digest()
    return [] if same else ["its data changed"]
