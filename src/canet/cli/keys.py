"""Refusing the keys that a job's task does not take."""

import math
from difflib import get_close_matches
from typing import Any

from canet.cli.tasks.task import Job
from canet.errors import CaNetError, require_choice, require_number, suggestion
from canet.experiments.folder.provenance import flat_settings
from canet.experiments.objective import objective_name


def check_keys(job: Job) -> None:
    settings, task = job.settings, job.task
    for key in job.unread:
        hint = suggestion(key, settings.keys() - set(job.unread)) if "." not in key else ""
        raise CaNetError(f"nothing in task={task.name} reads {key}{hint or '; leave it out'}")
    if task.outputs and task.outputs.results:
        require_finite(settings)
    for key in ("progress", "report", "fail_on_alarm"):
        require_choice(key, settings[key], (True, False, None))
    require_number("checkpoint_seconds", settings["checkpoint_seconds"], 0)
    objective_name(settings["objective"] or task.objective)
    listed = dict.fromkeys(key for each in job.tasks.values() for key in each.keys)
    refused = [*task.refusals, *(key for key in listed if key not in task.keys)]
    for key in refused:
        if _is_set(job, key):
            way_out = task.refusals.get(key) or _what_was_meant(job, key, refused)
            raise CaNetError(f"task={task.name} takes no {key}; {way_out}")
    if settings["fail_on_alarm"] and job.sweep:
        raise CaNetError("fail_on_alarm is for one job; leave it out, or run each without -m")


def require_finite(settings: dict[str, Any]) -> None:
    """A run records its settings as JSON, which has no other numbers."""
    for key, value in flat_settings(settings).items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict | list):
                require_finite({key: item})
            elif isinstance(item, float) and not math.isfinite(item):
                raise CaNetError(f"{key} cannot be {item}; give a finite number, or leave it out")


def _is_set(job: Job, key: str) -> bool:
    group, _, name = key.rpartition(".")
    value = job.settings[group].get(name) if group else job.settings[name]
    return value is not None and value is not False


def _what_was_meant(job: Job, key: str, refused: list[str]) -> str:
    alike = get_close_matches(key, job.settings.keys() - set(refused), n=1, cutoff=0.85)
    *others, last = alike + [f"task={name}" for name, task in job.tasks.items() if key in task.keys]
    return f"did you mean {', '.join(others)} or {last}?" if others else f"did you mean {last}?"
