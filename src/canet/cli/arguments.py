"""From what people type to what Hydra's grammar accepts."""

import re

from canet.errors import CaNetError

# Paths and column names, which Hydra would split at commas, retype or interpolate.
_PATHS = {"load", "input", "output", "data.path", "hydra.run.dir", "hydra.sweep.dir"}
_NAMES = {"data.target", "data.lower", "data.upper", "data.sheet", "data.separator", "data.decimal"}
_LISTS = {"data.drop", "data.numbers", "data.categories", "data.dates", "data.missing"}
_ITEM = re.compile(r"""\s*('[^']*'|"[^"]*"|[^,]*?)\s*(?:,|$)""")


def prepare(arguments: list[str]) -> list[str]:
    """Flags first, text quoted, and the choices that a task implies added."""
    overrides = [word for word in arguments if "=" in word and not word.startswith("-")]
    flags = [word for word in arguments if word not in overrides]
    for before, word in zip(["", *flags], flags, strict=False):
        takes_value = before.startswith("-") and before not in ("-m", "--multirun")
        if not word.startswith("-") and not takes_value:
            raise CaNetError(f"{word!r} is not of the form key=value; see canet --help")
    sweeping = bool({"-m", "--multirun"} & set(flags))
    given = dict(word.split("=", 1) for word in overrides)
    if any(flag.startswith(("-cn", "--config-name")) for flag in flags):
        implied = []
    else:
        implied = [f"{key}={value}" for key, value in _implied(given).items() if key not in given]
    return [*flags, *implied, *(_as_text(word, sweeping) for word in overrides)]


def _implied(given: dict[str, str]) -> dict[str, str]:
    task = given.get("task")
    implied = {"data": "table"} if task in ("predict", "assess") or "data.path" in given else {}
    if task == "predict":
        implied["level"] = "null"
    if task == "tune" and "experiment" not in given:
        implied["model"] = "canet_paper"
    return implied


def _as_text(override: str, sweeping: bool) -> str:
    key, value = override.split("=", 1)
    if key in _LISTS and not (sweeping and "],[" in value):
        listed = value.startswith("[") and value.endswith("]")
        return f"{key}=[{','.join(map(_quoted, _items(value[1:-1] if listed else value)))}]"
    if key.startswith("hydra.") and "${" in value:
        return override
    if key in _PATHS | _NAMES:
        several = sweeping and key in ("data.path", "data.target", "data.sheet", "input")
        return f"{key}={','.join(map(_quoted, _items(value) if several else [value]))}"
    return override


def _items(text: str) -> list[str]:
    return [item for item in _ITEM.findall(text) if item]


def _quoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    # OmegaConf reads ${...} and Hydra reads quotes, each unless behind an odd run of backslashes.
    text = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    text = re.sub(r"(\\*)('|$)", lambda m: 2 * m[1] + ("\\'" if m[2] else ""), text)
    return f"'{text}'"
