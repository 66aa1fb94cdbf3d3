"""One line for whatever the user can put right."""

import re
import sys
from pathlib import Path
from typing import NoReturn

from hydra.errors import HydraException, MissingConfigException
from omegaconf.errors import OmegaConfBaseException

from canet.errors import CaNetError, suggestion

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout keeps them at its top.
CONFIGS = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
ALARM_STATUS = 3  # An error exits with 1, and a flag that Hydra does not know with 2.
USERS_ERRORS = (CaNetError, HydraException, OmegaConfBaseException, OSError)


def stop(reason: str, status: int = 1) -> NoReturn:
    print(f"error: {' '.join(reason.split())}", file=sys.stderr)
    sys.exit(status)


def explain(error: Exception) -> str:
    message = str(error)
    if isinstance(error, MissingConfigException) and "/submitit_" in str(error.missing_cfg_file):
        return "the Slurm launcher is an extra; run pip install hydra-submitit-launcher"
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        hint = suggestion(name, error.options) or f"; choose from {', '.join(error.options)}"
        return f"there is no {group} {name!r}{hint}"
    if unknown := re.match(r"Could not override '([^']+)'", message):
        key, known = unknown[1], _known_keys()
        if key in known:
            return f"the key {key!r} does not apply to the chosen {key.partition('.')[0]}"
        return f"there is no key {key!r}{suggestion(key, known) or '; see canet --help'}"
    if isinstance(error, HydraException | OmegaConfBaseException):
        if "Ambiguous value" in message:
            return f"{message.splitlines()[0]}: add -m to sweep over the values"
        if override := getattr(error, "override", None):
            return f"cannot read {override!r}; put a value with special characters in quotes"
        return re.sub(r"^.*?CaNetError raised while .*?: ", "", message.splitlines()[0])
    return message


def _known_keys() -> set[str]:
    keys = {"hydra/launcher"}
    for path in CONFIGS.rglob("*.yaml"):
        group = path.relative_to(CONFIGS).parts[0]
        prefix = f"{group}." if group in ("data", "model", "assessor", "trainer", "logger") else ""
        names = re.findall(r"^([a-z]\w*):", path.read_text(encoding="utf-8"), re.MULTILINE)
        keys |= {prefix + name for name in names} | {group.removesuffix(".yaml")}
    return keys
