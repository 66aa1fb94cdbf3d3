"""Commands that a reader can paste into a shell."""

import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from canet.errors import in_quotes

_HYDRAS_TEXT = re.compile(r"'((?:[^'\\]|\\.)*)'")
_ALWAYS_TEXT = ("load", "input", "audit", "model.by", "data.")


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def shell(words: Iterable[str]) -> str:
    return shlex.join(["canet", *words])


def typed(name: str) -> str:
    """A name or a path, quoted only if the command line would split it or read it as null."""
    plain = re.fullmatch(r"(?!null$)[^'\",\[\]]+", name) and name == name.strip()
    return name if plain else in_quotes(name)


def as_typed(override: str) -> str:
    """Without the quotes and escapes that the command line added for Hydra, and will add again."""

    def text(found: re.Match[str]) -> str:
        plain = re.sub(r"(\\*)\1(?:\\(')|$)", r"\1\2", found[1])
        return typed(re.sub(r"(\\*)\1\\\$\{", r"\1${", plain))

    # A tolerance column that is named like a number needs its quotes.
    is_text = override.startswith(_ALWAYS_TEXT) or re.match(r"within='[^-+.\d]", override)
    return _HYDRAS_TEXT.sub(text, override) if is_text else override


def run_command(
    origin: Mapping[str, Any], changes: Iterable[str] = (), without: Iterable[str] = ()
) -> str:
    """That of one run, with some overrides changed or taken away."""
    changes = list(changes)
    gone = {*without, *map(key_of, changes)}
    words = [word for folder in origin.get("config_dirs", []) for word in ("--config-dir", folder)]
    for override in origin.get("overrides", []):
        if key_of(override) not in gone and override != "level=null":  # The task implies that.
            words.append(as_typed(override))
    one_job = ["hydra.mode=RUN"] if any(word.startswith("experiment=") for word in words) else []
    return shell([*words, *changes, *one_job])
