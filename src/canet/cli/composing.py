"""The configs of a sweep's jobs. Those that differ only in numbers share one composition.

Hydra composes each job's config twice from its files, which takes longer than a short fit.
"""

import pickle
import re
import zlib
from functools import partial

from hydra._internal.config_loader_impl import get_overrides_dirname
from hydra.core.config_loader import ConfigLoader
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf

# A number never chooses a config file, so it changes nothing but its own key.
_NUMBER = re.compile(r"([\w.]+)=-?\d+(\.\d+)?(e-?\d+)?")
_MOST_KEPT = 64  # A launcher sends them all to each job.


def share_compositions() -> None:
    loader = GlobalHydra.instance().config_loader()
    loader.load_sweep_config = partial(_job_config, loader, {})  # type: ignore[method-assign]


def _job_config(
    loader: ConfigLoader,
    kept: dict[tuple[str, ...], bytes],
    master_config: DictConfig,
    sweep_overrides: list[str],
) -> DictConfig:
    numbers = _numbers(sweep_overrides)
    kind = tuple(numbers.get(word, word) for word in sweep_overrides)
    if kind not in kept:
        config = type(loader).load_sweep_config(loader, master_config, sweep_overrides)
        if len(kept) < _MOST_KEPT:
            kept[kind] = zlib.compress(pickle.dumps(config), 1)  # quicker to copy than the config
        return config
    config = pickle.loads(zlib.decompress(kept[kind]))
    parsed = OverridesParser.create().parse_overrides(list(sweep_overrides))
    for word, override in zip(sweep_overrides, parsed, strict=True):
        if word in numbers:
            OmegaConf.update(config, numbers[word], override.value())
    own = [override for override in parsed if not override.is_hydra_override()]
    config.hydra.overrides.task = [override.input_line for override in own]
    job = config.hydra.job
    job.override_dirname = get_overrides_dirname(own, **job.config.override_dirname)
    OmegaConf.copy_cache(master_config, config)
    return config


def _numbers(overrides: list[str]) -> dict[str, str]:
    """The key of each override that sets a number, if no later one could change that again."""
    numbers = {}
    for place, word in enumerate(overrides):
        if (found := _NUMBER.fullmatch(word)) and not word.startswith("hydra."):
            later = (each.lstrip("+~").partition("=")[0] for each in overrides[place + 1 :])
            if not any(f"{found[1]}.".startswith(f"{key}.") for key in later):
                numbers[word] = found[1]
    return numbers if len(set(overrides)) == len(overrides) else {}
