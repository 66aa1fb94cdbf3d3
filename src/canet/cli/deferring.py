"""Putting off an import that a library makes, but that a command will hardly need."""

import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def defer_import(name: str) -> None:
    """The submodule is imported when something in it is first used, and not when it is named.

    importlib's LazyLoader will not do: any further ``import`` statement makes it load the module.
    """
    stand_in = ModuleType(name)

    def attribute(wanted: str) -> Any:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]
        return getattr(import_module(name), wanted)

    if name not in sys.modules:
        vars(stand_in).update(__spec__=find_spec(name), __getattr__=attribute)
        sys.modules[name] = stand_in
        parent, _, own = name.rpartition(".")
        setattr(sys.modules[parent], own, stand_in)
