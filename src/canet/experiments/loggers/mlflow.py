"""A run on MLflow."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from canet.estimators.base import TableEstimator
from canet.experiments.export.quiet import quieten_mlflow
from canet.experiments.folder.locks import locked
from canet.experiments.loggers.lightning import LightningDashboard

_ID_TAG = "canet.run_id"


@dataclass
class MlflowDashboard(LightningDashboard):
    tracking_uri: str | None = None
    experiment_name: str = "canet"
    tags: dict[str, Any] | list[str] | None = None
    upload_model: bool = False

    @contextmanager
    def opened(self) -> Iterator[None]:
        # The export must outlast the calls, which end with the dashboard.
        with TemporaryDirectory(ignore_cleanup_errors=True) as self._scratch, super().opened():
            yield

    def _places(self) -> tuple[str, str | None]:
        """The tracking URI, and where artifacts go if the user has named no server."""
        if uri := self.tracking_uri or os.environ.get("MLFLOW_TRACKING_URI"):
            return uri, None
        folder = self.label.folder
        return f"sqlite:///{(folder / 'mlflow.db').as_posix()}", (folder / "mlflow").as_uri()

    def _make(self, run_id: str | None = None) -> Any:
        quieten_mlflow()
        from pytorch_lightning.loggers import MLFlowLogger

        label, (uri, artifacts) = self.label, self._places()
        tags = self.tags if isinstance(self.tags, dict) else dict.fromkeys(self.tags or [], "")
        tags = tags | {_ID_TAG: label.run_id} | ({"sweep": label.group} if label.group else {})
        # Jobs that start together would otherwise each create the database.
        with locked(label.folder / ".mlflow.lock"):
            return MLFlowLogger(
                self.experiment_name,
                label.name or None,
                uri,
                {str(key): str(value) for key, value in tags.items()},
                artifact_location=artifacts,
                run_id=run_id,
            )

    def _connect(self) -> None:
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException

        uri, artifacts = self._places()
        client = MlflowClient(uri)
        if not (experiment := client.get_experiment_by_name(self.experiment_name)):
            with suppress(MlflowException):  # Another job was first.
                client.create_experiment(self.experiment_name, artifacts)
            return
        wanted = f"tags.`{_ID_TAG}` = '{self.label.run_id}'"
        for run in client.search_runs([experiment.experiment_id], wanted, max_results=1):
            self._logger = self._make(run.info.run_id)

    def _log_figure(self, name: str, image: Any) -> None:
        self._logger.experiment.log_image(self._logger.run_id, image, f"figures/{name}.png")

    def log_model(self, model: TableEstimator[Any], saved: Path) -> None:
        if not self.upload_model:
            return
        from canet.experiments.export.writing import write_export

        export = Path(self._scratch, "model")
        try:
            write_export(model, saved, export)
        except Exception as error:  # A dashboard is never worth a finished fit.
            self._note(error)
        else:
            self._calls.put(partial(self._upload, export))

    def _upload(self, export: Path) -> None:
        from mlflow.entities import LoggedModelOutput

        client, run_id, status = self._logger.experiment, self._logger.run_id, "FAILED"
        logged = client.create_logged_model(self._logger.experiment_id, export.name, run_id)
        try:
            client.log_model_artifacts(logged.model_id, str(export))
            client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])
            status = "READY"
        finally:
            client.finalize_logged_model(logged.model_id, status)
