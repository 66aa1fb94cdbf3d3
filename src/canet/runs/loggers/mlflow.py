"""A run on MLflow."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from canet.runs.folder.locks import locked
from canet.runs.loggers.lightning import LightningDashboard

_ID_TAG = "canet.run_id"


@dataclass
class MlflowDashboard(LightningDashboard):
    tracking_uri: str | None = None
    experiment_name: str = "canet"
    tags: dict[str, Any] | list[str] | None = None

    def _make(self, run_id: str | None = None) -> Any:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
        from pytorch_lightning.loggers import MLFlowLogger

        label, uri = self.label, self.tracking_uri or os.environ.get("MLFLOW_TRACKING_URI")
        tags = self.tags if isinstance(self.tags, dict) else dict.fromkeys(self.tags or [], "")
        tags = tags | {_ID_TAG: label.run_id} | ({"sweep": label.group} if label.group else {})
        # Jobs that start together would otherwise each create the database.
        with locked(label.folder / ".mlflow.lock"):
            return MLFlowLogger(
                self.experiment_name,
                label.name or None,
                uri or f"sqlite:///{(label.folder / 'mlflow.db').as_posix()}",
                {str(key): str(value) for key, value in tags.items()},
                artifact_location=None if uri else (label.folder / "mlflow").as_uri(),
                run_id=run_id,
            )

    def _connect(self) -> None:
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException

        client = MlflowClient(self._logger._tracking_uri)
        if not (experiment := client.get_experiment_by_name(self.experiment_name)):
            with suppress(MlflowException):  # Another job was first.
                client.create_experiment(self.experiment_name, self._logger._artifact_location)
            return
        wanted = f"tags.`{_ID_TAG}` = '{self.label.run_id}'"
        for run in client.search_runs([experiment.experiment_id], wanted, max_results=1):
            self._logger = self._make(run.info.run_id)

    def _log_figure(self, name: str, image: Any) -> None:
        self._logger.experiment.log_image(self._logger.run_id, image, f"figures/{name}.png")
