"""One line for whatever the user can put right."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import (
    ConfigCompositionException,
    HydraException,
    MissingConfigException,
    OverrideParseException,
)
from omegaconf import OmegaConf
from omegaconf.errors import (
    ConfigAttributeError,
    ConfigKeyError,
    InterpolationResolutionError,
    OmegaConfBaseException,
)

from canet.errors import CaNetError, suggestion

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout keeps them at its top.
CONFIGS = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
ALARM_STATUS = 3  # An error exits with 1, and a flag that Hydra does not know with 2.
USERS_ERRORS = (CaNetError, HydraException, OmegaConfBaseException, OSError)


def stop(reason: str, status: int = 1) -> NoReturn:
    print(f"error: {' '.join(reason.split())}", file=sys.stderr)
    sys.exit(status)


def explain(error: Exception, typed: Sequence[str] = ()) -> str:
    """``typed`` holds the words of the command line."""
    if isinstance(error, MissingConfigException) and (reason := _missing_choice(error)):
        return reason
    if isinstance(error, OverrideParseException):
        return f"cannot read {error.override!r}; put a value with special characters in quotes"
    if isinstance(error, ConfigCompositionException):
        if isinstance(error.__cause__, ConfigAttributeError | ConfigKeyError):
            return _unknown_key(str(error.__cause__.full_key))
        for word in typed:
            if f"'{word}'" in str(error) and _has_several_values(word):
                return f"{word} has several values; add -m to sweep over them"
    if isinstance(error, InterpolationResolutionError) and (ours := _raised_by_resolver(error)):
        return str(ours)
    if isinstance(error, HydraException | OmegaConfBaseException):
        return str(error).partition("\n")[0]
    return str(error)


def _missing_choice(error: MissingConfigException) -> str | None:
    group, _, name = str(error.missing_cfg_file).rpartition("/")
    if name.startswith("submitit_"):
        return "the Slurm launcher is an extra; run pip install hydra-submitit-launcher"
    if not error.options:
        return None
    hint = suggestion(name, error.options) or f"; choose from {', '.join(error.options)}"
    return f"there is no {group} {name!r}{hint}"


def _unknown_key(key: str) -> str:
    known, (group, dot, _) = _known_keys(), key.partition(".")
    if key not in known:
        return f"there is no key {key!r}{suggestion(key, known) or '; see canet --help'}"
    if dot:
        return f"the key {key!r} does not apply to the chosen {group}"
    return f"the chosen config has no key {key!r}; add it as +{key}=VALUE"


def _known_keys() -> set[str]:
    keys = {"hydra/launcher"}
    for path in CONFIGS.rglob("*.yaml"):
        group = path.relative_to(CONFIGS).parts[0]
        prefix = f"{group}." if group in ("data", "model", "assessor", "trainer", "logger") else ""
        keys |= {f"{prefix}{name!s}" for name in OmegaConf.load(path)}
        keys.add(group.removesuffix(".yaml"))
    return keys


def _has_several_values(word: str) -> bool:
    try:
        return OverridesParser.create().parse_overrides([word])[0].is_sweep_override()
    except HydraException:  # It is a flag, or a flag's value.
        return False


def _raised_by_resolver(error: BaseException | None) -> CaNetError | None:
    """OmegaConf wraps it in errors of its own."""
    while error is not None and not isinstance(error, CaNetError):
        error = error.__context__
    return error
