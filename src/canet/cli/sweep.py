"""What happens around a sweep's jobs, however they end."""

import itertools
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from canet.cli import console, workers
from canet.cli.identity import identities, typed_overrides
from canet.cli.messages import USERS_ERRORS, explain, stop
from canet.cli.refusals import refusal_notes
from canet.cli.tasks.options import figure_formats
from canet.errors import CaNetError
from canet.experiments.folder.migration.configs import todays_targets
from canet.experiments.folder.ownership import RECORD, Ledger, not_ours, sweep_outputs
from canet.experiments.folder.record import Record, job_records
from canet.experiments.objective import LAMBDAS_DO_LITTLE
from canet.experiments.sweeps.plan import Plan, as_key
from canet.experiments.sweeps.progress import Progress

_DEFAULT_MODEL = "canet.estimators.regressor.CaNetRegressor"
_LAMBDAS = ("model.lambda1", "model.lambda2", "model.lambda3")


class _Sweep:
    """Tells this sweep's doings from what earlier ones left in its folder."""

    def __init__(self, folder: Path, figures: Any, plan: Plan) -> None:
        self.folder, self.figures = folder, figure_formats(figures)
        self._earlier_records, self._earlier_slurm_jobs = self._records(), self._slurm_jobs()
        self._earlier_refusals = refusal_notes(folder)
        self._plan, self._earlier_plan = plan, Plan.read(folder)
        self._progress = Progress(folder, plan)
        self._progress.start()
        plan.write(folder)

    def _records(self) -> set[tuple[Path, int]]:
        return {(job, (job / RECORD).stat().st_mtime_ns) for job in job_records(self.folder)}

    def _slurm_jobs(self) -> set[str]:
        """submitit names a folder after each job that it submits."""
        return {path.name.partition("_")[0] for path in self.folder.glob(".submitit/[0-9]*")}

    def refusals(self) -> list[str]:
        notes = sorted(refusal_notes(self.folder) - self._earlier_refusals)
        return [note.read_text(encoding="utf-8") for note, _ in notes]

    def failures(self) -> list[str]:
        records = [Record.read(job) for job, _ in sorted(self._records() - self._earlier_records)]
        return [record.reason or record.status for record in records if record.status != "done"]

    def stop(self) -> None:
        workers.stop_all()
        if (submitted := self._slurm_jobs() - self._earlier_slurm_jobs) and shutil.which("scancel"):
            subprocess.run(["scancel", "--quiet", *submitted], check=False)

    def end(self, whole: bool) -> None:
        """``whole`` says that every job was tried."""
        self._progress.stop()
        Plan.remove(self.folder)
        # A command that began no job, as after a typing error, leaves the folder as it was.
        plan = self._plan if self._records() != self._earlier_records else self._earlier_plan
        if plan and not whole:
            replace(plan, stopped=True).write(self.folder)
        if self._records():
            from canet.experiments.sweeps.summary import summarise

            console.show_sweep(self.folder, summarise(self.folder, self.figures))
        else:
            self._progress.remove()


_under_way: list[_Sweep] = []


