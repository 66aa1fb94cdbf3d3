"""A saved model as MLflow's ``python_function``. MLflow calls ``_load_pyfunc``.

A process holds one module of each name. So this is the export's own copy of CaNet only if no other
was imported before. Any other opens the model with its own numbers, or refuses a newer format.
"""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from canet.errors import CaNetError
from canet.estimators.base import TableEstimator
from canet.estimators.loading import load
from canet.saving.files import read_json
from canet.serving.answers import answer
from canet.serving.sources import location, source_digest

MODEL = "model"
SETTINGS = "export.json"


@dataclass(frozen=True)
class ServedModel:
    model: TableEstimator[Any]

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        from mlflow.exceptions import MlflowException

        try:
            return answer(self.model, rows, **params or {})
        except CaNetError as error:
            # MLflow's server hides the message of any other exception from its client.
            raise MlflowException.invalid_parameter_value(str(error)) from None


def _load_pyfunc(data_path: str) -> ServedModel:
    settings = read_json(Path(data_path, SETTINGS))
    for name, digest in settings["sources"].items():
        if (place := location(name)) is None or source_digest(place) != digest:
            raise CaNetError(
                f"this process has another version of the export's module {name}, from {place}; "
                "load the export in a process of its own"
            )
    for module in settings["modules"]:  # They register the user's own method and records.
        import_module(module)
    return ServedModel(load(Path(data_path, MODEL), settings["allow"]))
