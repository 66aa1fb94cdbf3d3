"""task=train: fit a method, score it on the test rows, and report."""

from canet.cli.building import build_method, load_data
from canet.cli.tasks.scored import FITTED, redraw_run, show_run, workspace
from canet.cli.tasks.task import Job, Task
from canet.errors import require_number


def train(job: Job, tuned: bool = False) -> None:
    settings = job.settings
    require_number("level", settings["level"], 0, 1, strict=True)
    require_number("seed", settings["seed"], 0, 2**32 - 1, whole=True)
    require_number("epsilon", settings["epsilon"], 0, 1, strict=True)
    from canet.experiments.tasks.train import train_run
    from canet.paper.datamodule import DatasetModule

    method = build_method(settings)
    method.check_settings()
    epsilon = settings["epsilon"] if tuned else None
    train_run(method, DatasetModule(lambda: load_data(settings)), workspace(job), epsilon)


TRAIN = Task(
    name="train",
    run=train,
    keys=("levels", "within", "accept", "metrics"),
    builds=("model", "trainer", "callbacks"),
    inputs=("table",),
    outputs=FITTED,
    fits=True,
    follows_code=True,
    show=show_run,
    redraw=redraw_run,
)
