"""A composed config as plain values. Whichever release wrote it, they are today's."""

import functools
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf

from canet.cli.messages import CONFIGS
from canet.cli.suite import table_settings
from canet.experiments.folder.migration.configs import todays_targets
from canet.experiments.sweeps.published import at_published_level, ladder_lambda1

_YAML_READER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def plain_settings(config: DictConfig) -> dict[str, Any]:
    keys = [str(key) for key in config if key != "hydra"]
    given = {key: _plain(config[key]) for key in keys}
    lacking = {key: value for key, value in defaults().items() if key not in given}
    settings: dict[str, Any] = todays_targets(given | lacking)
    if settings["data"].get("suite") is True:
        settings["data"] = table_settings(settings["data"])
    return settings


def _plain(value: object) -> object:
    if OmegaConf.is_config(value):
        return OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
    return value


@functools.cache
def defaults() -> dict[str, Any]:
    """For the keys that a saved config, or one of the user's own, does not have."""
    ours = yaml.load((CONFIGS / "config.yaml").read_bytes(), _YAML_READER)
    return {key: value for key, value in ours.items() if key not in ("defaults", "hydra")}


OmegaConf.register_new_resolver("published_lambda1", ladder_lambda1, replace=True)
OmegaConf.register_new_resolver("at_published_level", at_published_level, replace=True)
