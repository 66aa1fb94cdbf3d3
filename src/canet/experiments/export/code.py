"""The source that an export carries: CaNet's, and the user's own that pip has not installed."""

import ast
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from canet.errors import CaNetError
from canet.serving.sources import location, source_files

_PACKAGE = Path(__file__).parents[2]
_LEFT_OUT = ("cli", "conf", "report", "experiments")


@dataclass(frozen=True)
class Code:
    own: dict[str, Path]  # the user's modules and packages, by name
    imported: set[str]  # the installed packages that those import

    def write(self, folder: Path) -> None:
        files = {
            name: file
            for name, file in source_files(_PACKAGE).items()
            if name.split("/")[1] not in _LEFT_OUT
        }
        for place in self.own.values():
            files |= source_files(place)
        for name, file in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name)


def gather_code(called: Iterable[str], defining: Iterable[str]) -> Code:
    """The user's modules are those ``called`` by a ``_target_`` or ``defining`` a class."""
    # An installed package that defines a method is copied too, as pip would bring CaNet with it.
    copied = {name.split(".")[0] for name in defining}
    waiting, seen = [*copied, *(name.split(".")[0] for name in called)], {"canet"}
    code = Code({}, set())
    while waiting:
        if (name := waiting.pop()) == "__main__":
            raise CaNetError("the model's class is defined in a script; move it to a module")
        if name in seen or name in sys.stdlib_module_names or not (place := location(name)):
            continue
        seen.add(name)
        if name not in copied and _is_installed(place):
            code.imported.add(name)
        elif place.is_dir() or place.suffix == ".py":
            code.own[name] = place
            waiting += [each for file in source_files(place).values() for each in _imports(file)]
    return code


def _is_installed(path: Path) -> bool:
    folders = {"site-packages", "dist-packages"}
    return bool(folders & set(path.parts)) or path.is_relative_to(sysconfig.get_path("purelib"))


def _imports(file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.split(".")[0]
