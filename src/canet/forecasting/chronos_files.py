"""Finding a Chronos model's files, in a folder or on the hub, and loading them."""

import hashlib
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from canet.errors import CaNetError, setting

_DIGEST = "sha256:"
_FILES = ("config.json", "model.safetensors")

LOCK = threading.RLock()


def check_pretrained(name: object) -> None:
    """What can be refused without a download, and before the table is read."""
    if not isinstance(name, str | os.PathLike) or not os.fspath(name):
        raise CaNetError(
            f"{setting('model.pretrained')} must be a hub name, such as amazon/chronos-2, or a "
            f"folder, not {name!r}"
        )
    _require_package()


def _require_package() -> None:
    if not find_spec("chronos"):
        raise CaNetError(
            "a pretrained model needs the extra 'pretrained'; run pip install chronos-forecasting"
        )


def locate(name: str, revision: str | None) -> tuple[Path, str]:
    """The folder with the model's files, and their revision. With None, the latest."""
    _require_package()
    folder = Path(name).expanduser()
    with _loading(name):
        if revision.startswith(_DIGEST) if revision else folder.is_dir():
            digest = hashlib.sha256()
            for file in _FILES:
                with (folder / file).open("rb") as content:
                    digest.update(hashlib.file_digest(content, "sha256").digest())
            return folder, _DIGEST + digest.hexdigest()
        from huggingface_hub import hf_hub_download

        for file in _FILES:
            folder = Path(hf_hub_download(name, file, revision=revision)).parent
            revision = folder.name  # The hub's cache names each folder after its commit.
        return folder, folder.name


@lru_cache(maxsize=2)
def load_pipeline(name: str, revision: str) -> Any:
    folder, found = locate(name, revision)
    if found != revision:
        raise CaNetError(f"{name} has changed since the fit; restore its files, or fit again")
    with _loading(name):
        from chronos import BaseChronosPipeline, ForecastType

        pipeline = BaseChronosPipeline.from_pretrained(
            str(folder), device_map="cpu", trust_remote_code=False
        )
    if pipeline.forecast_type != ForecastType.QUANTILES:
        raise CaNetError(f"{name} draws its forecasts at random; use a Chronos-2 or Bolt model")
    return pipeline


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        with quiet():
            yield
    except Exception as error:  # The hub, transformers and safetensors share no base class.
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise CaNetError(
            f"cannot load the pretrained model {name} ({reason}); it must be a Chronos model's "
            "folder, or its name on a hub that can be reached, such as amazon/chronos-2"
        ) from error


@contextmanager
def quiet() -> Iterator[None]:
    """Without the libraries' progress bars and advice. The caller's settings are restored."""
    with LOCK, warnings.catch_warnings(action="ignore"), ExitStack() as restore:
        from huggingface_hub import utils as hub
        from transformers.utils import logging

        for library in (logging, hub.logging):
            restore.callback(library.set_verbosity, library.get_verbosity())
            library.set_verbosity(library.CRITICAL)
        # The switch of transformers moves the hub's too, so the hub's is restored last.
        hidden = hub.are_progress_bars_disabled()
        restore.callback(hub.disable_progress_bars if hidden else hub.enable_progress_bars)
        if logging.is_progress_bar_enabled():
            restore.callback(logging.enable_progress_bar)
        logging.disable_progress_bar()
        yield
