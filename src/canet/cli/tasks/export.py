"""task=export: write a saved model as an MLflow model."""

from canet.cli.tasks.task import Job, Outputs, Task


def export(job: Job) -> None:
    model = job.required_path("load", "RUN/model")
    output = job.path("output") or job.folder / "served"
    from canet.experiments.tasks.export import export_model

    print(*export_model(model, output, job.names("allow")), sep="\n")


EXPORT = Task(
    name="export",
    run=export,
    keys=("load", "output"),
    refusals={"level": "each request to the export may give its own"},
    defaults={"level": "null"},
    outputs=Outputs(),  # An export keeps the digests of its own files.
)
