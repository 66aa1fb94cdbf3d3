"""The one place that builds a Lightning Trainer."""

import inspect
import pickle
import signal
import tempfile
import threading
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning.utilities.exceptions import SIGTERMException

from canet.errors import CaNetError, CaNetWarning, require_number, setting, suggestion
from canet.observer import MAIN_STAGE, Observer
from canet.training.callbacks import EpochLog
from canet.training.isolation import isolated, seeded
from canet.training.settings import plain_numbers
from canet.training.watchers import CallbackLogger, make_callbacks, make_profiler

DEFAULTS = {"max_epochs": 20, "accelerator": "cpu", "devices": 1}
_FIXED = {
    "logger": False,
    "enable_checkpointing": True,  # EpochLog is the checkpoint callback, so Lightning adds none
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
}
_usable: set[str] = set()
# In a fit, Lightning swaps DataLoader's methods and torch's default type for the whole process.
_one_at_a_time = threading.RLock()


def check_trainer(settings: Mapping[str, Any] | None) -> None:
    """Once for the same plain settings, as each new Trainer searches all packages for plugins."""
    given = dict(settings or {})
    plain = all(isinstance(value, str | int | float | None) for value in given.values())
    if not plain or repr(given) not in _usable:
        build_trainer(given)
        if plain:
            _usable.add(repr(given))


def build_trainer(
    settings: Mapping[str, Any] | None, *callbacks: pl.Callback, logger: Any = None
) -> pl.Trainer:
    given = plain_numbers(settings or {})
    options = DEFAULTS | {key: value for key, value in given.items() if value is not None}
    known = inspect.signature(pl.Trainer.__init__).parameters
    for key in options:
        if key not in known:
            raise CaNetError(f"Lightning's Trainer has no setting {key!r}{suggestion(key, known)}")
        if key in _FIXED or key == "plugins":
            raise CaNetError(
                f"{setting(f'trainer.{key}')} is set by CaNet; see the logger and progress keys"
            )
    require_number(setting("trainer.max_epochs"), options["max_epochs"], 1, whole=True)
    if str(options.get("precision")) in ("16-true", "bf16-true"):
        raise CaNetError(
            f"{setting('trainer.precision', options['precision'])} leaves too few digits for "
            "bounds; use 32-true or 64-true"
        )
    several = CaNetError(
        "one fit uses one device, as its members are already stacked; "
        "to use several, run a sweep with -m hydra/launcher=joblib, "
        "or train canet.CaNetModule with your own Trainer and DataLoaders"
    )
    devices = options["devices"]
    if options.get("num_nodes", 1) != 1 or (isinstance(devices, int) and devices > 1):
        raise several
    fixed: dict[str, Any] = dict(_FIXED)
    if own := make_callbacks(options.get("callbacks")):
        has_bar = any(isinstance(each, pl.callbacks.ProgressBar) for each in own)
        fixed |= {"logger": CallbackLogger(logger), "enable_progress_bar": has_bar}
    fixed["callbacks"] = [*own, *callbacks]
    fixed["profiler"] = make_profiler(options.get("profiler"), ".", MAIN_STAGE)
    try:
        with isolated():
            # Inside a Slurm job, Lightning would otherwise take this for one rank of many.
            plugins = [LightningEnvironment()]
            trainer = pl.Trainer(**options | fixed, plugins=plugins)  # type: ignore[arg-type]
    except (MisconfigurationException, ValueError, TypeError) as error:
        reason = " ".join(str(error).split())
        raise CaNetError(f"the trainer settings cannot be used here: {reason}") from error
    if not isinstance(trainer.strategy, pl.strategies.SingleDeviceStrategy):
        raise several
    return trainer


def train(
    module: pl.LightningModule,
    data: pl.LightningDataModule,
    settings: Mapping[str, Any] | None,
    observer: Observer,
    stage: str = MAIN_STAGE,
    keep_best: bool = False,
    seed: int | None = None,
) -> None:
    """Train in place, resuming from the observer's checkpoint of this stage if there is one.

    ``seed`` is for torch's own generators, which are otherwise left alone.
    """
    path = observer.checkpoints / f"{stage}.ckpt" if observer.checkpoints else None

    def on_epoch(row: dict[str, float]) -> None:
        step()
        if observer.on_epoch:
            observer.on_epoch(stage, row)

    log = EpochLog(on_epoch, path, observer.checkpoint_seconds, observer.outcomes_digest)
    # Under Slurm, Lightning resumes from any hpc_ckpt file in its root folder.
    with tempfile.TemporaryDirectory() as empty:
        options, kept = dict(settings or {}), observer.artifacts or Path()
        # The user's callbacks follow the network whose epochs are the run's history.
        options["callbacks"] = options.get("callbacks") if stage == MAIN_STAGE else None
        options["profiler"] = make_profiler(options.get("profiler"), kept, stage)
        root = {"default_root_dir": str(kept) if options["callbacks"] else empty}
        trainer = build_trainer(root | options, log, logger=observer.logger)
        # Lightning would load a double-precision checkpoint while the weights are still single.
        trainer.precision_plugin.convert_module(module.float())
        epochs = observer.steps(stage, trainer.max_epochs or 1, "epoch")
        device = trainer.strategy.root_device
        resumed = _resumable(path, module)
        with _one_at_a_time, epochs as step, isolated(), seeded(seed, device), _honest_exits():
            trainer.fit(module, datamodule=data, ckpt_path=resumed, weights_only=True)
    if keep_best and log.best_weights:
        module.load_state_dict(log.best_weights)
    if not all(weight.isfinite().all() for weight in module.parameters()):
        raise CaNetError(
            f"training diverged: the weights are not finite; lower {setting('model.lr')}"
        )
    observer.epochs[stage] = log.rows


def _resumable(checkpoint: Path | None, module: pl.LightningModule) -> Path | None:
    if checkpoint is None or not checkpoint.exists():
        return None
    state = "damaged"
    # torch.load does not look at the archive's checksums.
    unreadable = zipfile.BadZipFile, pickle.UnpicklingError, OSError, ValueError
    with suppress(*unreadable), zipfile.ZipFile(checkpoint) as archive:
        if archive.testzip() is None:
            weights = torch.load(checkpoint, "cpu", weights_only=True)["state_dict"]
            if weights.keys() == module.state_dict().keys():
                return checkpoint
            state = "written for other layers"
    message = f"the checkpoint {checkpoint.name} was {state}, so its stage started afresh"
    warnings.warn(message, CaNetWarning, stacklevel=2)
    return None


@contextmanager
def _honest_exits() -> Iterator[None]:
    """Lightning turns Ctrl-C into ``sys.exit(1)`` and SIGTERM into success. Undo both."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except (MisconfigurationException, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not str(error).startswith("Early stopping"):
            raise
        raise CaNetError(" ".join(str(error).split())) from error
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise stop.__context__ from None
        raise
    finally:
        if threading.current_thread() is threading.main_thread():
            for number, handler in handlers.items():
                if handler is not None:
                    signal.signal(number, handler)
