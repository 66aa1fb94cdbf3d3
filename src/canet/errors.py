"""What CaNet raises when the cause is the user's to fix."""

import difflib
import json
import math
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real

# The ``data.*`` keys that are entries of ``columns`` in Python. The others concern files.
_COLUMN_KEYS = (
    "drop|numbers|categories|dates|texts|missing|decimal|dayfirst|yearfirst|earliest_year|copies"
    "|group|time|time_format|weight|forecast|horizon|series|past|season"
)
_NAME = rf"(?:data\.(?:{_COLUMN_KEYS})|(?:model|trainer)\.(?!json)\w+)(?![\w(])"
_KEY = re.compile(
    r"'?data\.\w+=(?:(?!data\.).)*? \(in Python, .*?\}\)"  # kept, as it gives both forms
    rf"|'(?P<quoted>{_NAME}=[^']*)'"
    r"|(?<!\w)'[^']*'"  # kept, as it is the user's own text
    rf"|(?<![\w./\\-])(?P<bare>{_NAME}(?:=(?:\[[^]]*\]|[^\s,;)]*[^\s,;.)]))?)"
)
_naming_keys: list[None] = []  # Not a context variable, which a fit's threads would not inherit.


@contextmanager
def naming_keys() -> Iterator[None]:
    """Messages are written with config keys. They keep them only within this block."""
    _naming_keys.append(None)
    try:
        yield
    finally:
        _naming_keys.pop()


def key_or_argument(key: str, argument: str) -> str:
    """For a setting whose name in Python does not follow from its key."""
    return key if _naming_keys else argument


def _as_argument(found: re.Match[str]) -> str:
    if not (setting := found["quoted"] or found["bare"]):
        return found[0]
    key, equals, value = setting.partition("=")
    group, _, name = key.partition(".")
    holder, value = {"data": "columns", "trainer": "trainer"}.get(group), _as_literal(value)
    if not holder:
        return f"{name}={value}" if equals else name
    return f'{holder}={{"{name}": {value}}}' if equals else f'{holder}["{name}"]'


def _as_literal(value: str) -> str:
    if value.startswith("["):
        return f"[{', '.join(_as_literal(item) for item in value[1:-1].split(',') if item)}]"
    if re.fullmatch(r'-?[\d.]+|".*"', value):
        return value
    return {"true": "True", "false": "False", "null": "None"}.get(value, f'"{value}"')


class _Worded(Exception):
    """Outside the command line, a config key in the message becomes the Python argument."""

    def __init__(self, *args: object) -> None:
        if args and isinstance(args[0], str) and not _naming_keys:
            message = _KEY.sub(_as_argument, args[0])
            args = re.sub(r"\bmodel=canet\b", "CaNetRegressor", message), *args[1:]
        super().__init__(*args)


class CaNetError(_Worded, ValueError):
    """Bad input or a failed fit. It is a ``ValueError``.

    Args:
        *args: The message, which is one line with the cause and then the way out.
    """


class CaNetWarning(_Worded, UserWarning):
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
    return f"'{name}'" if '"' in name else f'"{name}"'


def key_setting(key: str, column: str) -> str:
    """How to give a column a role, ready to paste into a shell or into Python."""
    quoted = json.dumps(column, ensure_ascii=False)
    value = column if re.fullmatch(r"(?!null$)[\w.]+", column, re.ASCII) else in_quotes(column)
    argument = shlex.quote(f"data.{key}={value}")
    return f'{argument} (in Python, columns={{"{key}": {quoted}}})'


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
    raise CaNetError(f"{name} must be a {'whole ' * whole}number {wanted}, not {value!r}")


def require_choice(name: str, value: object, choices: Iterable[object]) -> None:
    options = list(choices)
    if value not in options:
        raise CaNetError(f"{name} must be one of {', '.join(map(str, options))}, not {value!r}")
