"""Config keys and job folders of version 0.1.0 mean what they meant, so its sweeps continue."""

import json
from pathlib import Path

import pytest
import yaml

STORED = Path(__file__).parents[1] / "fixtures" / "released" / "interface"
CONFIG_KEYS = json.loads((STORED / "config_keys.json").read_bytes())
JOB_FOLDERS = json.loads((STORED / "job_folders.json").read_bytes())


def has_key(node, dotted):
    """A key may itself hold dots, as the sweeper's do."""
    return isinstance(node, dict) and any(
        dotted == key or (dotted.startswith(f"{key}.") and has_key(value, dotted[len(key) + 1 :]))
        for key, value in node.items()
    )


@pytest.mark.parametrize("choice", CONFIG_KEYS)
def test_a_config_option_has_every_key(canet_command, choice):
    config = yaml.safe_load(canet_command("--cfg", "all", choice).out)
    assert [key for key in CONFIG_KEYS[choice] if not has_key(config, key)] == []


def job_folder(canet_command, *overrides):
    shown = canet_command("--cfg", "all", "--resolve", "-p", "hydra.sweep", *overrides)
    return yaml.safe_load(shown.out)["subdir"]


@pytest.mark.parametrize(
    "choice", ["data=table", "data=yacht", *(c for c in JOB_FOLDERS if c.startswith("model="))]
)
def test_a_job_has_the_same_folder(canet_command, choice):
    assert job_folder(canet_command, choice) == JOB_FOLDERS[choice]


@pytest.mark.parametrize("key", ["new", "data.new", "model.lr", "trainer.new"])
def test_a_new_key_makes_another_job_only_if_it_is_set(canet_command, key):
    identity = JOB_FOLDERS["data=table"].rpartition("_")[2]
    assert job_folder(canet_command, "data=table", f"++{key}=null").endswith(identity)
    assert not job_folder(canet_command, "data=table", f"++{key}=0").endswith(identity)
