"""What CaNet raises when the cause is the user's to fix."""

import difflib
import json
import math
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real

# The argument that holds a group's keys in Python. Those of ``model`` are arguments themselves.
_HOLDERS = {"data": "columns", "trainer": "trainer"}
_RENAMED = {
    "seed": "random_state",
    "model=canet": "CaNetRegressor",
    "model=canet_deep": "DeepCaNet",
}
_naming_keys: list[None] = []  # Not a context variable, which a fit's threads would not inherit.


@contextmanager
def naming_keys() -> Iterator[None]:
    """Within this block, ``setting`` gives config keys in place of Python arguments."""
    _naming_keys.append(None)
    try:
        yield
    finally:
        _naming_keys.pop()


def setting(key: str, value: object = None) -> str:
    """A setting as the user types it: in a shell on the command line, and otherwise in Python.

    Several keys of a group are set at once by a dict, as in ``setting("data", {"horizon": 8})``.
    """
    return _as_override(key, value) if _naming_keys else _as_argument(key, value)


def setting_in_both_forms(key: str, value: object) -> str:
    """For a warning that a report reads back, wherever the fit was called from."""
    return f"{_as_override(key, value)} (in Python, {_as_argument(key, value)})"


def _as_override(key: str, value: object) -> str:
    if isinstance(value, dict):
        return " ".join(_as_override(f"{key}.{name}", item) for name, item in value.items())
    return key if value is None else shlex.quote(f"{key}={_typed(value)}")


def _typed(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_typed, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    return value if re.fullmatch(r"(?!null$)[\w.%-]+", value, re.ASCII) else in_quotes(value)


def _as_argument(key: str, value: object) -> str:
    if renamed := _RENAMED.get(key if value is None else f"{key}={value}"):
        return renamed
    group, _, name = key.partition(".")
    holder = _HOLDERS.get(group)
    if value is None:
        return f'{holder}["{name}"]' if holder else name
    literal = str(value) if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)
    if holder and name:
        return f'{holder}={{"{name}": {literal}}}'
    return f"{holder or name}={literal}"


class CaNetError(ValueError):
    """Bad input or a failed fit. It is a ``ValueError``.

    Args:
        *args: The message, which is one line with the cause and then the way out.
    """


class CaNetWarning(UserWarning):
    """A result was produced, but something about it deserves a look. It is a ``UserWarning``.

    Args:
        *args: The message.
    """


class DependenceWarning(CaNetWarning):
    """The rows belong to units or follow each other in time, and the fit was not told."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """``"; did you mean 'x'?"`` for the closest choice, or nothing if none is close."""
    close = difflib.get_close_matches(word, list(choices), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""


def listed(names: Sequence[str], most: int) -> str:
    """The first few, in quotes."""
    return ", ".join([*map(repr, names[:most]), "..."] if len(names) > most else map(repr, names))


def in_quotes(name: str) -> str:
    """As the command line takes any name: it strips the outer quotes and reads no escapes."""
    return "'" + name.replace("'", "''") + "'" if '"' in name else f'"{name}"'


def require_number(
    name: str,
    value: object,
    low: float,
    high: float = math.inf,
    *,
    whole: bool = False,
    strict: bool = False,
) -> None:
    """Refuse a setting outside ``[low, high]``, or outside ``(low, high)`` if ``strict``."""
    if isinstance(value, Integral if whole else Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (low < number < high if strict else low <= number <= high):
            return
    if low == -math.inf:
        wanted = "that is finite"
    elif high == math.inf:
        wanted = f"above {low:,}" if strict else f"of at least {low:,}"
    else:
        wanted = f"between {low:,} and {high:,}" if strict else f"from {low:,} to {high:,}"
    kind = "whole number" if whole else "number"
    raise CaNetError(f"{name} must be a {kind} {wanted}, not {value!r}")


def require_choice(name: str, value: object, choices: Iterable[object]) -> None:
    options = list(choices)
    if value not in options:
        raise CaNetError(f"{name} must be one of {', '.join(map(str, options))}, not {value!r}")
