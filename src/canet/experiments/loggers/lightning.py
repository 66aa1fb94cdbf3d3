"""A run on any Lightning logger, such as TensorBoard's."""

import queue
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from canet import plugins
from canet.errors import CaNetError, require_number
from canet.experiments.loggers.dashboard import Dashboard, Results
from canet.observer import MAIN_STAGE


@dataclass
class LightningDashboard(Dashboard):
    """A thread of its own makes the calls, so that a server's outage cannot hold the job."""

    spec: plugins.Spec = field(default_factory=dict)
    # Seconds for which a server that does not answer may hold a job, at its start and at its end.
    timeout: float = 30

    @property
    def lightning_logger(self) -> Any:
        return self._logger

    def _make(self) -> Any:
        return plugins.build(self.spec, save_dir=self.label.job_folder)

    def _connect(self) -> None:
        """Whatever must reach the server first."""

    def _close(self, status: str) -> None:
        """Whatever must happen in the job's own thread, once the calls have ended."""

    def _log_figure(self, name: str, image: Any) -> None:
        if add := getattr(type(self._logger.experiment), "add_image", None):
            add(self._logger.experiment, f"figures/{name}", np.array(image), dataformats="HWC")

    @contextmanager
    def opened(self) -> Iterator[None]:
        from pytorch_lightning.loggers import Logger

        require_number("logger.timeout", self.timeout, 0, strict=True)
        try:
            self._logger = self._make()
        except ModuleNotFoundError as error:
            reason = str(error).splitlines()[0]
            raise CaNetError(
                f"the logger needs a package; see CaNet's extras ({reason})"
            ) from error
        if not isinstance(self._logger, Logger):
            raise CaNetError(f"logger must name a pytorch_lightning Logger, not {self._logger!r}")
        self._calls: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._failure, self._given_up, status = "", False, "failed"
        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        self._calls.put(self._connect)
        try:
            yield
            status = "success"
        finally:
            self._calls.put(lambda: self._logger.finalize(status))
            self._calls.put(None)
            worker.join(self.timeout)
            if worker.is_alive():
                self._failure, self._given_up = f"no answer in {self.timeout:g} s", True
            self._close(status)
            if self._failure:
                print(f"warning: the logger missed results ({self._failure})", file=sys.stderr)

    def _work(self) -> None:
        for call in iter(self._calls.get, None):
            try:
                if not self._given_up:
                    call()
            except Exception as error:  # A dashboard is never worth a finished fit.
                self._note(error)

    def _note(self, error: Exception) -> None:
        self._failure = self._failure or (str(error).splitlines() or [repr(error)])[0][:200]

    def _log(self, numbers: dict[str, float], step: int) -> None:
        self._calls.put(lambda: self._logger.log_metrics(numbers, step))

    def log_epoch(self, stage: str, row: dict[str, float]) -> None:
        # The inner stages' curves share one section.
        prefix = "" if stage == MAIN_STAGE else f"stages/{stage}/"
        self._log({prefix + name: value for name, value in row.items()}, int(row["epoch"]))

    def _log_tuning(self, trace: pd.DataFrame) -> None:
        numbers = trace.select_dtypes(["number", "bool"]).astype(float).add_prefix("tuning/")
        for step, row in enumerate(numbers.to_dict("records")):
            self._log(row, step)

    def _log_settings(self, settings: dict[str, Any]) -> None:
        self._logger.log_hyperparams(settings)

    def log_results(self, results: Results) -> None:
        self._calls.put(partial(self._log_settings, results.settings))
        if results.tuning is not None:
            self._log_tuning(results.tuning)
        self._log(results.numbers, 0)
        for name, figure in results.figures.items():
            self._calls.put(partial(self._log_figure, name, figure.image()))
