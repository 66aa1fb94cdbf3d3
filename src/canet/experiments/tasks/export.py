"""task=export: a saved model as an MLflow model, for any server or for Spark."""

import shlex
from pathlib import Path

from canet.errors import CaNetError
from canet.estimators.loading import load
from canet.experiments.export.contents import is_replaceable
from canet.experiments.export.writing import require_mlflow, write_export
from canet.saving.files import remove_abandoned


def export_model(model_folder: Path, output: Path, allow: list[str]) -> list[str]:
    """Returns the lines to print."""
    require_mlflow()
    model_folder, output = model_folder.expanduser(), output.expanduser()
    model, source, target = load(model_folder, allow), model_folder.resolve(), output.resolve()
    model.source_.require_table("exports")
    if target.is_relative_to(source) or source.is_relative_to(target):
        raise CaNetError(f"output overlaps the model's folder, {model_folder}; choose another name")
    if target.exists() and not is_replaceable(target):
        raise CaNetError(
            f"{output} exists and is not an unchanged export; choose a new folder for output"
        )
    remove_abandoned(target.parent)
    exported = write_export(model, model_folder, target)
    packages = ", ".join(each.partition("==")[0] for each in exported.requirements)
    lines = [f"Wrote the MLflow model {output}. It needs {packages}."]
    if exported.own:
        lines.append(f"It carries your code, which runs on loading: {', '.join(exported.own)}.")
    if disclosure := model.disclosure():
        lines.append(f"Note that {disclosure}.")
    for name in exported.pretrained:
        lines.append(f"It does not carry the weights of {name}; the server must reach them.")
    serve = f"mlflow models serve -m {shlex.quote(str(output))} --env-manager local"
    return [*lines, f"To serve it: {serve}"]
