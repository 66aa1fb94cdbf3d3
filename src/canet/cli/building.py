"""From a config group to the object that its ``_target_`` names."""

import inspect
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from canet import plugins
from canet.errors import CaNetError, suggestion

if TYPE_CHECKING:
    from canet.data.sets.dataset import Dataset
    from canet.estimators.interface import IntervalMethod


def import_from(folders: Iterable[str]) -> None:
    """They come last, so that a user's file never hides a library."""
    sys.path.extend(folder for folder in folders if folder not in sys.path)


def target_of(group: str, settings: dict[str, Any]) -> Any:
    if "_target_" not in settings:
        raise CaNetError(f"the {group} config has no _target_")
    return plugins.resolve(settings["_target_"])


def build(group: str, settings: dict[str, Any], **more: Any) -> Any:
    """Hydra's ``instantiate`` would interpolate text once more."""
    target = target_of(group, settings)
    arguments = {key: value for key, value in settings.items() if key not in ("_target_", "paper")}
    known = inspect.signature(target).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
        for key in arguments.keys() - known.keys():
            raise CaNetError(f"there is no key '{group}.{key}'{suggestion(key, known)}")
    defaulted = {key for key, value in known.items() if value.default is not value.empty}
    given = {k: v for k, v in arguments.items() if v is not None or k not in defaulted}
    # A model builds its own parts, afresh for each member and stage.
    return target(**(given if group == "model" else plugins.built(given)) | more)


def build_method(settings: dict[str, Any]) -> "IntervalMethod[Any]":
    from canet.estimators.interface import IntervalMethod
    from canet.estimators.own import OwnMethod

    target = target_of("model", settings["model"])
    if not callable(target):
        raise CaNetError(f"{settings['model']['_target_']} is no class; name one in model._target_")
    known = inspect.signature(target).parameters
    # Null leaves a default, and model._target_=... brings the null keys of the default model.
    required = {key for key, value in known.items() if value.default is value.empty}
    spec = {k: v for k, v in settings["model"].items() if v is not None or k in required}
    shared = {"level": settings["level"], "random_state": settings["seed"]}
    shared["trainer"] = trainer_settings(settings)
    if isinstance(target, type):
        is_ours = issubclass(target, IntervalMethod)
    else:  # A function that makes one of ours has to take these.
        is_ours = "trainer" in known or any(p.kind is p.VAR_KEYWORD for p in known.values())
    if is_ours:
        if learners := spec.get("learners"):
            spec["learners"] = _learners(learners, settings["seed"])
        if isinstance(method := build("model", spec, **shared), IntervalMethod):
            return method
    return OwnMethod(spec=spec, **shared)


def _learners(given: Any, seed: int) -> list[Any]:
    specs = given if isinstance(given, list) else [given]
    for spec in specs:
        plugins.require_spec("each of model.learners", spec)
    return [plugins.build(spec, random_state=seed) for spec in specs]


def load_data(settings: dict[str, Any]) -> "Dataset":
    from canet.data.sets.dataset import Dataset
    from canet.data.sets.table import load_table
    from canet.forecasting.shaping.step import shape

    hooks = {"shape": shape} if target_of("data", settings["data"]) is load_table else {}
    data = build("data", settings["data"], **hooks)
    if not isinstance(data, Dataset):
        raise CaNetError(f"{settings['data']['_target_']} must return a canet.Dataset")
    if not hooks and (
        keys := [key for key in ("every", "absent") if (data.columns or {}).get(key)]
    ):
        raise CaNetError(
            f"a Dataset's rows are split already, so its columns take no {keys[0]!r}; give one row "
            "for each series and period, or use data=table"
        )
    return data.with_roles()


def trainer_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """With the callbacks, of which one set to null is left out."""
    callbacks = {name: spec for name, spec in (settings["callbacks"] or {}).items() if spec}
    for name, spec in callbacks.items():
        plugins.require_spec(f"callbacks.{name}", spec)
    trainer: dict[str, Any] = settings["trainer"]
    return trainer | {"callbacks": list(callbacks.values())} if callbacks else trainer
