"""What a saved model needs in order to predict, besides CaNet's code."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Self

from canet import plugins
from canet.estimators.base import TableEstimator
from canet.forecasting.occasions import Occasions
from canet.forecasting.pretrained import Pretrained
from canet.saving.format import RECORDS, TYPE_KEY, read_model
from canet.saving.migrations import migrate

_ALWAYS = ("numpy", "pandas", "pyarrow", "safetensors", "scikit-learn", "scipy", "tqdm")
_PRETRAINED = ("chronos-forecasting", "huggingface-hub", "torch", "transformers")


@dataclass(frozen=True)
class Needs:
    called: list[str]  # the modules of the user's backbone
    defining: list[str]  # those of the user's own method and records
    pretrained: list[str]
    holidays: bool

    @classmethod
    def of(cls, model: TableEstimator[Any], folder: Path) -> Self:
        saved = migrate(*read_model(folder))
        called = set()
        for target in plugins.targets(saved["state"]):
            called |= {target.rpartition(".")[0], plugins.resolve(target).__module__}
        records = [(RECORDS[node[TYPE_KEY]], node) for node in _records(saved)]
        # A subclass that keeps its parent's kind is loaded as the parent.
        method = next(each for each in type(model).__mro__ if "kind" in vars(each))
        homes = {each.__module__ for each in (method, *(kind for kind, _ in records))}
        return cls(
            sorted(called),
            sorted(home for home in homes if home.split(".")[0] != "canet"),
            sorted({node["name"] for kind, node in records if kind is Pretrained}),
            any(node["place"] for kind, node in records if kind is Occasions),
        )

    @property
    def allow(self) -> list[str]:
        return self.called + self.pretrained

    def requirements(self, imported: set[str]) -> list[str]:
        """At the versions installed. ``imported`` is what the user's own code imports."""
        names = set(_ALWAYS)
        names |= set(_PRETRAINED) if self.pretrained else set()
        names |= {"holidays"} if self.holidays else set()
        names |= {"torch"} if self.called else set()
        names |= {"cattrs"} if self.defining else set()
        if imported:
            owners = metadata.packages_distributions()
            names |= {owner for module in imported for owner in owners.get(module, [])}
        names = {name.lower().replace("_", "-") for name in names} - {"mlflow", "mlflow-skinny"}
        return [_pinned(name) for name in ("mlflow-skinny", *sorted(names))]


def _pinned(name: str) -> str:
    try:
        version = metadata.version(name)
    except metadata.PackageNotFoundError:
        if name != "mlflow-skinny":
            return name
        version = metadata.version("mlflow")
    return f"{name}=={version.partition('+')[0]}"  # No index has a local build, such as +cpu.


def _records(saved: Any) -> Iterator[dict[str, Any]]:
    if isinstance(saved, dict):
        yield from [saved] if TYPE_KEY in saved else []
        saved = list(saved.values())
    for item in saved if isinstance(saved, list) else ():
        yield from _records(item)
