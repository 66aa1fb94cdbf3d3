"""From a job's settings to the library's calls. The heavy imports wait until a task runs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from canet import plugins
from canet.cli import console
from canet.cli.building import MOVED, build, build_method, import_from, load_data, target_of
from canet.errors import CaNetError, naming_keys, require_choice, require_number
from canet.experiments.folder.ownership import RECORD, Ledger
from canet.experiments.folder.record import Record, job_records
from canet.experiments.objective import objective_name
from canet.saving.files import remove_abandoned

if TYPE_CHECKING:
    from canet.experiments.workspace import Workspace
    from canet.metrics.calibration import Binning

TASKS = (
    "train",
    "tune",
    "test",
    "predict",
    "update",
    "monitor",
    "assess",
    "export",
    "report",
    "examples",
)
_MOST_LEVELS = 100


@dataclass(frozen=True)
class Job:
    settings: dict[str, Any]
    folder: Path
    name: str
    sweep: Path | None
    run_id: str
    origin: dict[str, Any]  # what the run records of where it came from
    import_paths: list[str]

    @property
    def reads_table(self) -> bool:
        target = self.settings["data"].get("_target_")
        return MOVED.get(target, target) == "canet.data.sets.table.load_table"


@naming_keys()
def perform(job: Job) -> None:
    console.escape_unprintable()  # This may be a process of its own.
    require_choice("progress", job.settings["progress"], (True, False, None))
    require_number("checkpoint_seconds", job.settings["checkpoint_seconds"], 0)
    task = job.settings["task"]
    if task != "predict":
        _refuse(job.settings, "side", "quantiles", "above", "totals", "explain")
    if task in ("update", "monitor", "assess", "export"):
        _refuse(job.settings, "within", "accept")
    if _levels(job.settings) and task not in ("train", "tune", "test"):
        raise CaNetError(f"task={task} takes no levels; did you mean level, or task=test?")
    _check_alarm(job)
    assessing = job.settings.get("assessor") or job.settings["data"].get("coverage")
    if assessing and task in ("train", "tune"):
        raise CaNetError(
            f"task={task} takes no assessor or data.coverage; did you mean task=assess?"
        )
    import_from(job.import_paths)
    tasks = {"predict": _predict, "update": _update, "assess": _assess, "test": _test}
    (tasks | {"export": _export, "monitor": _monitor}).get(task, _train)(job)


def _check_alarm(job: Job) -> None:
    task, fails = job.settings["task"], job.settings.get("fail_on_alarm")
    require_choice("fail_on_alarm", fails, (True, False, None))
    if fails and task not in ("update", "monitor"):
        raise CaNetError(f"task={task} takes no fail_on_alarm; did you mean task=monitor?")
    if fails and job.sweep:
        raise CaNetError("fail_on_alarm is for one job; leave it out, or run each without -m")


def _levels(settings: dict[str, Any]) -> list[float]:
    levels = _as_list(settings.get("levels"))
    if len(levels) > _MOST_LEVELS:
        raise CaNetError(f"levels has {len(levels):,} values; give at most {_MOST_LEVELS}")
    for level in levels:
        require_number("each of levels", level, 0, 1, strict=True)
    return levels


def _binning(settings: dict[str, Any]) -> "Binning":
    from canet.metrics.calibration import Binning

    n_bins, kind = settings.get("ece_bins"), settings.get("ece_binning") or "equal_width"
    require_number("ece_bins", 1 if n_bins is None else n_bins, 1, 10_000, whole=True)
    require_choice("ece_binning", kind, ("equal_width", "equal_mass"))
    return Binning(n_bins, kind == "equal_mass")


def _workspace(job: Job) -> "Workspace":
    from canet.experiments.loggers.dashboard import Dashboard, RunLabel
    from canet.experiments.workspace import Workspace

    settings, logger = job.settings, job.settings["logger"]
    group = job.sweep.name if job.sweep else None
    label = RunLabel(job.name, group, job.sweep or job.folder, settings, job.folder, job.run_id)
    target = target_of("logger", logger)
    if isinstance(target, type) and issubclass(target, Dashboard):
        dashboard = build("logger", logger, label=label)
    else:
        from canet.experiments.loggers.lightning import LightningDashboard

        dashboard = LightningDashboard(label, spec=logger)
    return Workspace(
        job.folder,
        dashboard,
        settings["progress"],
        settings["checkpoint_seconds"],
        _binning(settings),
        job.origin,
        objective_name(settings.get("objective"), settings["task"]),
        figure_formats(settings.get("figures")),
        _names(settings, "audit"),
        within=settings.get("within"),
        accept=settings.get("accept"),
        levels=_levels(settings),
    )


def figure_formats(given: Any) -> list[str]:
    for suffix in _as_list(given):
        require_choice("figures", suffix, ("pdf", "svg", "png"))
    return _as_list(given)


def _names(settings: dict[str, Any], key: str) -> list[str]:
    return list(map(str, _as_list(settings.get(key))))


def _load_model(settings: dict[str, Any]) -> Any:
    from canet.estimators.base import load

    return load(_path(settings, "load", "RUN/model"), _names(settings, "allow"))


def _path(settings: dict[str, Any], key: str, example: str) -> Path:
    if not settings[key]:
        raise CaNetError(f"task={settings['task']} needs {key}={example}")
    return Path(str(settings[key])).expanduser()


def _refuse(settings: dict[str, Any], *keys: str) -> None:
    for key in keys:
        if settings.get(key) is not None:
            raise CaNetError(f"task={settings['task']} takes no {key}; did you mean task=predict?")


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _train(job: Job) -> None:
    settings = job.settings
    _refuse(settings, "load", "input", "output")
    require_number("level", settings["level"], 0, 1, strict=True)
    require_number("seed", settings["seed"], 0, 2**32 - 1, whole=True)
    require_number("epsilon", settings["epsilon"], 0, 1, strict=True)
    from canet.experiments.tasks.train import train_run

    method = build_method(settings)
    method.check_settings()
    epsilon = settings["epsilon"] if settings["task"] == "tune" else None
    train_run(method, lambda: load_data(settings), _workspace(job), epsilon)


def _test(job: Job) -> None:
    settings = job.settings
    _refuse(settings, "output")
    folder, model = _path(settings, "load", "RUN/model"), _load_model(settings)
    from canet.experiments.outcomes import read_outcomes
    from canet.experiments.tasks.test import as_trained, score_saved_model

    def data() -> Any:
        if settings["input"]:
            source, table = _path(settings, "input", ""), _table_settings(settings)
            return read_outcomes(model, source, table, settings.get("within"))
        if job.reads_table:
            return load_data({"data": as_trained(model, settings["data"])})
        return load_data(settings)

    score_saved_model(model, folder, data, settings["level"], _workspace(job))


def _table_settings(settings: dict[str, Any]) -> dict[str, Any]:
    if "path" not in settings["data"]:
        raise CaNetError(f"task={settings['task']} reads input=FILE and needs data=table")
    return {key: value for key, value in settings["data"].items() if key != "_target_"}


def _assess(job: Job) -> None:
    settings, level = job.settings, job.settings["level"]
    require_number("level", level, 0, 1, strict=True)
    spec = settings.get("assessor")
    if spec is not None:
        plugins.require_spec("assessor", spec)
        if settings["data"].get("coverage") is not None:
            raise CaNetError(
                "data.coverage is scored in place of an assessor; leave out one of them"
            )
    from canet.data.sets.table import load_intervals
    from canet.estimators.assessor import CoverageAssessor
    from canet.experiments.tasks.assess import assess_run, with_one_width

    def load() -> Any:
        if not settings["input"] and "path" not in settings["data"]:
            return with_one_width(load_data(settings), level)
        data = _table_settings(settings)
        path = _path(settings | {"input": settings["input"] or data["path"]}, "input", "FILE")
        data["path"] = path
        return load_intervals(**data)

    seed = settings["seed"]
    assessor = CoverageAssessor(random_state=seed, trainer=settings["trainer"])
    if spec:
        given = {key: value for key, value in spec.items() if value is not None}
        assessor.estimator = plugins.build(given, random_state=seed, seed=seed)
    assessor.check_settings()
    assess_run(assessor, load, level, _workspace(job))


def _predict(job: Job) -> None:
    settings = job.settings
    folder = _path(settings, "load", "RUN/model")
    source = _path(settings, "input", "FILE") if settings["input"] else None
    chosen = _path(settings, "output", "") if settings["output"] else None
    from canet.experiments.request import Request
    from canet.experiments.tasks.predict import predict_file, predict_future

    data, progress = _table_settings(settings), settings["progress"]
    # A config saved by the first release lacks these keys.
    quantiles, above = (_as_list(settings.get(key)) for key in ("quantiles", "above"))
    totals = None if settings.get("totals") is None else _names(settings, "totals")
    side = settings.get("side") or "both"
    choice = {key: settings.get(key) for key in ("within", "accept", "explain")}
    binning = _binning(settings)
    request = Request(settings["level"], side, quantiles, above, binning, totals, **choice)
    # By default each prediction has a new folder, so a killed one's files lie in another.
    for place in (*Path("outputs").glob("*/*/"), *([chosen.resolve().parent] if chosen else [])):
        remove_abandoned(place)
    ledger = Ledger(job.folder, "run")
    with ledger.staged() as scratch:
        output = chosen or scratch / "intervals.csv"
        model = _load_model(settings)
        if source:
            result = predict_file(model, folder, source, output, request, data, scratch, progress)
        else:
            result = predict_future(model, folder, output, request, progress)
    if not result.metrics:
        ledger.remove("metrics.json")  # An earlier prediction's would pass for this one's.
    for message in result.warnings:
        console.warn(message)
    if result.metrics:
        print(f"Scored on the {result.scored:,} rows that have the target:")
        console.show_metrics(result.metrics)
    if result.verdict:
        print(*result.verdict.lines, sep="\n")
    for line in result.lines:
        print(line)
    summed = f"{result.totals:,} total{'s' * (result.totals != 1)} of " if result.totals else ""
    print(f"Wrote {summed}{result.rows:,} rows to {chosen or job.folder / output.name}")


def _batch_file(job: Job) -> Path:
    """For a task that writes the loaded model anew, with one more batch in its history."""
    settings = job.settings
    model, source = _path(settings, "load", "RUN/model"), _path(settings, "input", "FILE")
    if settings["output"]:
        raise CaNetError(
            f"task={settings['task']} takes no output; hydra.run.dir=FOLDER places the new model"
        )
    if model.resolve() in (job.folder.resolve(), job.folder.resolve() / "model"):
        raise CaNetError(f"the new model would replace {model}; choose a new folder")
    return source


def _monitor(job: Job) -> None:
    settings, source = job.settings, _batch_file(job)
    from canet.experiments.tasks.monitor import monitor_run

    level, data = settings["level"], _table_settings(settings)
    model, progress = _load_model(settings), settings["progress"]
    monitor_run(model, source, level, data, job.folder, job.origin, progress)


def _update(job: Job) -> None:
    settings, source = job.settings, _batch_file(job)
    from canet.experiments.tasks.update import update_run

    data, binning, audit = _table_settings(settings), _binning(settings), _names(settings, "audit")
    model, level = _load_model(settings), settings["level"]
    update_run(model, source, level, data, job.folder, binning, audit, job.origin)


def _export(job: Job) -> None:
    settings = job.settings
    _refuse(settings, "input")
    if settings["level"] is not None:
        raise CaNetError("task=export takes no level; each request to the export may give its own")
    model = _path(settings, "load", "RUN/model")
    output = _path(settings, "output", "") if settings["output"] else job.folder / "served"
    from canet.experiments.tasks.export import export_model

    print(*export_model(model, output, _names(settings, "allow")), sep="\n")


def _redraw(folder: Path, write_page: Callable[[Path, Path], Any], formats: list[str]) -> None:
    from canet.report.canvas import save_figures

    try:
        with Ledger(folder, "run").staged() as scratch:
            save_figures(write_page(folder, scratch), scratch, formats)
    except FileNotFoundError as error:
        raise CaNetError(
            f"the report needs the missing {error.filename}; repeat the run in a new folder"
        ) from error


def _report(settings: dict[str, Any]) -> None:
    formats = figure_formats(settings.get("figures"))
    folder = _path(settings, "load", "RUN_OR_SWEEP")
    if (folder / "run.json").is_file() and (folder / RECORD).is_file():
        from canet.report.run_page import write_run_page

        if not Record.read(folder).report:  # Another tool's folder is refused here.
            from canet.experiments.deferred import add_reasons

            add_reasons(folder, _names(settings, "allow"))
        _redraw(folder, write_run_page, formats)
        console.show_run(folder, skipped=False)
    elif (folder / RECORD).is_file() and any(
        (folder / name).is_file() for name in ("update.json", "monitor.json")
    ):
        from canet.report.batch_page import BATCHES, write_batch_page

        monitored = Record.read(folder).task == "monitor"
        if (folder / BATCHES).is_file():  # An earlier release's update has none.
            _redraw(folder, write_batch_page, formats)
        (console.show_monitor if monitored else console.show_update)(folder, skipped=False)
    elif job_records(folder):
        from canet.experiments.sweeps.summary import summarise

        console.show_sweep(folder, summarise(folder, formats))
    else:
        raise CaNetError(f"{folder} is not the folder of a finished run or of a sweep")


def _examples(settings: dict[str, Any]) -> None:
    from canet.experiments.tasks.examples import write_examples

    folder = _path(settings, "output", "") if settings["output"] else Path("examples")
    print(*write_examples(folder), sep="\n")


# These make no run folder of their own.
WITHOUT_A_RUN = {"report": _report, "examples": _examples}
