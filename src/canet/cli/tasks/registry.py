"""Every task. A new one is a file beside this, and a line here."""

from canet.cli.tasks.assess import ASSESS
from canet.cli.tasks.examples import EXAMPLES
from canet.cli.tasks.export import EXPORT
from canet.cli.tasks.monitor import MONITOR
from canet.cli.tasks.predict import PREDICT
from canet.cli.tasks.report import REPORT
from canet.cli.tasks.task import Task
from canet.cli.tasks.test import TEST
from canet.cli.tasks.train import TRAIN
from canet.cli.tasks.tune import TUNE
from canet.cli.tasks.update import UPDATE
from canet.errors import require_choice

TASKS = {
    task.name: task
    for task in (TRAIN, TUNE, TEST, PREDICT, UPDATE, MONITOR, ASSESS, EXPORT, REPORT, EXAMPLES)
}


def task_named(name: str) -> Task:
    require_choice("task", name, TASKS)
    return TASKS[name]
