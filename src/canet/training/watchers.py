"""The user's callbacks and profiler, as arguments of a Trainer."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning import profilers
from pytorch_lightning.loggers.logger import DummyLogger

from canet import plugins
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError, require_choice, setting
from canet.observer import Training
from canet.training.own_metrics import OwnMetrics
from canet.training.warm_start import WarmStart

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


def with_own_callbacks(training: Training, scale: Scale, start_from: str | None) -> Training:
    """For a network that learns the outcomes on this scale."""
    own: list[pl.Callback] = []
    if start_from:
        own.append(WarmStart(str(start_from), training.observer.outcomes_digest))
    if training.observer.metrics:
        own.append(OwnMetrics(training.observer.metrics, scale))
    trainer = training.trainer or {}
    callbacks = [*(trainer.get("callbacks") or []), *own]
    return replace(training, trainer=trainer | {"callbacks": callbacks}) if own else training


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
