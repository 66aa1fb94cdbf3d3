"""What made a result: versions, commits, and digests of the code. Nothing here runs that code."""

import ast
import functools
import hashlib
import platform
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from canet import plugins
from canet.experiments.folder.ownership import file_digest

_PACKAGE = Path(__file__).parents[2]
_LIBRARIES = (
    "canet torch pytorch-lightning torchmetrics lightgbm scikit-learn scipy numpy pandas hydra-core"
)
_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
# A module's digest as it was when this process imported it, whatever has been edited since.
_digests: dict[Path, str] = {}


def flat_settings(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """By dotted key, without those that are null."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= flat_settings(value, f"{prefix}{key}.")
        elif value is not None:
            flat[f"{prefix}{key}"] = value
    return flat


def provenance(settings: Mapping[str, Any]) -> dict[str, Any]:
    """``settings`` are those of a job that bear on its results."""
    code = {"canet": _own_digest()}
    for target in plugins.targets(settings):
        if not target.startswith("canet."):
            _add_modules(target, code, named=True)
    git = {"canet": _commit(_PACKAGE / "__init__.py"), "working_folder": _commit(Path.cwd() / "*")}
    return {
        "versions": _versions(),
        "git": {name: state for name, state in git.items() if state},
        "code": code,
        "settings": flat_settings(settings),
    }


def changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Those that could alter a result. A new commit alone cannot."""
    found = [
        f"{name} went from {version} to {new['versions'].get(name)}"
        for name, version in old["versions"].items()
        if new["versions"].get(name) != version
    ]
    modules = sorted(old["code"].keys() | new["code"].keys())
    return found + [
        f"the code of {m} changed" for m in modules if old["code"].get(m) != new["code"].get(m)
    ]


@functools.cache
def _versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES.split()}
    return libraries | {"python": platform.python_version()}


@functools.cache
def _own_digest() -> str:
    """The pages are drawn from saved results, and so cannot change them."""
    files = sorted(set(_PACKAGE.rglob("*.py")) - set(_PACKAGE.glob("report/*.py")))
    return hashlib.sha256("".join(map(file_digest, files)).encode()).hexdigest()


def forget_commits() -> None:
    """A command asks git once, for all of its jobs."""
    _commit.cache_clear()


@functools.cache
def _commit(tracked: Path) -> dict[str, Any] | None:
    """Of the repository that tracks this file or pattern, if there is one."""

    def git(*words: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(tracked.parent), *words]
        return subprocess.run(command, capture_output=True, check=True, timeout=10).stdout.decode(
            errors="replace"
        )

    with suppress(OSError, subprocess.SubprocessError):
        git("ls-files", "--error-unmatch", tracked.name)
        dirty = bool(git("status", "--porcelain", "--untracked-files=no"))
        return {"commit": git("rev-parse", "HEAD").strip(), "dirty": dirty}
    return None


def _add_modules(dotted: str, code: dict[str, str], named: bool = False) -> None:
    """Each module along ``dotted``, and whatever of the user's own those import."""
    for name, path in _sources(dotted):
        installed = any(map(path.is_relative_to, _INSTALLED))
        if name in code or name.partition(".")[0] == "canet" or (installed and not named):
            continue
        if name not in sys.modules or path not in _digests:
            _digests[path] = file_digest(path)
        code[name] = _digests[path]
        for imported in () if installed else _imports(name, path):
            _add_modules(imported, code)


def _sources(dotted: str) -> Iterator[tuple[str, Path]]:
    parts, places = dotted.replace(":", ".").split("."), None
    for count, part in enumerate(parts, 1):
        if (spec := PathFinder.find_spec(part, places)) is None:
            return
        if spec.origin:
            yield ".".join(parts[:count]), Path(spec.origin)
        if not (places := list(spec.submodule_search_locations or [])):
            return


def _imports(name: str, path: Path) -> Iterator[str]:
    package = name.split(".") if path.stem == "__init__" else name.split(".")[:-1]
    with suppress(SyntaxError, ValueError):  # Importing it will say what is wrong.
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                above = package[: len(package) + 1 - node.level] if node.level else []
                module = [*above, *filter(None, [node.module])]
                yield from (".".join([*module, alias.name]) for alias in node.names)
