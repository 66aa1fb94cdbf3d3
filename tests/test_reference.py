"""The generated pages are current, and hold every public name and every config key."""

import re

import api_page
import keys_page
import pytest
import yaml
from samples import ROOT

import canet
from canet.methods import interface

NAMES = [*canet.__all__, *(f"methods.interface.{name}" for name in interface.__all__)]
CONFIGS = sorted(set((ROOT / "conf").rglob("*.yaml")) - {ROOT / "conf/hydra/help/canet.yaml"})


def test_the_api_reference_has_every_public_name():
    assert sorted(name for names in api_page.SECTIONS.values() for name in names) == sorted(NAMES)


def dotted_keys(settings, prefix):
    for key, value in settings.items():
        if isinstance(value, dict) and value and key != "paper":  # which is explained as a whole
            yield from dotted_keys(value, f"{prefix}{key}.")
        else:
            yield prefix + key


def test_every_config_key_is_in_the_reference_with_a_meaning():
    page = (ROOT / "docs/keys.md").read_text("utf-8")
    rows = re.findall(r"^\| `([\w.]+)` \| .+? \| (.*) \|$", page, re.M)
    assert [key for key, meaning in rows if not meaning] == []
    missing = []
    for path in CONFIGS:
        settings = yaml.safe_load(path.read_bytes())
        settings.pop("defaults", None)
        assert settings.pop("_target_", "") in page
        group = path.parent.relative_to(ROOT / "conf").as_posix().removesuffix("/parts")
        prefix = "" if group in (".", "experiment") else group.replace("/", ".") + "."
        assert group == "." or path.parent.name == "parts" or f"`{group}={path.stem}`" in page
        missing += [key for key in dotted_keys(settings, prefix) if key not in dict(rows)]
    assert missing == []


@pytest.mark.parametrize(("name", "writer"), [("api.md", api_page), ("keys.md", keys_page)])
def test_a_generated_page_is_current(name, writer):
    assert (ROOT / "docs" / name).read_text("utf-8") == writer.page(), "run `make reference`"
