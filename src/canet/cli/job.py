"""One Hydra job: its folder, its record, and the process and device that it runs on."""

import sys
import traceback
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from canet.cli import console
from canet.cli.building import MOVED, import_from
from canet.cli.messages import ALARM_STATUS, USERS_ERRORS, explain, stop
from canet.cli.placing import place
from canet.cli.resolvers import essential, identities, plain_settings, table_path, typed_overrides
from canet.cli.reuse import reusable
from canet.cli.tasks import TASKS, WITHOUT_A_RUN, Job
from canet.errors import naming_keys, require_choice
from canet.experiments.folder.ownership import OUTPUTS, Ledger
from canet.experiments.folder.provenance import provenance
from canet.experiments.folder.record import Record, claimed, table_digest
from canet.experiments.objective import objective_name, objective_value
from canet.saving.files import read_json

# Their output may lie outside their folder, which so cannot show that it is there.
_WRITE_ELSEWHERE = ("predict", "export")
_YAML_WRITER = getattr(yaml, "CDumper", yaml.Dumper)


def run_job(config: DictConfig) -> float:
    """Returns the objective, for a sweeper that searches."""
    console.escape_unprintable()
    try:
        with naming_keys():  # This may be a launcher's process.
            _run(config)
        run = Path(HydraConfig.get().runtime.output_dir, "run.json")
        fitted = config.task in ("train", "tune", "assess") and run.is_file()
        validation = read_json(run)["validation"] if fitted else {}
        return objective_value(objective_name(config.get("objective"), config.task), validation)
    except USERS_ERRORS as error:
        if HydraConfig.get().mode == RunMode.MULTIRUN:
            raise  # Hydra passes it on once the other jobs have run.
        stop(explain(error))  # Were it raised, Hydra would add lines of its own.


def _run(config: DictConfig) -> None:
    hydra = HydraConfig.get()
    folder, swept = Path(hydra.runtime.output_dir), hydra.mode == RunMode.MULTIRUN
    overrides = typed_overrides(list(hydra.overrides.task))
    name = " ".join(f"{key}={value}" for key, value in overrides.items())
    sources = [
        each.path for each in hydra.runtime.config_sources if each.provider == "command-line"
    ]
    import_from(import_paths := [hydra.runtime.cwd, *sources])
    if config.task in WITHOUT_A_RUN:
        if not any(word.startswith("hydra.run.dir=") for word in hydra.overrides.hydra):
            _remove_if_empty(folder)  # Hydra has just made it.
        WITHOUT_A_RUN[config.task](plain_settings(config))
        return
    record = Record(overrides, *identities(config, overrides), task=str(config.task))
    record.report = config.get("report") is not False
    # With output=, a prediction writes no table into its folder.
    outputs = [
        name
        for name in OUTPUTS.get(record.task, OUTPUTS["train"])
        if name != "intervals.csv" or not config.output
    ]
    ledger = Ledger(folder, "run")
    settings = cache(lambda: plain_settings(config))
    with suppress(*USERS_ERRORS):  # The job will fail, and needs a record to say why.
        record.provenance = _provenance(settings())

    def job() -> Job:
        sweep = Path(hydra.sweep.dir).resolve() if swept else None
        origin = record.provenance | {
            "overrides": list(hydra.overrides.task),
            "config_dirs": sources,
            "date": datetime.now().astimezone().isoformat(timespec="seconds"),
            "in_sweep": swept,
            "report": record.report,
            "folder": console.shown(folder),
        }
        return Job(settings(), folder, name, sweep, record.run_id, origin, import_paths)

    try:
        with claimed(folder, record, outputs, lambda old: reusable(old, record, job())) as finished:
            if not finished or config.task in _WRITE_ELSEWHERE:
                with ledger.staged() as scratch:
                    _save_config(config, scratch / ".hydra")
                require_choice("task", config.task, TASKS)
                require_choice("report", config.get("report"), (True, False, None))
                place(job(), record, side_by_side=swept and "joblib" in hydra.launcher._target_)
    except Exception as error:
        if not swept or record.status != "failed":  # Only a job with a record has a row to fail in.
            if swept and isinstance(error, USERS_ERRORS):
                print(f"refused  {name}: {explain(error)}", file=sys.stderr, flush=True)
            raise
        if not isinstance(error, USERS_ERRORS):
            with ledger.staged() as scratch:
                (scratch / "traceback.txt").write_text(traceback.format_exc(), encoding="utf-8")
        print(f"failed   {name}: {record.reason}", file=sys.stderr, flush=True)
        return
    if swept:
        console.show_job(folder, name, record.task, skipped=finished)
    elif config.task in ("update", "monitor"):
        show = console.show_update if config.task == "update" else console.show_monitor
        if show(folder, skipped=finished) and config.get("fail_on_alarm"):
            sys.exit(ALARM_STATUS)
    elif config.task not in _WRITE_ELSEWHERE:
        console.show_run(folder, skipped=finished)


def _provenance(settings: dict[str, Any]) -> dict[str, Any]:
    settings = essential(settings)
    if settings["task"] in _WRITE_ELSEWHERE:
        return {}
    for group in ("data", "model"):
        if (target := settings[group].get("_target_")) in MOVED:
            settings[group] = settings[group] | {"_target_": MOVED[target]}
    path = table_path(settings)
    return provenance(settings) | {"content": path and table_digest(path)}


def _save_config(config: DictConfig, folder: Path) -> None:
    hydra = HydraConfig.get()
    folder.mkdir(exist_ok=True)
    OmegaConf.save(config, folder / "config.yaml")
    # OmegaConf's own writer is much slower, and this file is long.
    content = {"hydra": OmegaConf.to_container(hydra, enum_to_str=True)}
    with (folder / "hydra.yaml").open("w", encoding="utf-8") as file:
        yaml.dump(content, file, _YAML_WRITER, allow_unicode=True, sort_keys=False)
    OmegaConf.save(list(hydra.overrides.task), folder / "overrides.yaml")


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()
