"""task=tune: find the paper's lambdas for a level, and then train with them."""

from dataclasses import replace

from canet.cli.tasks.task import Job
from canet.cli.tasks.train import TRAIN, train


def tune(job: Job) -> None:
    train(job, tuned=True)


TUNE = replace(TRAIN, name="tune", run=tune, defaults={"model": "canet_paper"})
