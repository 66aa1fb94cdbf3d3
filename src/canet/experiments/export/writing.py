"""Writing the MLflow model's folder."""

import shutil
import warnings
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from canet.errors import CaNetError, CaNetWarning
from canet.estimators.base import TableEstimator
from canet.experiments.export.code import gather_code
from canet.experiments.export.contents import record_contents
from canet.experiments.export.example import example_row
from canet.experiments.export.needs import Needs
from canet.experiments.export.quiet import quieten_mlflow
from canet.saving.files import replacing, scratch_folder, write_json
from canet.saving.format import ARRAYS, MANIFEST
from canet.serving.answers import answer
from canet.serving.pyfunc import MODEL, SETTINGS
from canet.serving.sources import source_digest


class Exported(NamedTuple):
    requirements: list[str]
    own: list[str]  # the user's modules that it carries
    pretrained: list[str]


def require_mlflow() -> None:
    if not find_spec("mlflow"):
        raise CaNetError("task=export needs the extra 'mlflow'; run pip install mlflow-skinny")


def write_export(model: TableEstimator[Any], saved: Path, output: Path) -> Exported:
    """``saved`` is the model's folder. Whatever that names is allowed when the export is loaded."""
    quieten_mlflow()
    import mlflow.pyfunc

    from canet.experiments.export.signature import signature

    needs, example = Needs.of(model, saved), example_row(model)
    with warnings.catch_warnings(action="ignore", category=CaNetWarning):
        answer(model, example)  # What cannot predict fails here, and not on a server.
    code = gather_code(needs.called, needs.defining)
    requirements = needs.requirements(code.imported)
    sources = {name: source_digest(place) for name, place in code.own.items()}
    settings = {"allow": needs.allow, "modules": needs.defining, "sources": sources}
    with replacing(output) as export, scratch_folder(output.parent) as parts:
        code.write(parts / "code")
        write_json(parts / "saved" / SETTINGS, settings)
        (parts / "saved" / MODEL).mkdir()
        for name in (MANIFEST, ARRAYS):
            shutil.copyfile(saved / name, parts / "saved" / MODEL / name)
        with warnings.catch_warnings(action="ignore"):  # MLflow's advice on inferred signatures
            mlflow.pyfunc.save_model(
                str(export),
                loader_module="canet.serving.pyfunc",
                data_path=str(parts / "saved"),
                code_paths=sorted(map(str, (parts / "code").iterdir())),
                signature=signature(model),
                input_example=example,
                pip_requirements=requirements,
                metadata={
                    "canet_version": metadata.version("canet"),
                    "target": model.schema_.target,
                },
            )
        record_contents(export)
    return Exported(requirements, sorted(code.own), needs.pretrained)
