"""The keys of a config that nothing reads."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from omegaconf import DictConfig, OmegaConf

from canet.cli.settings import defaults
from canet.experiments.folder.provenance import flat_settings

_GROUPS = ("data", "model", "trainer", "logger", "hydra")
# Only interpolations read these, and a group's ``_target_`` never gets them.
_NOT_PASSED = ("data.paper.", "model.paper.", "logger.paper.")
_PUBLISHED = ("data.paper.lambda1", "data.paper.lambda3", "data.paper.scale_target")


def unread_keys(config: DictConfig, hydra: DictConfig, idle: Iterable[str]) -> list[str]:
    """``idle`` are keys that the task does not read. A ``_target_`` checks its own arguments."""
    written: Any = OmegaConf.to_container(config)
    foreign = [key for key in flat_settings(written) if _is_foreign(key)]
    if not (suspects := [*foreign, *idle]):
        return []
    named = set(_interpolated([written, OmegaConf.to_container(hydra)]))
    return [key for key in suspects if not any(_reads(name, key) for name in named)]


def _is_foreign(key: str) -> bool:
    if f"{key}.".startswith(_NOT_PASSED):
        return key not in _PUBLISHED
    return key.partition(".")[0] not in (*defaults(), *_GROUPS)


def _interpolated(value: object) -> Iterator[str]:
    """Each word of each interpolation, since a resolver such as ``oc.select`` takes keys too."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _interpolated(item)
    elif isinstance(value, str):
        for inside in re.findall(r"\$\{([^$}]*)", value):
            yield from re.findall(r"[\w.-]+", inside)


def _reads(name: str, key: str) -> bool:
    path, own = f".{name.strip('.')}.", f".{key}."
    if name.startswith("."):  # It is relative.
        return path in own
    return own.startswith(path) or path.startswith(own)