class SweepCallback(Callback):
    """Only begins: Hydra skips ``on_multirun_end`` when a sweep is stopped."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        try:
            _require_one_job_per_output(config)
            _require_working_storage(config)
            _require_free_folder(config)
            figures = OmegaConf.to_container(config).get("figures")  # type: ignore[union-attr]
            sweep = _Sweep(Path(config.hydra.sweep.dir), figures, _plan(config))
        except USERS_ERRORS as error:
            stop(explain(error))  # Hydra would turn an exception into a warning, and go on.
        _under_way.append(sweep)
        workers.quieten_trackers()
        if _sweeps_idle_lambdas(config):
            console.warn(LAMBDAS_DO_LITTLE)


def _overrides(config: DictConfig) -> list[Override]:
    params = config.hydra.sweeper.get("params") or {}
    words = [*(f"{key}={value}" for key, value in params.items()), *config.hydra.overrides.task]
    parsed = OverridesParser.create(GlobalHydra.instance().config_loader()).parse_overrides(words)
    return list({each.key_or_group: each for each in parsed}.values())


def _plan(config: DictConfig) -> Plan:
    earlier = job_records(Path(config.hydra.sweep.dir))
    sweeper, overrides = config.hydra.sweeper, _overrides(config)
    if "BasicSweeper" not in sweeper._target_ or any(o.is_interval_sweep() for o in overrides):
        return Plan(trials=sweeper.get("n_trials", 0), earlier_jobs=len(earlier))
    words = [
        [f"{each.get_key_element()}={value}" for value in each.sweep_string_iterator()]
        if each.is_sweep_override()
        else [f"{each.get_key_element()}={each.get_value_element_as_str()}"]
        for each in overrides
    ]
    commands = [list(job) for job in itertools.product(*words)]
    jobs = [typed_overrides(command) for command in commands]
    known = {as_key(record.overrides) for record in earlier.values()}
    # Composing a config is slow, and only needed if the folder has jobs that were typed otherwise.
    has_others = bool(known - set(map(as_key, jobs)))
    compose = GlobalHydra.instance().config_loader().load_sweep_config
    return Plan(
        jobs,
        [
            identities(compose(config, command), job)[0]
            if has_others and as_key(job) not in known
            else ""
            for command, job in zip(commands, jobs, strict=True)
        ],
    )


def _sweeps_idle_lambdas(config: DictConfig) -> bool:
    overrides = {each.key_or_group: each for each in _overrides(config)}
    if not any(overrides[key].is_sweep_override() for key in _LAMBDAS if key in overrides):
        return False
    # The config holds neither a choice that is swept, nor one that the sweeper's own keys make.
    if (model := overrides.get("model")) and model.is_sweep_override():
        return "canet" in model.sweep_string_iterator()
    if model and "model" in (config.hydra.sweeper.get("params") or {}):
        return model.value() == "canet"
    chosen = todays_targets(OmegaConf.to_container(config.model))
    return bool(chosen.get("_target_") == _DEFAULT_MODEL)


def _require_one_job_per_output(config: DictConfig) -> None:
    output = OmegaConf.to_container(config).get("output")  # type: ignore[union-attr]
    if not output or re.search(r"(?<!\\)\$\{", str(output)):  # An interpolation may differ by job.
        return
    if any(each.is_sweep_override() for each in _overrides(config)):
        raise CaNetError(
            f"every job of the sweep would write {output}; leave out output=, "
            "and each writes intervals.csv in its own folder"
        )


def _require_working_storage(config: DictConfig) -> None:
    sweeper = config.hydra.sweeper
    if "optuna" in sweeper._target_ and "://" in str(sweeper.get("storage")):
        optuna, sqlalchemy = (int(version(name).split(".")[0]) for name in ("optuna", "sqlalchemy"))
        if optuna < 3 and sqlalchemy >= 2:
            raise CaNetError(
                "Hydra's sweeper needs Optuna 2, which cannot use a database through SQLAlchemy 2; "
                "leave out hydra.sweeper.storage, as the sweep's summary.csv keeps every trial"
            )


def _require_free_folder(config: DictConfig) -> None:
    folder = Path(config.hydra.sweep.dir)
    experiment = config.hydra.runtime.choices.get("experiment")
    Ledger(folder, "sweep").require_free(sweep_outputs(experiment))
    # Hydra writes this file itself, so it is known by its content: a config that names this class.
    saved = folder / "multirun.yaml"
    if saved.exists() and f"{__name__}.SweepCallback".encode() not in saved.read_bytes():
        raise not_ours(saved)


@contextmanager
def summarised() -> Iterator[None]:
    """If the block runs a sweep, summarise it, and fail if any of its jobs did."""
    _under_way.clear()
    whole = False
    try:
        yield
        whole = True
    except (KeyboardInterrupt, SystemExit):
        for sweep in _under_way:
            sweep.stop()
        raise
    finally:
        for sweep in _under_way:
            sweep.end(whole)
    if refusals := [reason for sweep in _under_way for reason in sweep.refusals()]:
        raise CaNetError(refusals[0])
    if failures := [reason for sweep in _under_way for reason in sweep.failures()]:
        raise CaNetError(f"{len(failures)} of the jobs failed: {failures[0]}")
