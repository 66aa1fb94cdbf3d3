"""task=test: score a saved model, with a full report."""

from typing import TYPE_CHECKING

from canet.cli.building import load_data
from canet.cli.tasks.scored import SCORED, redraw_run, show_run, workspace
from canet.cli.tasks.task import Job, Task

if TYPE_CHECKING:
    from canet.data.sets.dataset import Dataset


def test(job: Job) -> None:
    settings, folder = job.settings, job.required_path("load", "RUN/model")
    from canet.estimators.loading import load
    from canet.experiments.outcomes import read_outcomes
    from canet.experiments.tasks.test import as_trained, score_saved_model

    model = load(folder, job.names("allow"))

    def data() -> "Dataset":
        if source := job.path("input"):
            return read_outcomes(model, source, job.table_settings(), settings["within"])
        if job.reads_table:
            return load_data({"data": as_trained(model, settings["data"])})
        return load_data(settings)

    score_saved_model(model, folder, data, settings["level"], workspace(job))


TEST = Task(
    name="test",
    run=test,
    keys=("load", "input", "levels", "within", "accept", "metrics"),
    defaults={"level": "null"},
    needs_one_of=("data=NAME", "data.path=FILE", "input=FILE"),
    inputs=("table", "model"),
    outputs=SCORED,
    follows_code=True,
    show=show_run,
    redraw=redraw_run,
)
