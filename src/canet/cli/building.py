"""From a config group to the object that its ``_target_`` names."""

import inspect
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from canet import plugins
from canet.errors import CaNetError, suggestion

if TYPE_CHECKING:
    from canet.datasets.dataset import Dataset

# Where the ``_target_`` of an earlier release's config is now, so that old runs still repeat.
MOVED = {
    "canet.data.catalog.load_dataset": "canet.datasets.catalog.load_dataset",
    "canet.data.table.load_table": "canet.datasets.table.load_table",
    "canet.experiments.dashboard.Dashboard": "canet.runs.loggers.dashboard.Dashboard",
    "canet.experiments.dashboard.WandbDashboard": "canet.runs.loggers.wandb.WandbDashboard",
    "canet.runs.dashboard.Dashboard": "canet.runs.loggers.dashboard.Dashboard",
    "canet.runs.wandb_dashboard.WandbDashboard": "canet.runs.loggers.wandb.WandbDashboard",
    "canet.runs.mlflow_dashboard.MlflowDashboard": "canet.runs.loggers.mlflow.MlflowDashboard",
    "canet.methods.regressor.CaNetRegressor": "canet.estimators.regressor.CaNetRegressor",
    "canet.methods.paper.PaperCaNet": "canet.estimators.paper.PaperCaNet",
} | {
    f"canet.methods.baselines.{name}": f"canet.estimators.baselines.{name}"
    for name in (
        "nnkcde.NNKCDE",
        "qd_ens.QualityDrivenEnsemble",
        "qrf.QuantileForest",
        "split_conformal.SplitConformal",
        "two_stage.TwoStage",
    )
}


def import_from(folders: Iterable[str]) -> None:
    """They come last, so that a user's file never hides a library."""
    sys.path.extend(folder for folder in folders if folder not in sys.path)


def target_of(group: str, settings: dict[str, Any]) -> Any:
    if "_target_" not in settings:
        raise CaNetError(f"the {group} config has no _target_")
    return plugins.resolve(MOVED.get(settings["_target_"], settings["_target_"]))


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


def load_data(settings: dict[str, Any]) -> "Dataset":
    from canet.datasets.dataset import Dataset

    data = build("data", settings["data"])
    if not isinstance(data, Dataset):
        raise CaNetError(f"{settings['data']['_target_']} must return a canet.Dataset")
    return data.with_roles()


def trainer_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """With the callbacks, of which one set to null is left out."""
    callbacks = {name: spec for name, spec in (settings.get("callbacks") or {}).items() if spec}
    for name, spec in callbacks.items():
        plugins.require_spec(f"callbacks.{name}", spec)
    trainer: dict[str, Any] = settings["trainer"]
    return trainer | {"callbacks": list(callbacks.values())} if callbacks else trainer
