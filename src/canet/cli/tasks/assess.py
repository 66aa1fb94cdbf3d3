"""task=assess: estimate the coverage of each of another tool's intervals."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from canet import plugins
from canet.cli.building import load_data
from canet.cli.tasks.scored import FITTED, redraw_run, show_run, workspace
from canet.cli.tasks.task import Job, Task
from canet.errors import CaNetError, require_number

if TYPE_CHECKING:
    from canet.data.sets.dataset import Dataset


def assess(job: Job) -> None:
    settings = job.settings
    level, seed, spec = settings["level"], settings["seed"], settings["assessor"]
    require_number("level", level, 0, 1, strict=True)
    if spec is not None:
        plugins.require_spec("assessor", spec)
        if settings["data"].get("coverage") is not None:
            raise CaNetError(
                "data.coverage is scored in place of an assessor; leave out one of them"
            )
    from canet.estimators.assessor import CoverageAssessor
    from canet.experiments.tasks.assess import assess_run

    assessor = CoverageAssessor(random_state=seed, trainer=settings["trainer"])
    if spec:
        given = {key: value for key, value in spec.items() if value is not None}
        assessor.estimator = plugins.build(given, random_state=seed, seed=seed)
    assessor.check_settings()
    assess_run(assessor, lambda: _intervals(job), level, workspace(job))


def _intervals(job: Job) -> tuple["Dataset", list[Any]]:
    from canet.data.sets.table import load_intervals
    from canet.experiments.tasks.assess import with_one_width

    settings = job.settings
    if not settings["input"] and "path" not in settings["data"]:
        return with_one_width(load_data(settings), settings["level"])
    table = job.table_settings()
    if settings["input"] or not table["path"]:
        table["path"] = job.required_path("input", "FILE")
    else:
        table["path"] = Path(str(table["path"])).expanduser()
    return load_intervals(**table)


ASSESS = Task(
    name="assess",
    run=assess,
    keys=("input", "assessor", "data.coverage"),
    defaults={"data": "table"},
    builds=("trainer",),
    inputs=("table",),
    outputs=FITTED,
    fits=True,
    objective="brier_skill",  # An assessor cannot change the intervals, and so not their score.
    follows_code=True,
    show=show_run,
    shown_in_sweep=("brier_skill", "ece1", "coverage_mae"),
    redraw=redraw_run,
)
