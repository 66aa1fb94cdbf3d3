"""Every public name and every config key is explained, and the generated pages are current."""

import inspect
import re
from functools import cached_property

import api_page
import keys_page
import pytest
import yaml
from samples import ROOT

import canet
from canet.methods import interface

NAMES = [*canet.__all__, *(f"methods.interface.{name}" for name in interface.__all__)]
CONFIGS = sorted(set((ROOT / "conf").rglob("*.yaml")) - {ROOT / "conf/hydra/help/canet.yaml"})


def own_members(name):
    """The public methods and properties of a class whose code is CaNet's."""
    owner = api_page.find(name)
    for member in dir(owner) if inspect.isclass(owner) else []:
        found = inspect.getattr_static(owner, member)
        is_code = inspect.isfunction(found) or isinstance(
            found, classmethod | staticmethod | property | cached_property
        )
        ours = is_code and api_page.find(f"{name}.{member}").__module__.startswith("canet.")
        if ours and not member.startswith("_"):
            yield member, isinstance(found, property | cached_property)


def section(docstring, title):
    found = re.search(rf"^{title}:\n((?:    .*\n?)+)", inspect.cleandoc(docstring), re.M)
    return found[1] if found else ""


def faults(found, returns=True):
    if not found.__doc__:
        return ["no docstring"]
    constructs = inspect.isclass(found) and not issubclass(found, tuple)
    signature = inspect.signature(found.__init__ if constructs else found)
    wanted = set(signature.parameters) - {"self"}
    entries = re.findall(r"^    ([\w*, ]+): \S", section(found.__doc__, "Args"), re.M)
    explained = {name.strip(" *") for entry in entries for name in entry.split(",")}
    gives = returns and not inspect.isclass(found) and signature.return_annotation is not None
    return [
        *(f"{name} is not explained" for name in sorted(wanted - explained)),
        *(f"{name} is no argument" for name in sorted(explained - wanted)),
        *["it does not say what it returns"] * (gives and not section(found.__doc__, "Returns")),
    ]


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_and_its_methods_explain_their_arguments_and_results(name):
    found = {name: faults(api_page.find(name))}
    for member, is_property in own_members(name):
        found[member] = faults(api_page.find(f"{name}.{member}"), returns=not is_property)
    assert {key: value for key, value in found.items() if value} == {}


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
