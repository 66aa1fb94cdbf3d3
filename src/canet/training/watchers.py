"""The user's callbacks and profiler, as arguments of a Trainer."""

from pathlib import Path
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning import profilers
from pytorch_lightning.loggers.logger import DummyLogger

from canet import plugins
from canet.errors import CaNetError, require_choice, setting

_PROFILERS = {
    "simple": profilers.SimpleProfiler,
    "advanced": profilers.AdvancedProfiler,
    "pytorch": profilers.PyTorchProfiler,
}


def make_callbacks(given: Any) -> list[pl.Callback]:
    callbacks = [plugins.built(each) for each in given or []]
    for each in callbacks:
        if not isinstance(each, pl.Callback):
            raise CaNetError(f"a callback must be a pytorch_lightning.Callback, not {each!r}")
    return callbacks


def make_profiler(given: Any, folder: Path | str, stage: str) -> Any:
    """It writes a file for each stage, as Lightning's log is hidden."""
    if isinstance(given, str):
        require_choice(setting("trainer.profiler"), given, _PROFILERS)
        return _PROFILERS[given](dirpath=folder, filename=stage)
    return plugins.build(given, dirpath=folder, filename=stage) if plugins.is_spec(given) else given


class CallbackLogger(DummyLogger):
    """Some callbacks need a logger. What they log joins each epoch's row, so this drops it."""

    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    @property
    def experiment(self) -> Any:
        return self._logger.experiment if self._logger else super().experiment
