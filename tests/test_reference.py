"""The generated pages are current, and hold every public name and every config key."""

import re

import api_page
import keys_page
import pytest
import yaml
from samples import ROOT

import canet

CONFIGS = sorted(set((ROOT / "conf").rglob("*.yaml")) - {ROOT / "conf/hydra/help/canet.yaml"})


def test_the_api_reference_has_every_public_name():
    listed = [name for names in api_page.SECTIONS.values() for name in names]
    assert sorted(listed) == sorted(canet.__all__)


def dotted_keys(settings, prefix):
    for key, value in settings.items():
        if isinstance(value, dict) and value and key != "paper":  # which is explained as a whole
            yield from dotted_keys(value, f"{prefix}{key}.")
        else:
            yield prefix + key


def test_every_config_key_has_a_meaning_and_one_anchor():
    page = keys_page.page()
    assert re.findall(r"^- .*\*\*: $", page, re.M) == []
    keys = set()
    for path in CONFIGS:
        settings = yaml.safe_load(path.read_bytes())
        settings.pop("defaults", None)
        settings.pop("_target_", None)
        group = path.parent.relative_to(ROOT / "conf").as_posix().removesuffix("/parts")
        if group == "experiment":
            settings.pop("hydra")  # The page links to the file for its grid.
        prefix = "" if group in (".", "experiment") else group.replace("/", ".") + "."
        assert group == "." or path.parent.name == "parts" or f"`{group}={path.stem}`" in page
        keys.update(dotted_keys(settings, prefix))
    anchors = keys_page.anchors(page)
    assert [key for key in keys if anchors.count(key.replace(".", "-")) != 1] == []
    assert '<a id="data-horizon"></a>**`data.horizon`**' in page


@pytest.mark.parametrize(("name", "writer"), [("api.md", api_page), ("keys.md", keys_page)])
def test_a_generated_page_is_current(name, writer):
    assert (ROOT / "docs" / name).read_text("utf-8") == writer.page(), "run `make reference`"
