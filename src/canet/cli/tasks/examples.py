"""task=examples: write simulated tables to try the commands on."""

from pathlib import Path

from canet.cli.tasks.task import Job, Task


def examples(job: Job) -> None:
    from canet.experiments.tasks.examples import write_examples

    print(*write_examples(job.path("output") or Path("examples")), sep="\n")


EXAMPLES = Task(name="examples", run=examples, keys=("output",), outputs=None)
