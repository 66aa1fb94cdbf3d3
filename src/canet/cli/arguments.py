"""From what people type to what Hydra's grammar accepts."""

import os
import re
from typing import Any

from omegaconf import OmegaConf

from canet.cli.messages import CONFIGS
from canet.cli.tasks.registry import TASKS
from canet.cli.tasks.task import Task
from canet.errors import CaNetError

# Paths and column names, which Hydra would split at commas, retype or interpolate.
_FOLDERS = {"hydra.run.dir", "hydra.sweep.dir"}
_PATHS = {"load", "input", "output", "data.path"}
_NAMES = {
    f"data.{k}" for k in ("name", "target", "lower", "upper", "sheet", "separator", "decimal")
}
_FORMATS = {"data.time_format"}  # It may also be null.
# The roles of columns are listed again here, since importing them would load pandas.
_COLUMNS_OR_NULL = {
    f"data.{k}"
    for k in ("group", "time", "weight", "forecast", "prediction", "exposure", "event", "coverage")
}
_SWEPT = {"load", "input", "data.path", "data.name", "data.target", "data.sheet", *_COLUMNS_OR_NULL}
_LISTS_OR_NULL = {
    "audit",
    "model.by",
    "totals",
    "data.series",
    "data.past",
    "data.ahead",
    "data.texts",
}
_LISTS = {
    *_LISTS_OR_NULL,
    "data.drop",
    "data.numbers",
    "data.categories",
    "data.dates",
    "data.missing",
}
_OWN_PARTS = ("data.module.", "model.backbone.", "metrics.")
_ITEM = re.compile(r"""\s*('(?:[^']|'')*'|"[^"]*"|[^,]*?)\s*(?:,|$)""")
_DISTANCE = re.compile(r"null|[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?%?")
_PLACE_FLAGS = ("-cp", "--config-path", "-cd", "--config-dir")
_NAME_FLAGS = ("-cn", "--config-name")


def prepare(arguments: list[str]) -> list[str]:
    """Flags first, text quoted, and the choices that a task implies added."""
    flags, overrides = _split(arguments)
    for before, word in zip(["", *flags], flags, strict=False):
        takes_value = before.startswith("-") and before not in ("-m", "--multirun")
        if not word.startswith("-") and not takes_value:
            raise CaNetError(f"{word!r} is not of the form key=value; see canet --help")
    sweeping = bool({"-m", "--multirun"} & set(flags))
    given = dict(word.split("=", 1) for word in overrides)
    if any(flag.startswith(_NAME_FLAGS) for flag in flags):
        saved = any(os.path.basename(flag) == ".hydra" for flag in flags)
        implied = _saved_config_lacks() if saved else {"hydra.output_subdir": "null"}
    else:
        implied = _implied(given)
    added = [f"{key}={value}" for key, value in implied.items() if key not in given]
    return [*flags, *added, *(as_text(word, sweeping) for word in overrides)]


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Flags with their values, and overrides. A flag's value may hold ``=`` too."""
    flags: list[str] = []
    overrides: list[str] = []
    words = iter(arguments)
    for word in words:
        flag, equals, value = word.partition("=")
        if flag in _PLACE_FLAGS + _NAME_FLAGS:
            value = value if equals else next(words, "")
            if flag in _PLACE_FLAGS and "://" not in value:
                # Hydra would look for a relative path inside the package.
                value = os.path.abspath(os.path.expanduser(value))
            flags += [flag, value]
        elif word != "hydra.output_subdir=.hydra":  # CaNet writes that, after its checks.
            (overrides if equals and not word.startswith("-") else flags).append(word)
    return flags, overrides


def _saved_config_lacks() -> dict[str, str]:
    """A run's saved config has no ``hydra`` node, and Hydra's defaults would overwrite files."""
    ours: Any = OmegaConf.to_container(OmegaConf.load(CONFIGS / "config.yaml").hydra)
    return {
        "hydra/hydra_logging": "none",
        "hydra/job_logging": "none",
        "hydra.output_subdir": "null",
        "hydra.run.dir": ours["run"]["dir"],
        "hydra.sweep.dir": ours["sweep"]["dir"],
        "hydra.sweep.subdir": ours["sweep"]["subdir"],
        "+hydra.callbacks.sweep._target_": ours["callbacks"]["sweep"]["_target_"],
    }


def _implied(given: dict[str, str]) -> dict[str, str]:
    implied: dict[str, str] = {}
    if task := TASKS.get(given.get("task", "")):
        implied |= task.defaults
        if "experiment" in given:  # It chooses the data and the model.
            implied.pop("model", None)
        else:
            _require_typed(task, given)
    if {"data.path", "input"} & given.keys():
        implied["data"] = "suite" if {"data.path", "data.name"} <= given.keys() else "table"
    if "data.module._target_" in given:
        implied["data"] = "datamodule"
    if "assessor._target_" in given:
        implied["assessor"] = "default"  # It has no other key.
    return implied


def _require_typed(task: Task, given: dict[str, str]) -> None:
    keys = {example.partition("=")[0] for example in task.needs_one_of}
    if keys and not keys & given.keys():
        *others, last = task.needs_one_of
        choice = f"{', '.join(others)} or {last}" if others else last
        raise CaNetError(f"task={task.name} needs {choice}")


def as_text(override: str, sweeping: bool) -> str:
    key, value = override.split("=", 1)
    if key.startswith(_OWN_PARTS):  # Such a part is null until its keys are given.
        return f"++{override}"
    if key in _COLUMNS_OR_NULL | _FORMATS | _LISTS_OR_NULL and "null" in value.split(","):
        return override
    if key == "data.name" and sweeping and value.startswith(("range(", "choice(")):
        return override
    if key == "within":
        return f"{key}={_distances(value, sweeping)}"
    listed = value.startswith("[") and value.endswith("]")
    # A target such as "[kg]" is one name.
    several_targets = key == "data.target" and listed and len(_items(value[1:-1])) > 1
    if several_targets and sweeping and "],[" in value:
        return override
    if several_targets or (key in _LISTS and not (sweeping and "],[" in value)):
        return f"{key}=[{','.join(map(_quoted, _items(value[1:-1] if listed else value)))}]"
    if key.lstrip("+") in _FOLDERS:
        value = os.path.expanduser(_unquoted(value))
        return f"{key}='{value}'" if "${" in value else f"{key}={_quoted(value)}"
    if key in _PATHS | _NAMES | _COLUMNS_OR_NULL | _FORMATS:
        several = sweeping and key in _SWEPT and not (key == "load" and os.path.exists(value))
        return f"{key}={','.join(map(_quoted, _items(value) if several else [value]))}"
    return override


def _distances(value: str, sweeping: bool) -> str:
    """Numbers and shares stay as they are. Anything else is a column's name."""
    if sweeping and value.startswith(("range(", "choice(")):
        return value
    items = _items(value)
    if not items or not (sweeping or all(map(_DISTANCE.fullmatch, items))):
        return _quoted(value)
    return ",".join(item if _DISTANCE.fullmatch(item) else _quoted(item) for item in items)


def _items(text: str) -> list[str]:
    return [item for item in _ITEM.findall(text) if item]


def _unquoted(text: str) -> str:
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "'\"":
        return text
    return text[1:-1].replace("''", "'") if text[0] == "'" else text[1:-1]


def _quoted(text: str) -> str:
    text = _unquoted(text)
    # OmegaConf reads ${...} and Hydra reads quotes, each unless behind an odd run of backslashes.
    text = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    text = re.sub(r"(\\*)('|$)", lambda m: 2 * m[1] + ("\\'" if m[2] else ""), text)
    return f"'{text}'"
