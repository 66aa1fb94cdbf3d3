"""Keeps a fit and the caller's global settings from affecting each other."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import pytorch_lightning  # noqa: F401  Its import sets the level of its loggers.
import torch

_LIGHTNING = ("pytorch_lightning", "lightning_fabric")
_lock, _restore = threading.Lock(), ExitStack()
_under_way = 0


@contextmanager
def isolated() -> Iterator[None]:
    """Allow gradients, and hide Lightning's banners and its advice on choices made on purpose.

    Loggers and warning filters belong to the whole process. So with fits in several threads, the
    first to start changes them and the last to end restores them.
    """
    global _under_way
    with _lock:
        if not _under_way:
            _restore.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module="|".join(_LIGHTNING))
            for logger in map(logging.getLogger, _LIGHTNING):
                _restore.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.ERROR)
        _under_way += 1
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        with _lock:
            _under_way -= 1
            if not _under_way:
                _restore.close()


@contextmanager
def seeded(seed: int | None, device: torch.device) -> Iterator[None]:
    """Seeds torch's generators of the CPU and of this device, and restores them afterwards."""
    with ExitStack() as restore:
        if seed is not None:
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
            if device.type != "cpu":
                backend = torch.get_device_module(device)
                restore.callback(backend.set_rng_state, backend.get_rng_state(device), device)
                backend.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
        yield
