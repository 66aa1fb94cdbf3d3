"""Keeping the garbage collector off the million lasting objects that the libraries make."""

import atexit
import functools
import gc
from importlib import import_module


def collect_seldom() -> None:
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


@functools.cache
def import_uncollected(module: str) -> None:
    """What the process holds afterwards is never searched, so this is for its start."""
    gc.disable()
    try:
        import_module(module)
        gc.freeze()
    finally:
        gc.enable()
