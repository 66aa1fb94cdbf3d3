"""The source that an export carries.

CaNet's copy is named after its content, as in ``canet_1f2e3d4c5b6a``. So one process can hold
exports of several versions beside an installed CaNet, and each runs the code that it was made with.
"""

import ast
import hashlib
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.util import decode_source, find_spec
from pathlib import Path

from canet.errors import CaNetError

_PACKAGE = Path(__file__).parents[2]
_LEFT_OUT = ("cli", "conf", "report", "experiments")
_IMPORT = re.compile(
    r"^([ \t]*)import canet(?:(\.[\w.]+)?( as \w+)|\.[\w.]+)?[ \t]*(?:#.*)?$", re.M
)
_FROM = re.compile(r"^([ \t]*from )canet\b", re.M)
_IN_TEXT = re.compile(r'(?<=")canet(?=\.[\w{])')  # what ``import_module`` is given


@dataclass(frozen=True)
class Code:
    package: str  # the name of CaNet's copy
    files: dict[str, str]  # by their paths
    modules: list[str]  # which must be imported before the model is loaded
    own: list[str]  # the user's modules and packages that it holds
    imported: set[str]  # the installed packages that those import

    def write(self, folder: Path) -> None:
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")


def gather_code(called: Iterable[str], defining: Iterable[str]) -> Code:
    """With the user's modules: those ``called`` by a ``_target_`` or ``defining`` a class."""
    files = {
        name: text
        for name, text in _sources(_PACKAGE).items()
        if name.split("/")[1] not in _LEFT_OUT
    }
    defining = sorted(defining)
    own, imported = _users_code([*called, *defining], {name.split(".")[0] for name in defining})
    digest = hashlib.sha256(repr(sorted((files | own).items())).encode())
    package, modules = f"canet_{digest.hexdigest()[:12]}", []
    files = {
        package + name.removeprefix("canet"): _IN_TEXT.sub(package, text)
        for name, text in files.items()
    }
    # These register with the CaNet that they import. Under their own names they may be imported
    # already, with another CaNet.
    for module in defining:
        top = module.split(".")[0]
        files |= {f"{package}/own/{k}": text for k, text in own.items() if _top(k) == top}
        files[f"{package}/own/__init__.py"] = ""
        modules.append(f"{package}.own.{module}")
    files = {name: _renamed(text, package) for name, text in (files | own).items()}
    return Code(package, files, modules, sorted(set(map(_top, own))), imported)


def _renamed(text: str, package: str) -> str:
    def plain(found: re.Match[str]) -> str:
        if found[3]:
            return f"{found[1]}import {package}{found[2] or ''}{found[3]}"
        module = found[0].split()[1].removeprefix("canet")
        return f"{found[1]}import {package}{module}, {package} as canet"

    return _FROM.sub(rf"\g<1>{package}", _IMPORT.sub(plain, text))


def _top(file: str) -> str:
    return file.split("/")[0].removesuffix(".py")


def _sources(path: Path) -> dict[str, str]:
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return {f.relative_to(path.parent).as_posix(): decode_source(f.read_bytes()) for f in files}


def _users_code(modules: list[str], copied: set[str]) -> tuple[dict[str, str], set[str]]:
    """The files of what pip has not installed, and the names of what it has."""
    files: dict[str, str] = {}
    waiting, seen = [name.split(".")[0] for name in modules], {"canet"}
    installed: set[str] = set()
    while waiting:
        if (name := waiting.pop()) == "__main__":
            raise CaNetError("the model's class is defined in a script; move it to a module")
        if name in seen or name in sys.stdlib_module_names or not (spec := find_spec(name)):
            continue
        seen.add(name)
        path = Path(next(iter(spec.submodule_search_locations or []), spec.origin or ""))
        if name not in copied and _is_installed(path):
            installed.add(name)
        elif path.is_dir() or path.suffix == ".py":
            files |= (found := _sources(path))
            waiting += [each for text in found.values() for each in _imports(text)]
    return files, installed


def _is_installed(path: Path) -> bool:
    folders = {"site-packages", "dist-packages"}
    return bool(folders & set(path.parts)) or path.is_relative_to(sysconfig.get_path("purelib"))


def _imports(text: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.split(".")[0]
